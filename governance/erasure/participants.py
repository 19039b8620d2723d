"""Every table that can hold something about a person: how it is erased, and how they are shown it.

Erasure and a person's download both walk this list. A test fails for a table that is neither here
nor in `IMPERSONAL`, and for one that claims a cascade which the database would not make.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from django.db.models import Model

from governance.copies.models import Archive, Chunk, Original, Transfer
from governance.erasure import sections, sweeps
from governance.erasure.sections import Rows, Shown
from governance.erasure.sweeps import Gone
from governance.models import (
    Carried,
    Checkpoint,
    Consent,
    KnowledgeSource,
    Peer,
    SavedQuestion,
    SourceFile,
)
from memory.agency.models import (
    GitHubHook,
    GitHubItem,
    Step,
    Task,
    Tool,
    ToolGrant,
    ToolServer,
    WorldCheck,
)
from memory.agency.schemas.tasks import TaskOut
from memory.channels.models import Arrival, Channel, Chat, Reply, RoomGrant, Sender
from memory.context.models import Call, Feedback, Merit, StoredResponse, Vote
from memory.context.schemas.calls import CallOut
from memory.feedback.selectors.feedback import listed
from memory.governing_schemas import ReadOut, ReviewOut, TraceOut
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
    FieldValue,
    Finding,
    FurtherModel,
    Insight,
    Meaning,
    Mention,
    Part,
    Reading,
    Run,
    Schedule,
    SelfImage,
    Skill,
    SoulBrief,
    TokenUse,
)
from memory.learning.models.knowledge import Heard
from memory.media.selectors import files_for_download
from memory.models import (
    Attachment,
    BucketObject,
    Document,
    Embedding,
    IndexState,
    Item,
    MediaFile,
    Memory,
    Miss,
    Read,
    Review,
    Source,
    Space,
    Trace,
    Unembedded,
    Usage,
)
from memory.selectors.readers import readers_of
from memory.selectors.spaces import View
from orgs.access import Access
from orgs.connection_schemas import ConnectionOut
from orgs.models import (
    Alias,
    ApiKey,
    Company,
    CompanyGrant,
    Connection,
    ConnectionToken,
    Delivery,
    DirectoryGroup,
    DirectoryMembership,
    DirectoryUser,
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

Sweep = Callable[[Access, Gone], None]


class Participant(NamedTuple):
    model: type[Model]
    # Or why the download has no rows of it.
    shown: Shown | str
    # With None, cascading keys take it with the person. A text says what else does.
    erased: Sweep | str | None = None


def _learnt(model: type[Model], kind: str, *fields: str, space: str = "space") -> Participant:
    return Participant(model, sections.typed(model, "learnt", kind, *fields, space=space))


def _inner(model: type[Model], kind: str, *fields: str, space: str = "space") -> Participant:
    return Participant(
        model, sections.typed(model, "inner_life", kind, *fields, "created_at", space=space)
    )


_HEAD = "It heads the download, as `person`."
_RESTATES = "It only indexes, links or counts memories that are shown."

PARTICIPANTS = [
    *(Participant(model, _HEAD) for model in (Person, Alias, Grant)),
    Participant(Memory, Shown("memories", sections.memories)),
    Participant(MediaFile, Shown("files", files_for_download)),
    *(
        Participant(model, _RESTATES)
        for model in (
            Space,
            Source,
            Embedding,
            Unembedded,
            Usage,
            Vote,
            Claim,
            Reading,
            Meaning,
            FieldValue,
            EventEpisode,
            Backlog,
            Part,
        )
    ),
    Participant(Heard, "It is only a keyed digest of some messages."),
    Participant(Original, "It says how a file wrote something that is shown."),
    Participant(Relationship, sections.shaped("core", sections.core_of, sections.relationships)),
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
    _inner(Miss, "unanswered_question", "topic", space=""),
    Participant(Mutation, sections.shaped("mutations", MutationOut.of, sections.mutations)),
    Participant(Review, sections.shaped("reviews", ReviewOut.of_review, sections.reviews)),
    Participant(Trace, sections.shaped("decisions", TraceOut.of_trace, sections.traces)),
    Participant(ApiKey, sections.shaped("keys", KeyOut.of_key, sections.keys)),
    Participant(
        Connection,
        sections.shaped("connections", ConnectionOut.of_connection, sections.connections),
    ),
    Participant(
        DirectoryUser, sections.shaped("directory", sections.listing_of, sections.listings)
    ),
    *(
        Participant(model, "It is a setting.", "Its key is no member's, and a room is nobody's.")
        for model in (Channel, RoomGrant)
    ),
    Participant(Sender, "Its name is among their aliases."),
    Participant(Chat, "It is only the service's id for a conversation."),
    Participant(Arrival, "Its words go within moments, into memories that are shown."),
    Participant(Reply, "Its words go as they are sent to them.", sweeps.replies),
    Participant(DirectoryMembership, "Their groups are shown with their entry in the directory."),
    Participant(ConnectionToken, "It is only the hash of a token."),
    Participant(Read, sections.shaped("reads", ReadOut.of, sections.reads)),
    Participant(Read, Shown("readers", lambda view: readers_of(view.access))),
    Participant(Call, sections.shaped("calls", CallOut.of, sections.calls), sweeps.calls),
    Participant(StoredResponse, "Only the holder of its id can open it.", sweeps.responses),
    Participant(Task, sections.shaped("tasks", TaskOut.of_task, sections.tasks), sweeps.tasks),
    Participant(Step, "It is shown with its task."),
    Participant(Feedback, sections.shaped("feedback", listed, sections.feedback)),
    Participant(Merit, "It is a sum of many people's feedback.", sweeps.merits),
    Participant(Opening, sections.shaped("openings", OpeningOut.of_opening, sections.openings)),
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
    Participant(Company, _HEAD, "It outlives its people, and `erase_company` takes it."),
    Participant(
        CompanyGrant,
        sections.shaped("company_grants", sections.company_grant_of, sections.company_grants),
    ),
    Participant(Document, "It is shared, and about nobody in particular.", sweeps.reports),
    Participant(Consent, sections.shaped("peers", sections.consent_of, sections.consents)),
    Participant(SourceFile, "It only says where a shared document came from."),
]

# Settings, the souls' own identity, and records that name people only by a random id.
IMPERSONAL: list[type[Model]] = [
    *(Scope, Job, SigningKey, Journal, JournalEntry, Webhook, Delivery, Checkpoint, IndexState),
    *(Soul, SoulVersion, TrustChain, ChainEntry, Segment, OrgTemplate, Archive),
    *(Engine, FurtherModel, TokenUse, Schedule, Run, Gate, Pulse, Beat, GrowthReport),
    DirectoryGroup,
    *(ToolServer, Tool, ToolGrant, WorldCheck, GitHubHook, GitHubItem),
    *(SoulBrief, SavedQuestion),
    BucketObject,
    *(KnowledgeSource, Peer, Carried),
]


def sweep(access: Access, gone: Gone) -> None:
    for participant in PARTICIPANTS:
        if callable(participant.erased):
            participant.erased(access, gone)


def sections_in(view: View) -> dict[str, Iterator[object]]:
    """Of a person's or a company's download. Nothing is read until each is."""
    parts: dict[str, list[Rows]] = defaultdict(list)
    for shown in (participant.shown for participant in PARTICIPANTS):
        if isinstance(shown, Shown):
            parts[shown.section].append(shown.rows)
    return {name: chain.from_iterable(rows(view) for rows in each) for name, each in parts.items()}
