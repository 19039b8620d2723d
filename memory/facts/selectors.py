"""What is already known of a speaker, and which episodes are still to be read."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.lookups import LessThanOrEqual

from memory.dreaming.selectors.material import active_spaces
from memory.facts.statements import AGENT_PROMISED, Details, Typed
from memory.learning.models import Claim, FieldValue, Reading
from memory.models import SEMANTIC, Memory, Source, Space
from orgs.access import Access
from orgs.encryption.queries import Size, first_passing

# A statement is compared with this many of its speaker's latest facts, and with all typed ones.
MOST_COMPARED = 300
LONGEST_FACT = 700
# A character takes up to four bytes.
MAY_BE_SHORT = Q(LessThanOrEqual(Size("content"), 4 * LONGEST_FACT))

State = Memory.State


class Known(NamedTuple):
    """A fact that was drawn from an episode, or with no claim, one that was remembered."""

    memory: Memory
    claim: Claim | None

    @property
    def said_at(self) -> datetime:
        return self.claim.stated_at if self.claim else self.memory.occurred_at

    @property
    def details(self) -> Details:
        return Details.of(self.memory.metadata)

    @property
    def typed(self) -> Typed | None:
        return self.claim.typed if self.claim and self.claim.attribute else None

    @property
    def words(self) -> str:
        """The speaker's own, as far as they are kept."""
        return self.details.quotation or self.memory.content.removeprefix(AGENT_PROMISED)

    @property
    def is_active(self) -> bool:
        return self.memory.state == State.ACTIVE


def known_of(space: Space, subject_id: UUID | None) -> list[Known]:
    """Latest first. Of those that were replaced, only the typed, which can be put in order."""
    theirs = Memory.objects.filter(space=space, subject=subject_id, layer=SEMANTIC, document=None)
    latest = theirs.filter(state=State.ACTIVE).exclude(
        Exists(FieldValue.objects.filter(memory=OuterRef("id")))
    )
    texts = latest.filter(MAY_BE_SHORT).order_by("-id").values_list("id", "content")
    short = first_passing(texts, lambda row: len(row[1]) <= LONGEST_FACT, MOST_COMPARED)
    typed = Claim.objects.filter(space_id=space.id).exclude(attribute="").values("memory")
    newest = Q(id__in=[memory_id for memory_id, _ in short])
    standing = Q(id__in=typed, state__in=[State.ACTIVE, State.SUPERSEDED])
    return _with_claims(space, theirs.filter(newest | standing))


def drawn_from_episodes(space: Space, episodes: Collection[Memory]) -> list[Known]:
    """In whatever state they now are."""
    cited = Source.objects.filter(source__in=episodes).values("memory")
    found = _with_claims(space, Memory.objects.filter(id__in=cited, layer=SEMANTIC))
    return [known for known in found if known.claim]


def _with_claims(space: Space, memories: QuerySet[Memory]) -> list[Known]:
    found = list(memories)
    claims = {claim.memory_id: claim for claim in Claim.objects.filter(memory__in=found)}
    for memory in found:
        memory.space = space
    known = (Known(memory, claims.get(memory.id)) for memory in found)
    return sorted(known, key=lambda each: (each.said_at, each.memory.id), reverse=True)


def readable_space(space_id: UUID) -> Space | None:
    found = active_spaces(Space.objects.filter(id=space_id))
    return found.select_related("soul", "owner").first()


def episodes_at(space: Space, *stages: Reading.Stage) -> QuerySet[Memory]:
    """In the order in which they were stored."""
    waiting = Reading.objects.filter(space_id=space.id, stage__in=stages).values("memory")
    return Memory.objects.filter(id__in=waiting).select_related("subject").order_by("id")


def is_readable(episode: Memory) -> bool:
    return episode.state == State.ACTIVE and not (episode.subject and episode.subject.is_paused)


def day_of(access: Access, episode: Memory) -> date:
    """The day on which it was said, where it was said."""
    with suppress(ValueError):
        return date.fromisoformat(str(episode.metadata.get("local_date")))
    return episode.occurred_at.astimezone(access.org.zone).date()


def with_lost_facts(episodes: Sequence[Memory]) -> list[Memory]:
    """Those of which a fact has been erased since they were read."""
    cited = Source.objects.filter(source__in=episodes, memory__in=Claim.objects.values("memory"))
    counts = Counter(cited.values_list("source", flat=True))
    drawn = dict(Reading.objects.filter(memory__in=episodes).values_list("memory", "facts"))
    return [episode for episode in episodes if counts[episode.id] < drawn.get(episode.id, 0)]
