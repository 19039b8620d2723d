"""Every table that can hold something about a person: how it is erased, and how they are shown it.

Erasure and a person's download both walk this list. A test fails for a table that is neither here
nor in `IMPERSONAL`, and for one that claims a cascade which the database would not make.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple, cast

from django.db.models import F, Model, Q, QuerySet

from governance.copies.models import Archive, Chunk, Original, Transfer
from governance.erasure import sweeps
from governance.erasure.sweeps import Gone
from governance.models import Checkpoint
from memory.context.models import Call
from memory.context.schemas.calls import CallOut
from memory.governing_schemas import ReadOut, ReviewOut, TraceOut, VersionedMemory
from memory.inner_life.models import (
    Beat,
    Contradiction,
    Digest,
    FollowUp,
    Gate,
    GrowthReport,
    Outreach,
    PinnedAssertion,
    Pulse,
    ReplyCheck,
    Theme,
)
from memory.learning.models import (
    Backlog,
    Claim,
    Edge,
    Engine,
    Evaluation,
    Event,
    EventEpisode,
    Finding,
    Insight,
    Mention,
    Part,
    Run,
    Schedule,
    SelfImage,
    Skill,
    TokenUse,
)
from memory.models import (
    Attachment,
    Document,
    Embedding,
    IndexState,
    Item,
    Memory,
    Posting,
    Read,
    Review,
    Source,
    Space,
    Trace,
    Unembedded,
    Usage,
)
from memory.selectors.memories import inspectable_in
from memory.selectors.oversight import visible_reviews
from memory.selectors.readers import readers_of
from memory.selectors.spaces import View
from orgs.access import Access
from orgs.models import (
    Alias,
    ApiKey,
    Delivery,
    Grant,
    Hold,
    IdempotencyRecord,
    Invite,
    Job,
    Journal,
    JournalEntry,
    Opening,
    Person,
    Scope,
    SigningKey,
    Webhook,
)
from orgs.oversight_schemas import OpeningOut
from orgs.schemas import KeyOut
from orgs.selectors.keys import visible_keys
from orgs.selectors.oversight import openings_of
from orgs.selectors.streams import every_row
from orgs.tenancy import org_transaction
from souls.models import (
    ChainEntry,
    Mutation,
    OrgTemplate,
    Relationship,
    Segment,
    Soul,
    SoulVersion,
    TrustChain,
)
from souls.schemas import MutationOut
from souls.selectors.evolution import visible_mutations
from souls.selectors.souls import visible_souls

Rows = Callable[[View], Iterable[object]]
Sweep = Callable[[Access, Gone], None]


class Shown(NamedTuple):
    section: str
    rows: Rows


class Participant(NamedTuple):
    model: type[Model]
    # Or why the download has no rows of it.
    shown: Shown | str
    # With None, cascading keys take it with the person. A text says what else does.
    erased: Sweep | str | None = None


def _shaped(
    section: str, shape: Callable[[Any], object], rows: Callable[[View], QuerySet[Any]]
) -> Shown:
    def stream(view: View) -> Iterator[object]:
        found = rows(view)
        return map(shape, every_row(view.access, found if found.ordered else found.order_by("id")))

    return Shown(section, stream)


def _typed(
    model: type[Model], section: str, kind: str, *fields: str, space: str = "space"
) -> Participant:
    """For a table of what a soul has worked out, in the person's own spaces or about them."""

    def stream(view: View) -> Iterator[object]:
        if space:
            mine = Q(**{f"{space}__in": [s.id for s in view.spaces if s.owner_id]})
        else:
            mine = Q(person=view.access.person, soul__in=_souls(view.access))
        rows = model._default_manager.filter(mine)
        with org_transaction(view.access.org.id):
            found = list(
                rows.values(*fields, held_by=F(f"{space}__soul__name".lstrip("_"))).distinct()
            )
        return ({"soul": row.pop("held_by"), "type": kind, **row} for row in found)

    return Participant(model, Shown(section, stream))


def _learnt(model: type[Model], kind: str, *fields: str, space: str = "space") -> Participant:
    return _typed(model, "learnt", kind, *fields, space=space)


def _inner(model: type[Model], kind: str, *fields: str, space: str = "space") -> Participant:
    return _typed(model, "inner_life", kind, *fields, "created_at", space=space)


def _souls(access: Access) -> QuerySet[Soul]:
    """A member is shown even what souls that they can no longer use hold about them."""
    if access.key and not access.member:
        return visible_souls(access)
    confined_to = access.key and access.key.soul_ids
    return Soul.objects.filter(id__in=confined_to) if confined_to else Soul.objects.all()


def _memories(view: View) -> Iterator[object]:
    souls = {space.id: space.soul.name for space in view.spaces}
    for row in every_row(view.access, inspectable_in(view)):
        yield {"soul": souls[row.space_id], **VersionedMemory.of_memory(row).model_dump()}


def _core(held: Relationship) -> dict[str, object]:
    fields = ("human", "bond_strength", "interaction_count", "mood", "energy", "rapport")
    return {"soul": held.soul.name, **{field: getattr(held, field) for field in fields}}


def _relationships(view: View) -> QuerySet[Relationship]:
    held = Relationship.objects.filter(person=view.access.person, soul__in=_souls(view.access))
    return held.select_related("soul")


def _mutations(view: View) -> QuerySet[Mutation]:
    return visible_mutations(view.access).filter(person=view.access.person)


def _reviews(view: View) -> QuerySet[Review]:
    return visible_reviews(view.access).filter(person=view.access.person)


def _traces(view: View) -> QuerySet[Trace]:
    access, personal = view.access, [space for space in view.spaces if space.owner_id]
    readable = Space.objects.filter(access.shared.readable(), soul__in=visible_souls(access))
    theirs = Q(space__in=personal) | Q(subject=access.person, space__in=readable)
    return Trace.objects.filter(theirs).select_related("space")


def _keys(view: View) -> QuerySet[ApiKey]:
    return visible_keys(view.access).filter(member=view.access.person)


def _reads(view: View) -> QuerySet[Read]:
    """Others' reads name memories that a service key may not see."""
    access, reads = view.access, Read.objects.filter(person=view.access.person)
    return reads.filter(key_id=access.key.id) if access.key and not access.member else reads


def _calls(view: View) -> QuerySet[Call]:
    access, calls = (
        view.access,
        Call.objects.filter(person=view.access.person, soul__in=_souls(view.access)),
    )
    return calls.filter(actor=access.actor) if access.key and not access.member else calls


def _openings(view: View) -> QuerySet[Opening]:
    return openings_of(view.access, cast(Person, view.access.person))


_HEAD = "It heads the download, as `person`."
_RESTATES = "It only indexes, links or counts memories that are shown."

PARTICIPANTS = [
    *(Participant(model, _HEAD) for model in (Person, Alias, Grant)),
    Participant(Memory, Shown("memories", _memories)),
    *(
        Participant(model, _RESTATES)
        for model in (
            Space,
            Source,
            Posting,
            Embedding,
            Unembedded,
            Usage,
            Claim,
            EventEpisode,
            Backlog,
            Part,
        )
    ),
    Participant(Original, "It says how a file wrote something that is shown."),
    Participant(Relationship, _shaped("core", _core, _relationships)),
    _learnt(Mention, "name", "name", "kind", space="memory__space"),
    _learnt(
        Edge,
        "edge",
        "source",
        "relation",
        "target",
        "valid_from",
        "valid_to",
        space="memory__space",
    ),
    _learnt(Skill, "skill", "name", "level", "xp"),
    _learnt(SelfImage, "self_image", "domain", "evidence"),
    _learnt(Insight, "insight", "text"),
    _learnt(Event, "event", "theme", "created_at"),
    _learnt(Evaluation, "evaluation", "rubric", "score", "created_at"),
    _learnt(Finding, "finding", "kind", "details", "created_at", space="part__space"),
    _inner(Theme, "topic", "label", "stage", "last_seen_at"),
    _inner(
        Contradiction, "contradiction", "kind", "status", "first__public_id", "second__public_id"
    ),
    _inner(Digest, "condensing", "state", "lines")._replace(erased=sweeps.digests),
    _inner(FollowUp, "follow_up", "kind", "text", "answered_at", "rating"),
    _inner(
        Outreach,
        "follow_up_settings",
        *(
            "is_enabled",
            "time_zone",
            "from_hour",
            "until_hour",
            "weights",
            "engagement",
            "unanswered",
        ),
        space="",
    ),
    _inner(ReplyCheck, "reply_check", "contradicted", "unsupported", "hollowness", space=""),
    Participant(Mutation, _shaped("mutations", MutationOut.of, _mutations)),
    Participant(Review, _shaped("reviews", ReviewOut.of_review, _reviews)),
    Participant(Trace, _shaped("decisions", TraceOut.of_trace, _traces)),
    Participant(ApiKey, _shaped("keys", KeyOut.of_key, _keys)),
    Participant(Read, _shaped("reads", ReadOut.of, _reads)),
    Participant(Read, Shown("readers", lambda view: readers_of(view.access))),
    Participant(Call, _shaped("calls", CallOut.of, _calls)),
    Participant(Opening, _shaped("openings", OpeningOut.of_opening, _openings)),
    Participant(Invite, "They were sent it, or it is about someone else.", sweeps.invites),
    Participant(Hold, "Only admins may know of a legal hold.", "It stops the erasure."),
    Participant(IdempotencyRecord, "Only its own key can open it.", sweeps.answers),
    Participant(Transfer, "It is a copy, kept for a day.", sweeps.exports),
    Participant(Chunk, "It is a transfer's file."),
    Participant(PinnedAssertion, "It is about the soul.", sweeps.assertions),
    *(
        Participant(model, "Nothing says whose each part is.", "`Erasure.attachments_of`.")
        for model in (Attachment, Item)
    ),
    Participant(Document, "It is shared, and about nobody in particular."),
]

# Settings, the souls' own identity, and records that name people only by a random id.
IMPERSONAL: list[type[Model]] = [
    *(Scope, Job, SigningKey, Journal, JournalEntry, Webhook, Delivery, Checkpoint, IndexState),
    *(Soul, SoulVersion, TrustChain, ChainEntry, Segment, OrgTemplate, Archive),
    *(Engine, TokenUse, Schedule, Run, Gate, Pulse, Beat, GrowthReport),
]


def sweep(access: Access, gone: Gone) -> None:
    for participant in PARTICIPANTS:
        if callable(participant.erased):
            participant.erased(access, gone)


def sections_in(view: View) -> dict[str, Iterator[object]]:
    """Of a person's download. Nothing is read until each is."""
    parts: dict[str, list[Rows]] = defaultdict(list)
    for shown in (participant.shown for participant in PARTICIPANTS):
        if isinstance(shown, Shown):
            parts[shown.section].append(shown.rows)
    return {name: chain.from_iterable(rows(view) for rows in each) for name, each in parts.items()}
