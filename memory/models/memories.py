import json
from datetime import UTC
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple, Self
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.expiry import ExpiryField
from orgs.encryption.fields import EncryptedBytes, EncryptedJSON, EncryptedText, KeyedDigest
from orgs.encryption.queries import EncryptingManager, GatedManager
from orgs.models import Company, Entity, OrgForeignKey, Person, Scoped, TenantModel
from soulkeep.lib.crypto import new_salt, salted_digest
from soulkeep.lib.gated import Gated
from souls.models import Soul

EPISODIC, SEMANTIC, PROCEDURAL = "episodic", "semantic", "procedural"
BUILT_IN_LAYERS = (EPISODIC, SEMANTIC, PROCEDURAL, "social")
# What tools returned in a conversation.
EVIDENCE = "evidence"
# Pictures and sounds, unless they are given another layer.
MEDIA = "media"
# An observed exchange can carry a conversation's name too; the layer tells them apart.
TRANSCRIPT = "transcript"
DEFAULT_DOMAIN = "default"
# How an episode ends if it has no reply, or its reply is kept apart.
UNANSWERED = "\nAgent: "
# The reason for a version that differs from the one before only in what it withholds.
RETOLD = "A fact that was drawn from it changed."
# What `Memory.needs` may hold, beside the ids of spaces and people.
ADMINS, BONDED_PEOPLE, NOBODY = "admins", "bonded", "nobody"
# Memories that may be withheld from someone who can see their space.
UNUSUAL = (
    ~models.Q(state="active")
    | ~models.Q(visibility="public")
    | ~models.Q(sensitivity="normal")
    | ~models.Q(needs=[])
)


# One that its reviewer quarantined never began, and so has no end.
NEVER_SERVED = models.Q(state__in=["pending_review", "rejected"]) | models.Q(
    state="quarantined", ended_at=None
)


class MediaDraft(NamedTuple):
    """A picture or a sound that is fit to be kept. See `memory.media`."""

    type: str
    content: bytes
    reader: str | None = None


class Space(Scoped):
    """The unit of privacy: a soul's memory of one person, of one company, or for some scopes."""

    key_parents = ("soul", "owner", "company")
    has_own_key = True

    soul = OrgForeignKey(Soul, related_name="+", db_index=False)
    owner = OrgForeignKey(Person, null=True, related_name="+")
    company = OrgForeignKey(Company, null=True, related_name="+")
    # Set when its scope was merged into one that had a space already. Writes go to that one.
    merged_at = models.DateTimeField(null=True)
    memory_count = models.BigIntegerField(default=0)
    generation = models.BigIntegerField(
        default=0, db_default=0, help_text="Rises when what a process has indexed no longer holds."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "soul", "owner", "company", "scopes", "merged_at"],
                nulls_distinct=False,
                name="one_space",
            ),
            models.CheckConstraint(
                condition=models.Q(owner__isnull=False, company=None, scopes=[])
                | models.Q(owner=None, company__isnull=False, scopes=[])
                | (models.Q(owner=None, company=None) & ~models.Q(scopes=[])),
                name="space_has_one_kind_of_owner",
            ),
        ]


class Document(Entity):
    """A text that was given to a soul. Only its passages are kept, as memories."""

    key_parents = ("space",)

    space = OrgForeignKey(Space, related_name="+", db_index=False)
    title = EncryptedText()
    title_key = EncryptedText(help_text="The title, without case: a new version has the same.")
    title_digest = KeyedDigest("title_key")
    file_name = EncryptedText(blank=True)
    external_id = models.TextField(
        blank=True, default="", db_default="", help_text="The sender's, in place of the title."
    )
    url = EncryptedText(blank=True)
    digest = EncryptedText(blank=True, help_text="SHA-256 of the bytes that were sent.")
    version = models.PositiveIntegerField(default=0)
    pages = models.PositiveIntegerField(null=True)
    passage_count = models.PositiveIntegerField(default=0)
    updated_at = models.DateTimeField()
    next_edition = EncryptedJSON(
        null=True, help_text="What these fields become if its waiting passages are approved."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "space", "title_digest"],
                condition=models.Q(external_id=""),
                name="document_title",
            ),
            models.UniqueConstraint(
                fields=["org", "external_id", "space"],
                condition=~models.Q(external_id=""),
                name="document_external_id",
            ),
        ]
        indexes = [models.Index(fields=["org", "space", "title_digest"], name="document_by_title")]

    @property
    def scope(self) -> str:
        return self.space.scopes[0]

    @property
    def latest_digest(self) -> str:
        """Of an edition that waits for review, if there is one: it need not be sent again."""
        return str((self.next_edition or {}).get("digest", self.digest))


class Memory(TenantModel, Gated):
    class State(models.TextChoices):
        ACTIVE = "active"
        PENDING_REVIEW = "pending_review"
        REJECTED = "rejected"
        QUARANTINED = "quarantined"
        SUPERSEDED = "superseded"
        RETIRED = "retired"
        EXPIRED = "expired"

    class Visibility(models.TextChoices):
        PUBLIC = "public"
        BONDED = "bonded"
        PRIVATE = "private"

    class Sensitivity(models.TextChoices):
        NORMAL = "normal"
        PRIVATE = "private"
        RESTRICTED = "restricted"

    class Reader(models.TextChoices):
        OCR = "ocr"
        SPEECH = "speech"
        MODEL = "model"

    # States of a memory that was once served.
    ENDED = (State.SUPERSEDED, State.RETIRED, State.EXPIRED)

    # With its space's owner, company and scopes, these decide who is served it, and how.
    MARKS = ("state", "sensitivity", "visibility", "is_pinned", "subject_id", "metadata")

    key_parents = ("space", "subject")

    # Its weight, its links to others, and its index.
    open_fields = frozenset(
        {"confidence", "importance", "sources", "line", "correction_reason"}
        | {"overtaken_by", "is_surely_overtaken", "terms"}
    )

    # Of its answer, if `memory.answers.showing` found one that the reader may have.
    ANSWER_FIELDS = ("public_id", "content", "sources", "metadata")
    answer: dict[str, Any] | None = None

    # What the write gate is to store with it.
    new_file: MediaDraft | None = None
    NO_FILE = {"file_id": None, "file_type": None, "file_reader": None}

    # Compact for the indexes, and never shown: it counts every org's writes.
    id = models.BigAutoField(primary_key=True)
    public_id = models.UUIDField(default=uuid4, editable=False)
    space = OrgForeignKey(Space, related_name="+", db_index=False)
    subject = OrgForeignKey(
        Person, null=True, related_name="+", db_index=False, help_text="Whom a shared one is about."
    )
    document = OrgForeignKey(Document, null=True, related_name="passages", db_index=False)
    origin = OrgForeignKey(
        "self",
        null=True,
        related_name="+",
        db_index=False,
        help_text="What it is a shared copy of.",
    )
    replaces = OrgForeignKey(
        "self", when_deleted="clear", null=True, related_name="+", db_index=False
    )
    overtaken_by = OrgForeignKey(
        "self",
        when_deleted="clear",
        null=True,
        related_name="+",
        db_index=False,
        help_text="A later fact on the same matter as this, or as one that it stated.",
    )
    exchange = OrgForeignKey(
        "self",
        null=True,
        related_name="+",
        db_index=False,
        help_text="For an answer that drew on sources: the episode with the person's words alone.",
    )
    needs = ArrayField(
        models.TextField(),
        default=list,
        db_default=[],
        help_text="What a reader must hold, as it has words from memories that not all may read.",
    )
    is_surely_overtaken = models.BooleanField(
        default=False, db_default=False, help_text="If not, the two may be on different matters."
    )
    sources = ArrayField(
        models.UUIDField(), default=list, help_text="Its `Source` rows' public ids, for showing."
    )
    line = models.UUIDField(null=True, help_text="The same for all versions of one memory.")
    correction_reason = EncryptedText(blank=True)
    content = EncryptedText()
    layer = models.TextField()
    domain = models.TextField()
    state = models.TextField(choices=State, default=State.ACTIVE)
    visibility = models.TextField(choices=Visibility, default=Visibility.PUBLIC)
    sensitivity = models.TextField(choices=Sensitivity, default=Sensitivity.NORMAL)
    is_pinned = models.BooleanField(default=False)
    importance = models.PositiveSmallIntegerField()
    confidence = models.FloatField()
    emotion = EncryptedText(blank=True)
    valence = models.FloatField(null=True)
    arousal = models.FloatField(null=True)
    significance = models.FloatField(null=True)
    salience = models.FloatField(null=True)
    is_archived = models.BooleanField(default=False, help_text="It then loses a near-tie.")
    speaker = EncryptedText(blank=True)
    conversation = models.TextField(blank=True)
    entities = EncryptedJSON(default=list)
    occurred_at = models.DateTimeField()
    recorded_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, help_text="When it stopped being active.")
    metadata = EncryptedJSON(default=dict)
    expires_at = ExpiryField("metadata", null=True)
    fingerprint = models.UUIDField(null=True, help_text="Equal for duplicate semantic memories.")
    terms = EncryptedBytes(null=True, help_text="See `memory.packing`. Null until reindexed.")
    # With this, the chain's digest would confirm a guess at the text.
    salt = EncryptedBytes(default=new_salt)
    foreign_id = models.TextField(
        blank=True, default="", db_default="", help_text="Its id in the file that it came in."
    )
    file_id = models.UUIDField(null=True, help_text="The `MediaFile` that it carries.")
    file_type = models.TextField(null=True)  # noqa: DJ001 - a null takes no room in the row.
    file_reader = models.TextField(choices=Reader, null=True)  # noqa: DJ001

    objects: ClassVar[GatedManager[Self]] = GatedManager()
    ungated = EncryptingManager["Memory"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "public_id"], name="memory_public_id"),
            models.CheckConstraint(
                condition=models.Q(importance__range=(1, 10), confidence__range=(0, 1)),
                name="memory_ranges",
            ),
        ]
        indexes = [
            models.Index(fields=["org", "space", "id"], name="memory_in_space"),
            models.Index(fields=["org", "space", "occurred_at"], name="memory_by_time"),
            models.Index(
                fields=["org", "space", "conversation", "occurred_at", "id"],
                condition=~models.Q(conversation=""),
                name="memory_turns",
            ),
            models.Index(
                fields=["org", "space"], condition=models.Q(is_pinned=True), name="memory_pinned"
            ),
            models.Index(fields=["org", "space"], condition=UNUSUAL, name="memory_unusual"),
            models.Index(fields=["org"], condition=models.Q(terms=None), name="memory_unindexed"),
            *(
                models.Index(
                    fields=["org", field],
                    condition=models.Q(**{f"{field}__isnull": False}),
                    name=f"memory_by_{field}",
                )
                for field in (
                    "fingerprint",
                    "subject",
                    "document",
                    "origin",
                    "replaces",
                    "line",
                    "overtaken_by",
                    "exchange",
                    "file_id",
                    "expires_at",
                )
            ),
            models.Index(
                fields=["org", "space", "id"],
                condition=models.Q(exchange__isnull=False),
                name="memory_answers",
            ),
            models.Index(
                fields=["org", "space", "occurred_at"],
                condition=models.Q(layer=EPISODIC, is_archived=False),
                name="memory_unarchived",
            ),
        ]

    def carry(self, file: MediaDraft) -> None:
        """Before it is written."""
        self.new_file, self.file_id = file, uuid4()
        self.file_type, self.file_reader = file.type, file.reader

    def share_file_of(self, other: "Memory") -> None:
        for name in self.NO_FILE:
            setattr(self, name, getattr(other, name))

    @property
    def digest(self) -> str:
        """What the trust chain holds in place of the memory."""
        signed = {
            "id": str(self.public_id),
            "space": str(self.space_id),
            "content": self.content,
            "layer": self.layer,
            "domain": self.domain,
            "speaker": self.speaker,
            "occurred_at": self.occurred_at.astimezone(UTC).isoformat(),
        }
        return salted_digest(bytes(self.salt), signed)

    @property
    def marks_digest(self) -> str:
        """The chain holds this too, anew at each change."""
        names = (*self.MARKS, "conversation", "entities")
        marks = [self.space.owner_id, self.space.scopes, *(getattr(self, name) for name in names)]
        if self.space.company_id:  # Only then, so that what chains already hold still matches.
            marks.append(self.space.company_id)
        # As jsonb gives a number back, which keeps its value but not its form.
        plain = json.loads(json.dumps(marks, default=str), parse_float=_number, parse_int=_number)
        return salted_digest(bytes(self.salt), plain)


def _number(text: str) -> dict[str, str]:
    return {"number": str((Decimal(text) + 0).normalize())}


class Source(TenantModel):
    """Says that one memory was drawn from another, and so goes when that one does.

    Only an agent's words have sources outside their own space.
    """

    pk = models.CompositePrimaryKey("org", "memory", "source")
    memory = OrgForeignKey(Memory, related_name="+", db_index=False)
    source = OrgForeignKey(Memory, related_name="+", db_index=False)
    is_needed = models.BooleanField(
        help_text="If not, the memory outlives it while it has another."
    )

    class Meta:
        indexes = [models.Index(fields=["org", "source"], name="source_of")]
