"""A profile's entries. They are worked out for each reader, so no copy can leak or linger."""

import math
from collections.abc import Iterator
from datetime import date, timedelta

from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce, Length

from memory.context import profiles
from memory.context.profiles import CERTAIN_WORTH, Entry
from memory.context.schemas.profile import Profile, ProfileItem, ProfileKind, ProfileQuery
from memory.facts.rules import CALLED, EMPLOYER, HOME
from memory.facts.selectors import LONGEST_FACT
from memory.facts.statements import ITEM_KINDS, Details, Status
from memory.inner_life.wording import shortened
from memory.learning.language.words import sentences_of, sides_of, without_pleasantries
from memory.learning.models import Claim
from memory.learning.selectors.fields import values_in
from memory.llm.selectors import today
from memory.models import EPISODIC, SEMANTIC, Memory
from memory.read_log import note_ids_read
from memory.selectors.spaces import View, open_view
from orgs.access import Access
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


def _facts(view: View, day: date) -> Iterator[Entry]:
    stated = Subquery(Claim.objects.filter(memory=OuterRef("id")).values("stated_at"))
    facts = (
        Memory.objects.filter(view.servable, view.about_reader, layer=SEMANTIC, document=None)
        .exclude(metadata__contains={"status": Status.DONE})
        .exclude(metadata__contains={"status": Status.DROPPED})
        .alias(length=Length("content"))
        .filter(length__lte=LONGEST_FACT)
        .annotate(said_at=Coalesce(stated, "occurred_at"))
    )
    rows = list(facts.order_by("-is_pinned", "-importance", "-id")[:MOST_FACTS])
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
    """Only their own side, and less what the facts already say."""
    own = [space.id for space in view.spaces if space.owner_id]
    episodes = Memory.objects.filter(view.servable, space__in=own, layer=EPISODIC)
    latest = list(episodes.order_by("-occurred_at", "-id")[:EXCHANGES])
    told = {entry.item.content for entry in facts}
    for place, episode in enumerate(latest):
        is_same = episode.conversation == latest[0].conversation
        if not is_same or latest[0].occurred_at - episode.occurred_at > SITTING:
            return
        said = without_pleasantries(sides_of(episode.content)[0][: 4 * SAID_BYTES])
        if (text := " ".join(s for s in sentences_of(said) if s not in told)) and not (
            episode.overtaken_by_id and episode.is_surely_overtaken
        ):
            said_on = episode.occurred_at.astimezone(view.access.org.zone).date()
            item = ProfileItem(
                kind="conversation",
                content=shortened(text, SAID_BYTES),
                memory_id=episode.public_id,
                said_on=said_on,
            )
            yield Entry(item, CONVERSATION_WORTH - place, episode.occurred_at.timestamp())
