"""What two servers say to each other. Nothing in it is trusted for having come from a peer."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from memory.models import Memory
from memory.schemas import Layer, Scopes
from orgs.schemas import ScopeName, UserId
from soulkeep.lib.schemas import (
    Identifier,
    Input,
    Label,
    Metadata,
    Moment,
    Prose,
    Text,
    Verbatim,
    not_blank,
)
from souls.axioms import Axioms
from souls.dna import Dna


def _with_offset(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise ValueError("Must have an offset")
    return moment


Number = Annotated[int, Field(ge=0, lt=2**62)]
Time = Annotated[Moment, AfterValidator(_with_offset)]
Short = Annotated[Text, Field(max_length=2000)]
Key = Annotated[Verbatim, Field(max_length=200)]
Names = Annotated[list[Short], Field(max_length=500)]
Mark = Literal["state", "sensitivity", "is_pinned", "metadata"]


class Obstacle(StrEnum):
    """Why a change was not taken. Its sender tries again, unless it is declined."""

    DECLINED = "declined"
    WAITS = "waits"
    REVIEW = "review"
    CONSENT = "consent"
    HOLD = "hold"
    QUOTA = "quota"
    POLICY = "policy"
    UNSIGNED = "unsigned"


class Identity(Input):
    archetype: Short
    origin_story: Prose
    prime_directive: Prose
    persona: Prose
    human: Prose
    core_values: Names
    axioms: Axioms
    dna: Dna


class Hello(Input):
    """With a key, it takes the invitation up. Without one, it only asks what is offered."""

    public_key: Key = ""
    scopes: list[ScopeName] = []
    sends: bool = False
    has_soul: bool = False


class Offer(Input):
    public_key: Key
    did: Identifier
    name: Label
    role: Short
    scope: ScopeName
    skills: Names
    identity: Identity
    scopes: Annotated[list[ScopeName], Field(min_length=1, max_length=50)]
    both_ways: bool
    people: bool


class Entry(Input):
    """One of the sender's chain, as it was signed."""

    message: Text
    payload_json: Text
    signature: Short


class Marks(Input):
    state: Literal["active", "quarantined", "superseded", "retired", "expired"]
    sensitivity: Memory.Sensitivity
    is_pinned: bool
    metadata: Metadata


class Body(Input):
    """The columns that only a redaction changes, or that nobody signs."""

    content: Annotated[Prose, AfterValidator(not_blank)]
    layer: Layer
    domain: Short
    speaker: Short
    conversation: Short
    entities: Names
    emotion: Short
    correction_reason: Prose
    visibility: Memory.Visibility
    importance: Annotated[int, Field(ge=1, le=10)]
    confidence: Annotated[float, Field(ge=0, le=1)]
    valence: float | None = None
    arousal: float | None = None
    significance: float | None = None
    salience: float | None = None
    occurred_at: Time
    recorded_at: Time
    ended_at: Time | None = None
    line: UUID | None = None


class Edition(Input):
    title: Short
    file_name: Short
    external_id: Short
    url: Short
    digest: Short
    version: Annotated[int, Field(ge=0, lt=2**31)]
    pages: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    updated_at: Time


class Name(Input):
    key: Short
    name: Short
    kind: Short


class Relation(Input):
    source: Short
    relation: Short
    target: Short
    valid_from: Time
    valid_to: Time | None = None


class Stated(Input):
    speaker: Short
    attribute: Short
    value: Prose
    key: Short
    is_negated: bool
    is_firm: bool
    stated_at: Time


class Graph(Input):
    names: list[Name] = []
    relations: list[Relation] = []
    claim: Stated | None = None


class Record(Input):
    """A memory, as it stands on the sender."""

    id: UUID
    scopes: Scopes
    # Its owner; or, with scopes, its subject.
    user_id: UserId | None = None
    body: Body
    marks: Marks
    # Those that the sender has changed since the two last agreed.
    changed: list[Mark]
    is_redacted: bool
    replaces: UUID | None = None
    origin: UUID | None = None
    exchange: UUID | None = None
    # With whether each is needed.
    sources: dict[UUID, bool]
    graph: Graph
    document: Edition | None = None
    # The entries that signed its words and its latest change, and what their digest also covers.
    written_in: Number
    changed_in: Number
    space: UUID
    salt: Annotated[str, Field(pattern="^([0-9a-f]{2}){1,64}$")]

    @property
    def rests_on(self) -> set[UUID]:
        return {*self.sources, *filter(None, [self.replaces, self.origin, self.exchange])}


class Batch(Input):
    # By id, as `Record`. Each is checked by itself, so that one at fault does not stop the rest.
    records: dict[UUID, dict[str, Any]] = {}
    # With the entry that signed each, unless a restore has lost it.
    erased: dict[UUID, Number | None] = {}
    # Its person has withdrawn. Only a copy is erased, never the original.
    recalled: list[UUID] = []
    entries: dict[Number, Entry] = {}
    identity: dict[str, Any] | None = None
    has_more: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.records or self.erased or self.recalled or self.identity)


class Outcome(Input):
    """All of the batch with this number was stored, but for these."""

    number: Number
    obstacles: dict[UUID, Obstacle] = {}


class Call(Input):
    # It rises with each call, so none can be played again.
    number: Number
    # That of the last call whose answer came. With it, the host can tell that either was restored.
    answered: Number
    outcome: Outcome | None = None
    batch: Batch


class Answer(Input):
    number: Number
    # It changes when one of them has been restored, and both must offer everything again.
    epoch: Number
    outcome: Outcome | None = None
    batch: Batch
