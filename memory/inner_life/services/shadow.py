"""Finding contradictions within one space, and letting its owner settle them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memory.dreaming.selectors.material import (
    PLAIN,
    READ_CHARACTERS,
    a_slice,
    are_still_plain,
    material_in,
    opening_of,
)
from memory.dreaming.services.stages import Stage
from memory.inner_life import stance
from memory.inner_life.models import Beat, Contradiction
from memory.inner_life.schemas.heartbeat import ContradictionOut, Settlement
from memory.inner_life.selectors.contradictions import (
    access_contradiction,
    described,
    digest_of,
    may_settle,
    needed_by,
)
from memory.inner_life.tasks import Clashes
from memory.learning.language import names
from memory.learning.language.words import sides_of
from memory.learning.models import Edge
from memory.lifecycle import Changing
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from memory.models import EPISODIC, PROCEDURAL, SEMANTIC, Memory
from memory.schemas import NewMemory
from memory.selectors.spaces import open_view
from memory.services.remember import remember
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.encryption.queries import FirstCharacters, passing
from soulkeep.lib.errors import Conflict, Forbidden, Invalid
from soulkeep.lib.prepared import insert
from souls.models import Soul
from souls.selectors.souls import writable_soul

Kind, Status = Contradiction.Kind, Contradiction.Status
STATEMENTS_COMPARED, REPLIES_READ, SHOWN_TO_A_MODEL = 1000, 200, 40
MOST_NEW = 20
# Relations that have one value at a time.
_ONE_VALUED = ("lives_in", "works_at", "based_in", "reports_to")

Pair = tuple[Memory, Memory]


class Searching(Stage):
    def read(self) -> None:
        self._is_due = Beat.objects.filter(run=self.run, checks__has_key=Beat.Check.SHADOW).exists()
        self._found: list[Contradiction] = []
        if not self._is_due:
            return
        here = Memory.objects.filter(PLAIN, space=self.space, layer__in=[SEMANTIC, PROCEDURAL])
        labelled = here.filter(document=None).exclude(metadata={})
        # An open item asserts nothing.
        here = here.exclude(passing(labelled, lambda metadata: "status" in metadata, "metadata"))
        texts = here.filter(document=None).annotate(
            opening=FirstCharacters("content", stance.READ_CHARACTERS)
        )
        newest = texts.defer("content", "metadata").order_by("-id")
        self._statements = a_slice(newest, STATEMENTS_COMPARED)[::-1]
        edges = Edge.objects.filter(memory__in=self._statements, valid_to=None).order_by("memory")
        self._edges = [edge for edge in edges if edge.relation in _ONE_VALUED]
        episodes = material_in(self.space).filter(layer=EPISODIC).order_by("-id")
        self._episodes = a_slice(episodes, REPLIES_READ) if self.run.soul.axioms else []
        answers = Memory.objects.filter(exchange__in=self._episodes, state=Memory.State.ACTIVE)
        # A finding names only the episode, so it tells nothing of what the answer said.
        self._answers = dict(
            answers.values_list("exchange", FirstCharacters("content", READ_CHARACTERS))
        )
        known = Contradiction.objects.filter(space=self.space).values_list("first", "second")
        self._known = set(known)

    def think(self) -> None:
        if not self._is_due:
            return
        pairs = dict.fromkeys([*self._by_wording(), *self._by_graph(), *self._by_model()])
        found = [
            self._new(Kind.MEMORIES, first=first, second=second)
            for first, second in pairs
            if first.subject_id == second.subject_id and first.speaker == second.speaker
        ]
        fresh = (
            each
            for each in [*found, *self._against_axioms()]
            if (each.first_id, each.second_id) not in self._known
        )
        self._found = list(islice(fresh, MOST_NEW))

    def is_still_valid(self) -> bool:
        return are_still_plain(m for each in self._found for m in (each.first, each.second) if m)

    def commit(self) -> bool:
        if self._is_due:
            self.tallies["resolved"] += self._rerate()
            earlier = Contradiction.objects.filter(space=self.space, status=Status.OPEN)
            self.tallies["unsettled"] += earlier.count()
            insert(self._found, ignore_conflicts=True)
            self.tallies["contradictions"] += len(self._found)
        return False

    def _rerate(self) -> int:
        """One is over when a side of it is no longer current, or its axiom has been amended."""
        soul = self.run.soul
        ended = Memory.objects.exclude(state__in=[Memory.State.ACTIVE, Memory.State.PENDING_REVIEW])
        amended = ~Q(axiom_digest__in=["", *(digest_of(soul, axiom) for axiom in soul.axioms)])
        first, second = (Q(Exists(ended.filter(id=OuterRef(side)))) for side in ("first", "second"))
        over = Contradiction.objects.filter(first | second | amended, space=self.space)
        return over.filter(status=Status.OPEN).update(status=Status.RESOLVED)

    def _by_wording(self) -> Iterator[Pair]:
        texts = list(map(opening_of, self._statements))
        for earlier, later in stance.clashing_pairs(texts, self.access.org.language):
            yield self._statements[earlier], self._statements[later]

    def _by_graph(self) -> Iterator[Pair]:
        by_id, rivals = {memory.id: memory for memory in self._statements}, defaultdict(list)
        for edge in self._edges:  # A town may well lie in the country.
            rivals[edge.source, edge.relation, names.is_country(edge.target)].append(edge)
        for one, other in (pair for edges in rivals.values() for pair in pairwise(edges)):
            fewer, more = sorted((set(edge.target.split()) for edge in (one, other)), key=len)
            if one.memory_id != other.memory_id and not fewer <= more:
                yield by_id[one.memory_id], by_id[other.memory_id]

    def _by_model(self) -> Iterator[Pair]:
        """It gives only numbers, and a person judges each pair."""
        shown = self._statements[-SHOWN_TO_A_MODEL:]
        if len(shown) > 1:
            places = think_if_able(
                self.access,
                Clashes.prompt(list(map(opening_of, shown))),
                lambda answer: parsed(answer, Clashes).places(len(shown)),
            )
            yield from ((shown[earlier], shown[later]) for earlier, later in places or [])

    def _against_axioms(self) -> Iterator[Contradiction]:
        """A value that is stated but not practised: for each axiom, the latest such reply."""
        soul, broken = self.run.soul, set()
        axioms = stance.Commitments(soul.axioms, self.access.org.language)
        for episode in self._episodes:
            exchange = self._answers.get(episode.id) or opening_of(episode)
            number = axioms.broken_by(sides_of(exchange)[1])
            if number and number not in broken:
                broken.add(number)
                digest = digest_of(soul, soul.axioms[number - 1])
                yield self._new(Kind.AXIOM, first=episode, axiom_digest=digest)

    def _new(self, kind: str, **fields: object) -> Contradiction:
        return Contradiction(org=self.access.org, space=self.space, kind=kind, **fields)


@in_org
def note_tension(access: Access, soul: Soul, text: str) -> None:
    """One that a founder foresees. Its words are a shared memory, and so can be erased."""
    new = NewMemory.of(content=text, scope=soul.scopes, domain="founding")
    [(memory, _)] = remember(access, str(soul.id), [new])
    Contradiction.objects.create(
        org=access.org, space=memory.space, kind=Kind.TENSION, first=memory
    )


@in_org
def settle(
    access: Access, reference: str, contradiction_id: UUID, settlement: Settlement
) -> ContradictionOut:
    view = open_view(access, reference, settlement.user_id)
    lock_spaces([access_contradiction(view, contradiction_id).space])
    found = access_contradiction(view, contradiction_id)  # Again, now that no rival can settle it.
    soul = writable_soul(view.access, reference)
    if not may_settle(view, found):
        raise Forbidden("Only an admin, or a reviewer or team lead of its scope, can settle this.")
    found.status = Status.SETTLED
    found.save(update_fields=["status"])
    signed = {"contradiction": str(found.id), "kept": settlement.keep}
    with Changing(view.access, soul, "contradiction.settled", **signed) as changing:
        if settlement.keep != "both":
            if found.second is None:
                raise Invalid.field("keep", "There is only one memory here, so give `both`.")
            dropped = found.second if settlement.keep == "first" else found.first
            if (names := needed_by(access, found, dropped)) and not settlement.break_gate:
                raise Conflict(
                    f"The continuity gate needs the memory that this retires, for “{names[0]}”, "
                    "and would then block every change until an admin takes a new baseline. To "
                    "settle it all the same, set `break_gate`."
                )
            changing.end([dropped], Memory.State.RETIRED)
    return described(view, found)
