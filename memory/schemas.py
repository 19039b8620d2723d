"""What goes into and comes out of the memory services."""

import re
from datetime import datetime
from typing import Annotated, Any, Self
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    field_validator,
)

from memory.filter_schemas import WHERE, Narrowing, WhereAsText
from memory.media.types import is_picture
from memory.models import DEFAULT_DOMAIN, SEMANTIC, Document, Memory
from memory.reading.parts import is_address
from orgs.schemas import OR_ONE_SCOPE, CompanyNaming, Listeners, ScopeName, Values
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import (
    Input,
    Label,
    Metadata,
    Moment,
    Output,
    Prose,
    Text,
    Verbatim,
    bytes_limited,
    limited,
    not_blank,
)

MOST_RECALLED = 200
LEAST_RELEVANCE = 0.1
SENSITIVITY = "`private` is served only for the person whom it is about, and `restricted` never."


def _layer(name: str) -> str:
    if name == "core":
        raise ValueError("Core memory is edited, not remembered; choose another layer")
    if name != name.lower() or not re.fullmatch(r"[\w-]{1,64}", name):
        raise ValueError("Must be at most 64 lower-case letters, digits, _ or -")
    return name


def _length_of_list(value: object) -> int:
    return len(value) if isinstance(value, list) else 0


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


Layer = Annotated[Label, AfterValidator(_layer), Field(examples=[SEMANTIC])]
Relevance = Annotated[float, Field(ge=0, le=1, strict=True)]
Scopes = Annotated[
    list[ScopeName],
    Field(max_length=10),  # Together they must fit in an index entry.
    BeforeValidator(_one_or_many),
    OR_ONE_SCOPE,
]


class NewMemory(CompanyNaming):
    model_config = ConfigDict(json_schema_extra={"examples": [{"content": "Prefers tea."}]})

    content: Annotated[Prose, AfterValidator(not_blank)]
    scope: Scopes = Field([], description="Share with this scope; `user_id` is then the subject.")
    layer: Layer = SEMANTIC
    domain: Label = DEFAULT_DOMAIN
    importance: Annotated[StrictInt, Field(ge=1, le=10)] = 5
    confidence: Annotated[StrictFloat, Field(ge=0, le=1)] = 1.0
    emotion: Label | None = None
    occurred_at: Moment | None = Field(None, description="By default, now.")
    speaker: Label | None = None
    conversation: Label | None = None
    entities: Values = Field([], description="Who or what it is about; a query may name them.")
    visibility: Memory.Visibility = Field(
        Memory.Visibility.PUBLIC, description="Narrows who is served a shared memory."
    )
    sensitivity: Memory.Sensitivity = Field(Memory.Sensitivity.NORMAL, description=SENSITIVITY)
    metadata: Metadata = {}


class NewMemories(Input):
    memories: Annotated[
        list[NewMemory],
        Field(min_length=1),
        BeforeValidator(limited("batch_size", "items", _length_of_list)),
    ]


class Selection(CompanyNaming):
    layer: Layer | None = None
    domain: Label | None = None


class Listing(Narrowing, Selection, PageQuery):
    where: WhereAsText | None = Field(None, description=f"As JSON. {WHERE}")
    state: Memory.State | None = Field(None, description="Given, it lists what is not served too.")
    pinned: bool = Field(False, description="Only pinned memories.")


class Filters(Narrowing, Selection):
    min_importance: Annotated[StrictInt, Field(ge=0, le=10)] = 0
    limit: Annotated[StrictInt, Field(ge=1, le=MOST_RECALLED)] = 10
    as_of: Moment | None = Field(None, description="Only what had been recorded by then.")


class RecallQuery(Filters):
    model_config = ConfigDict(json_schema_extra={"examples": [{"query": "Tea or coffee?"}]})

    query: Annotated[
        Verbatim,
        bytes_limited("query_bytes"),
        AfterValidator(not_blank),
    ]
    max_tokens: Annotated[StrictInt, Field(ge=1)] | None = Field(
        None, description="A budget for the texts, at four bytes a token; stands in for `limit`."
    )
    min_relevance: Relevance = Field(
        LEAST_RELEVANCE, description="By default, only what is plainly unrelated is left out."
    )
    rerank: StrictBool = Field(False, description="Slower, and better: for English.")
    explain: StrictBool = False
    audience: Listeners = []

    @property
    def has_only_a_budget(self) -> bool:
        return self.max_tokens is not None and "limit" not in self.model_fields_set


def _web_address(text: str) -> str:
    if not is_address(text):
        raise ValueError("Must be an http or https address, with no name or password in it.")
    return text


def _document_id(text: str) -> str:
    if not text.strip() or len(text.encode()) > 2000 or re.search(r"[\x00-\x1f]", text):
        raise ValueError("Must be one line, of up to 2,000 bytes.")
    return text


DocumentId = Annotated[Verbatim, AfterValidator(_document_id)]


class NewDocument(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"title": "Playbook", "text": "Listen first."}]}
    )

    title: Label | None = Field(None, description="By default, the file's name.")
    text: Text | None = Field(None, description="Markdown or plain text, in place of a file.")
    scope: ScopeName | None = Field(
        None, description="By default, the one that it is in already, or else the soul's."
    )
    external_id: DocumentId | None = Field(
        None, description="Your own id for it, under which it can be renamed or moved."
    )
    url: Annotated[Text, AfterValidator(_web_address)] | None = Field(
        None, description="Its own address, which results cite. It is never fetched."
    )
    replaces: UUID | None = Field(
        None, description="The document of which it is the next edition, in any title or scope."
    )
    overwrite: bool = Field(
        True, description="If not, it is refused if it would replace or move one."
    )


class DocumentQuery(PageQuery):
    external_id: DocumentId | None = Field(None, description="Only the one with this id.")
    prefix: DocumentId | None = Field(None, description="Only those whose ids start so.")


class DocumentOut(Output):
    id: UUID
    external_id: str | None
    url: str | None
    digest: str | None = Field(description="SHA-256, in hex, of the bytes that were last sent.")
    title: str
    scope: str
    file_name: str
    version: int
    pages: int | None
    passage_count: int
    updated_at: datetime

    @classmethod
    def of_document(cls, document: Document, **extra: object) -> Self:
        return cls.of(
            document,
            external_id=document.external_id or None,
            url=document.url or None,
            digest=document.latest_digest or None,
            **extra,
        )


class StoredDocument(DocumentOut):
    warnings: list[str]


class Citation(Output):
    document_id: UUID
    title: str
    page: int | None
    slide: int | None = None
    sheet: str | None = None
    heading: str | None = Field(description="Its section, after those that it is in.")
    url: str | None = Field(None, description="The document's own address.")

    @field_validator("url")
    @classmethod
    def _only_to_the_web(cls, url: str | None) -> str | None:
        """An imported file, or a redaction, may have left anything here."""
        return url if url and is_address(url) else None

    @property
    def label(self) -> str:
        places = {"page": self.page, "slide": self.slide, "sheet": self.sheet}
        places["section"] = (self.heading or "").rpartition(" > ")[2]
        found = [f"{kind} {place}" for kind, place in places.items() if place]
        return ", ".join([self.title, *found[:1]])

    def __str__(self) -> str:
        return f"{self.label}, {self.url}" if self.url else self.label


class MediaOut(Output):
    type: str = Field(examples=["image/jpeg"])
    url: str = Field(description="It needs a key that may read the memory.")
    read_by: Memory.Reader | None = Field(description="Null if it could not be read.")
    # For the console's own address.
    soul_id: UUID | None = Field(None, exclude=True)
    memory_id: UUID | None = Field(None, exclude=True)

    @property
    def is_picture(self) -> bool:
        return is_picture(self.type)

    @classmethod
    def of_memory(cls, memory: Memory) -> Self | None:
        """Its address names whoever must be named to read the memory."""
        if not memory.file_id:
            return None
        space, is_private = memory.space, memory.sensitivity == Memory.Sensitivity.PRIVATE
        person = space.owner or (memory.subject if is_private else None)
        named = {
            "user_id": person and person.user_id,
            "company": space.company and space.company.name,
        }
        query = urlencode({name: value for name, value in named.items() if value})
        path = f"/api/v1/souls/{space.soul_id}/memories/{memory.public_id}/media"
        return cls(
            type=memory.file_type or "",
            url=f"{settings.PUBLIC_URL}{path}?{query}".removesuffix("?"),
            read_by=Memory.Reader(memory.file_reader) if memory.file_reader else None,
            soul_id=space.soul_id,
            memory_id=memory.public_id,
        )


class MemoryOut(Output):
    id: UUID
    content: str
    layer: str
    domain: str
    user_id: str | None = Field(description="Its owner; or, if it is shared, its subject.")
    # For wording a context, which decides who may know it.
    subject_name: str | None = Field(None, exclude=True)
    company: str | None = Field(description="If it is a company's own.")
    scope: list[str]
    importance: int
    confidence: float
    emotion: str | None
    speaker: str | None
    conversation: str | None
    entities: list[str]
    visibility: Memory.Visibility
    sensitivity: Memory.Sensitivity
    pinned: bool
    state: Memory.State
    occurred_at: datetime
    recorded_at: datetime
    metadata: dict[str, Any]
    archived: bool
    significance: float | None = Field(description="For an observed exchange, from 0 to 1.")
    valence: float | None
    arousal: float | None
    sources: list[UUID] = Field(description="The memories that it was drawn from.")
    source: Citation | None = Field(description="For a passage of a document.")
    media: MediaOut | None = Field(None, description="The picture or sound that it carries.")
    answer_id: UUID | None = Field(
        None, description="For an exchange whose reply is shown, and hangs from `sources`."
    )

    @classmethod
    def of_memory(cls, memory: Memory, **extra: object) -> Self:
        person = memory.space.owner or memory.subject
        extra["answer_id"] = None
        if answer := memory.answer:
            extra |= {
                "answer_id": answer["public_id"],
                "content": answer["content"],
                "metadata": answer["metadata"],
                "sources": [i for i in answer["sources"] if str(i) != str(memory.public_id)],
            }
        return cls.of(
            memory,
            id=memory.public_id,
            pinned=memory.is_pinned,
            archived=memory.is_archived,
            user_id=person and person.user_id,
            subject_name=person.name if person and person.is_member else None,
            company=memory.space.company and memory.space.company.name,
            scope=memory.space.scopes,
            emotion=memory.emotion or None,
            speaker=memory.speaker or None,
            conversation=memory.conversation or None,
            source=memory.document_id and memory.metadata | {"document_id": memory.document_id},
            media=MediaOut.of_memory(memory),
            **extra,
        )


class Explanation(Output):
    shares: dict[str, float] = Field(description="Each signal's share of the score; they sum to 1.")
    multipliers: dict[str, float] = Field(description="What that sum was then multiplied by.")


class RecalledMemory(MemoryOut):
    score: float = Field(description="Comparable only within one answer.")
    relevance: float = Field(description="From 0 to 1, and the same for any query.")
    explain: Explanation | None


class Recalled(Output):
    memories: list[RecalledMemory]


class StoredIds(Output):
    ids: list[UUID]


class Layers(Output):
    soul: str
    layers: dict[str, dict[str, int]]


class ReaderOut(Output):
    actor: str = Field(description="As records name them: `key:ID`, `person:ID` or `operator`.")
    name: str
    reads: int
    first_read_at: datetime
    last_read_at: datetime


class Readers(Output):
    results: list[ReaderOut]


class OwnReadQuery(PageQuery):
    actor: Text | None = Field(None, description="Only this reader's.")


class OwnRead(Output):
    created_at: datetime
    actor: str
    name: str
    memory_count: int = Field(description="0 if it found none, or saw only what was learnt.")
