"""Reading again what format 1 observed. Its patterns cut names short, and missed most sentences."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain
from uuid import UUID

import regex
from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.facts.reconciling import Facts
from memory.facts.selectors import Known, day_of, drawn_from_episodes
from memory.facts.sifting import statements_of
from memory.facts.statements import Details, Kind, Reader, Statement
from memory.facts.waiting import await_reading
from memory.learning.language.assertions import LONGEST_SENTENCE
from memory.learning.language.words import sentences_of, sides_of, subject_words
from memory.learning.models import Claim, Reading
from memory.models import EPISODIC, IndexState, Memory, Source
from memory.periods import relative_dates
from memory.services.spaces import lock_spaces
from memory.terms import terms_of, tokens_of
from memory.write import Writing
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue
from souls.models import ChainEntry

FIND_JOB = "find_unread"
SLICE = 1000

State, Stage = Memory.State, Reading.Stage

# Before a value, the patterns passed over these as if they were not there.
_DENYING = frozenset({"nowhere", "anywhere", "far", "outside", "doubt", "never", "neither"})
_SINCE_A_DAY = regex.compile(r"\(since \d{4}-\d\d-\d\d\)")


@in_org
def request_rereading(access: Access, *, again: bool = False) -> None:
    """Once for an org, and `again` when a file may have brought more."""
    state, is_new = IndexState.objects.get_or_create(
        org=access.org, index=IndexState.Index.FACTS, defaults={"built_with": ""}
    )
    if (is_new or again) and _unread().exists():
        IndexState.objects.filter(id=state.id).update(rebuilt_up_to=0)
        enqueue(access, FIND_JOB, access.org.id)


@in_org
def find_unread(access: Access, org_id: UUID) -> bool:
    state = IndexState.objects.select_for_update().get(index=IndexState.Index.FACTS)
    if state.rebuilt_up_to is None:
        return False
    found = _unread().filter(id__gt=state.rebuilt_up_to).select_related("space").order_by("id")
    episodes = list(found[:SLICE])
    lock_spaces(episode.space for episode in episodes)
    bereft = _with_forgotten_facts({episode.space.soul_id for episode in episodes})
    remaining = found.filter(id__in=[episode.id for episode in episodes])
    staged = [(e, Stage.DONE if str(e.public_id) in bereft else Stage.OLD) for e in remaining]
    await_reading(access, staged)
    state.rebuilt_up_to = episodes[-1].id if len(episodes) == SLICE else None
    state.save()
    return state.rebuilt_up_to is not None


def _unread() -> QuerySet[Memory]:
    """Observed, of one person, and never queued. A file's count only if facts came with them."""
    has_facts = Exists(
        Source.objects.filter(source=OuterRef("id"), memory__in=Claim.objects.values("memory"))
    )
    is_personal = Q(space__owner__isnull=False) | Q(subject__isnull=False)
    observed = Memory.objects.filter(layer=EPISODIC, significance__isnull=False, origin=None)
    never_queued = observed.exclude(Exists(Reading.objects.filter(memory=OuterRef("id"))))
    return never_queued.filter(has_facts | (is_personal & Q(foreign_id="")))


def _with_forgotten_facts(soul_ids: set[UUID]) -> set[str]:
    """Episodes were signed with their facts. To read one again could bring back what was erased."""
    entries = ChainEntry.objects.filter(chain__soul__in=soul_ids)

    def listed(action: str) -> Iterator[list[str]]:
        return (entry.payload.get("ids", []) for entry in entries.filter(action=action).iterator())

    forgotten = set(chain.from_iterable(listed("memory.forget")))
    written = listed("memory.write") if forgotten else ()
    return {ids[0] for ids in written if not forgotten.isdisjoint(ids)}


def mend(
    writing: Writing, facts: Facts, episode: Memory, found: Sequence[Statement]
) -> list[Statement]:
    """Retire the episode's false facts. Returns the statements that its others do not cover."""
    today, wanted = day_of(writing.access, episode), list(found)
    earlier = [each for each in drawn_from_episodes(facts.space, [episode]) if each.typed]
    for sentence in sentences_of(sides_of(episode.content)[0]):
        terms = set(terms_of(sentence, "english"))
        own = [k for k in earlier if k.claim and set(terms_of(k.claim.value, "english")) <= terms]
        if not own or len(sentence) > LONGEST_SENTENCE:
            continue
        wanted = [statement for statement in wanted if statement.quotation not in sentence]
        if not all(known.is_active and not known.memory.is_pinned for known in own):
            continue  # Someone, or a later statement, has had the last word on it.
        false = [known for known in own if _is_false(known, sentence, today)]
        for known in false:
            _retire(writing, facts, known, revives=_is_denied(known, sentence))
        told = set(terms_of(" ".join(known.memory.content for known in own), "english"))
        if false or not subject_words(sentence, "english").keys() <= told:
            wanted += statements_of(facts.comparer.sentences([sentence])[0], today)
    return wanted


def _is_false(known: Known, sentence: str, today: date) -> bool:
    if known.typed is None or len(known.memory.sources) > 1:
        return False
    value = regex.escape(known.typed.value)
    is_cut_short = regex.search(
        rf"{value}(?:['\u2019](?!s\b)\w|(?<=\b\w{{1,3}})\. ?\p{{Lu}}\w)", sentence
    )
    days = [dated for dated in relative_dates(sentence, today) if dated.first == dated.last]
    has_made_up_day = _SINCE_A_DAY.search(known.memory.content) and not days
    return bool(is_cut_short or has_made_up_day) or _is_denied(known, sentence)


def _is_denied(known: Known, sentence: str) -> bool:
    before = sentence.partition(known.typed.value if known.typed else sentence)[0]
    passed_over = set(tokens_of(before)[-5:]) - set(tokens_of(known.memory.content))
    return not _DENYING.isdisjoint(passed_over)


def _retire(writing: Writing, facts: Facts, false: Known, *, revives: bool) -> None:
    """With `revives`, the fact that it wrongly replaced is learnt again."""
    fact = next((k.memory for k in facts.known if k.memory == false.memory), false.memory)
    writing.changing.end([fact], State.RETIRED)
    Memory.objects.filter(overtaken_by=fact).update(overtaken_by=None)
    same_line = (k for k in facts.known if fact.line and k.memory.line == fact.line)
    true = next((k for k in same_line if k.memory.state == State.SUPERSEDED), None)
    if not (revives and true and true.typed):
        return
    sources = Memory.objects.filter(public_id__in=true.memory.sources, state=State.ACTIVE)
    if source := sources.select_related("space", "subject").order_by("occurred_at").last():
        details = Details(
            kind=Kind.CIRCUMSTANCE, read_by=Reader.RULE, attribute=true.typed.attribute
        )
        again = Statement(true.memory.content, "", true.memory.importance, details, true.typed)
        facts.learn(again, source)
