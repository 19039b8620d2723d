"""A profile's entries. They are worked out for each reader, so no copy can leak or linger."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Subquery
from django.db.models.functions import Coalesce

from memory.context import profiles
from memory.context.profiles import CERTAIN_WORTH, Entry
from memory.context.schemas.profile import Profile, ProfileItem, ProfileKind, ProfileQuery
from memory.facts.retelling import WITHHELD
from memory.facts.rules import CALLED, EMPLOYER, HOME
from memory.facts.selectors import LONGEST_FACT, MAY_BE_SHORT
from memory.facts.statements import ITEM_KINDS, Details, Status, is_agents_promise, status_of
from memory.inner_life.wording import shortened
from memory.learning.language.words import sentences_of, sides_of, without_pleasantries
from memory.learning.models import Claim, Reading
from memory.learning.selectors.fields import values_in
from memory.llm.selectors import today
from memory.models import EPISODIC, SEMANTIC, Memory, Source
from memory.read_log import note_ids_read
from memory.redacting import overlap
from memory.selectors.spaces import View, open_view
from orgs.access import Access
from orgs.encryption.queries import first_passing
from orgs.tenancy import org_transaction
from souls.selectors.souls import core_memory

MOST_FACTS = 300
# Of the last conversation: its latest exchanges, within this time of the last.
EXCHANGES, SITTING, SAID_BYTES = 3, timedelta(hours=2), 240
CONVERSATION_WORTH = 6.5


def get_profile(access: Access, reference: str, asked: ProfileQuery) -> Profile:
    with org_transaction(access.org.id):
        view = open_view(access, reference, asked.user_id, company=asked.company)
        human = core_memory(view.access, view.one_soul).human if view.access.person else ""
        core = [Entry(ProfileItem(kind="identity", content=human, memory_id=None), CERTAIN_WORTH)]
        profile = profiles.laid_out([*core * bool(human), *entries_in(view)], asked.max_tokens)
    note_profile_read(view, profile)
    return profile


def note_profile_read(view: View, profile: Profile) -> None:
    note_ids_read(view.access, [item.memory_id for item in profile.items if item.memory_id])


def entries_in(view: View) -> list[Entry]:
    """In the caller's transaction. There are none for a group, or for nobody in particular."""
    if not (view.access.person or any(space.company_id for space in view.spaces)):
        return []
    fields = list(_fields(view))
    values = {entry.item.memory_id for entry in fields}
    facts = [e for e in _facts(view, today(view.access)) if e.item.memory_id not in values]
    return [*_names(view), *fields, *facts, *_last_conversation(view, facts)]


def _names(view: View) -> Iterator[Entry]:
    person = view.access.person
    known = [f"Name: {person.name}"] if person and person.name else []
    known += [f"Company: {space.company.name}" for space in view.spaces if space.company]
    for text in known:
        yield Entry(
            ProfileItem(kind="identity", content=text, memory_id=None), CERTAIN_WORTH, math.inf
        )


def _fields(view: View) -> Iterator[Entry]:
    for value in values_in(view):
        kind: ProfileKind = "company_field" if value.of_company else "field"
        memory, content = value.memory, f"{value.name}: {value.value}"
        said_on = memory.occurred_at.astimezone(view.access.org.zone).date()
        item = ProfileItem(
            kind=kind,
            content=content,
            memory_id=memory.public_id,
            sources=memory.sources,
            said_on=said_on,
        )
        yield Entry(item, CERTAIN_WORTH)


def _stands(fact: Memory) -> bool:
    is_closed = status_of(fact.metadata) in (Status.DONE, Status.DROPPED)
    return len(fact.content) <= LONGEST_FACT and not is_closed


def _facts(view: View, day: date) -> Iterator[Entry]:
    stated = Subquery(Claim.objects.filter(memory=OuterRef("id")).values("stated_at"))
    facts = (
        Memory.objects.filter(view.servable, view.about_reader, layer=SEMANTIC, document=None)
        .filter(MAY_BE_SHORT)
        .annotate(said_at=Coalesce(stated, "occurred_at"))
    )
    rows = first_passing(facts.order_by("-is_pinned", "-importance", "-id"), _stands, MOST_FACTS)
    by_id = {row.id: row for row in rows}
    companies = {space.id for space in view.spaces if space.company_id}
    for row in rows:
        details, successor = Details.of(row.metadata), by_id.get(row.overtaken_by_id or 0)
        follows = successor.public_id if successor and successor.said_at > row.said_at else None
        said_on = row.said_at.astimezone(view.access.org.zone).date()
        item = ProfileItem(
            kind=_kind_of(details, is_companys=row.space_id in companies),
            content=row.content,
            memory_id=row.public_id,
            sources=row.sources,
            said_on=said_on,
            owner=details.owner if details.is_item else None,
            due=details.due if details.is_item else None,
            is_overdue=details.is_overdue(day),
        )
        is_overtaken = bool(follows) and row.is_surely_overtaken
        is_past = bool(details.holds_until and details.holds_until < day)
        worth = profiles.worth_of(
            row.importance, said_on, day, is_overtaken=is_overtaken, is_past=is_past
        )
        yield Entry(
            item,
            CERTAIN_WORTH - 1 if row.is_pinned else worth,
            row.said_at.timestamp(),
            follows if is_overtaken else None,
        )


def _kind_of(details: Details, *, is_companys: bool) -> ProfileKind:
    if details.kind and details.is_item:
        return details.kind.value
    if is_companys:
        return "company"
    if details.attribute in {CALLED, HOME, EMPLOYER}:
        return "identity"
    return details.kind.value if details.kind and details.kind not in ITEM_KINDS else "circumstance"


def _last_conversation(view: View, facts: list[Entry]) -> Iterator[Entry]:
    """Only their own side, and less what the facts say, or said until they ended."""
    own = [space.id for space in view.spaces if space.owner_id]
    episodes = Memory.objects.filter(view.servable, space__in=own, layer=EPISODIC)
    counted = Subquery(Reading.objects.filter(memory=OuterRef("id")).values("facts"))
    newest = episodes.annotate(facts=Coalesce(counted, 0)).order_by("-occurred_at", "-id")
    latest = list(newest[:EXCHANGES])
    told = {entry.item.content for entry in facts}
    drawn = _drawn_from(latest, {entry.item.memory_id for entry in facts})
    for place, episode in enumerate(latest):
        is_same = episode.conversation == latest[0].conversation
        if not is_same or latest[0].occurred_at - episode.occurred_at > SITTING:
            return
        if len(drawn[episode.id]) < episode.facts:  # One was forgotten, and it may be any sentence.
            continue
        said = sides_of(episode.content)[0][: 4 * SAID_BYTES].replace(WITHHELD, "")
        said = without_pleasantries(said.strip())
        rest = (
            sentence
            for sentence in sentences_of(said)
            if sentence not in told and not any(overlap(sentence, w) for w in drawn[episode.id])
        )
        is_overtaken = episode.overtaken_by_id and episode.is_surely_overtaken
        if (text := " ".join(rest)) and not is_overtaken:
            said_on = episode.occurred_at.astimezone(view.access.org.zone).date()
            item = ProfileItem(
                kind="conversation",
                content=shortened(text, SAID_BYTES),
                memory_id=episode.public_id,
                said_on=said_on,
            )
            yield Entry(item, CONVERSATION_WORTH - place, episode.occurred_at.timestamp())


def _drawn_from(episodes: Sequence[Memory], shown: set[UUID | None]) -> dict[int, list[str]]:
    """For each fact of each, the words that must not be repeated if it is no longer shown.

    Or a sentence would come back just when its fact was corrected, retired or closed.
    """
    claims = Claim.objects.filter(memory=OuterRef("memory"))
    links = Source.objects.filter(Exists(claims), source__in=episodes).select_related("memory")
    words = defaultdict[int, list[str]](list)
    for link in links.annotate(value=Subquery(claims.values("value"))):
        fact = link.memory
        own = link.value or Details.of(fact.metadata).quotation or fact.content
        is_withheld = fact.public_id not in shown and not is_agents_promise(fact.metadata)
        words[link.source_id].append(own if is_withheld else "")
    return words
