from django.contrib.postgres.fields import ArrayField
from django.db import models

from memory.models import Document
from orgs.encryption.fields import EncryptedText
from orgs.models import Entity, OrgForeignKey, Person, TenantModel
from souls.models import Soul


class Checkpoint(Entity):
    """Where the journal and each chain ended, signed. It is worth most kept somewhere else."""

    statement = models.TextField(help_text="Canonical JSON, exactly as it was signed.")
    public_key = models.TextField()
    signature = models.TextField()
    anchor = models.JSONField(null=True, help_text="As `governance.schemas.Anchor`.")


class SavedQuestion(Entity):
    """One that a rehearsal of any change to the soul asks by default."""

    key_parents = ("soul",)

    soul = OrgForeignKey(Soul, related_name="+")
    position = models.PositiveSmallIntegerField()
    text = EncryptedText()


class KnowledgeSource(Entity):
    """Where some of a soul's documents come from. They are those whose ids have its `prefix`."""

    class Kind(models.TextChoices):
        FOLDER = "folder"
        S3 = "s3"
        WEBSITE = "website"

    ID_MARK = "source:"

    soul = OrgForeignKey(Soul, related_name="+")
    name = models.TextField()
    kind = models.TextField(choices=Kind)
    scope = models.TextField()
    address = models.TextField(blank=True)
    endpoint = models.TextField(blank=True)
    region = models.TextField(blank=True)
    sealed_credentials = models.BinaryField(null=True)
    base_url = models.TextField(blank=True)
    pictures = models.BooleanField(default=False)
    every_hours = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    is_requested = models.BooleanField(default=False, help_text="Its job is to list it afresh.")
    may_empty = models.BooleanField(default=False, help_text="For the sync that is requested.")
    robots = models.TextField(blank=True, help_text="The site's robots.txt, as last listed.")
    sync_id = models.UUIDField(null=True, help_text="The only sync that may write, if any.")
    counts = models.JSONField(default=dict, help_text="Of that sync, or else of the last.")
    synced_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why the last sync stopped as a whole.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul", "name"], name="source_name")]

    @property
    def prefix(self) -> str:
        return f"{self.ID_MARK}{self.name}/"


class SourceFile(Entity):
    """What a sync knows of one file or page. It goes with its document, as its path may tell."""

    class State(models.TextChoices):
        DUE = "due"
        DONE = "done"
        FAILED = "failed"
        GONE = "gone"

    source = OrgForeignKey(KnowledgeSource, related_name="files", db_index=False)
    document = OrgForeignKey(Document, null=True, related_name="+")
    path = models.TextField()
    state = models.TextField(choices=State)
    stamp = models.TextField(blank=True, help_text="What its listing says, which changes with it.")
    digest = models.TextField(blank=True, help_text="Of the bytes last taken.")
    validators = models.JSONField(default=dict, help_text="Headers that ask if it has changed.")
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "source", "path"], name="source_path")
        ]
        indexes = [models.Index(fields=["org", "source", "state"], name="source_file_state")]


class Peer(Entity):
    """Another server that has the same soul. With a `url` it is our host, and else our follower."""

    soul = OrgForeignKey(Soul, related_name="+")
    name = models.TextField()
    url = models.TextField(blank=True)
    scopes = ArrayField(models.TextField())
    sends = models.BooleanField()
    receives = models.BooleanField()
    people = models.BooleanField(help_text="People may agree to their own memory travelling.")
    had_soul = models.BooleanField(
        default=False, help_text="The follower did, before this pairing."
    )
    sealed_keys = models.BinaryField(null=True)
    public_key = models.TextField(blank=True, help_text="The other side's.")
    expires_at = models.DateTimeField(null=True, help_text="Of the phrase, until it is used.")
    paired_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    # As in `governance.peers.messages`.
    number = models.BigIntegerField(default=0)
    answered = models.BigIntegerField(default=0)
    epoch = models.BigIntegerField(default=0)
    read_to = models.BigIntegerField(default=0, help_text="The first entry of the chain not read.")
    version_offered = models.PositiveIntegerField(default=0)
    version_agreed = models.PositiveIntegerField(default=0)
    traits = models.JSONField(default=dict, help_text="Keyed digests of the soul's, on the peer.")
    sent = models.BigIntegerField(default=0)
    received = models.BigIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["org", "soul", "name"], condition=models.Q(ended_at=None), name="peer_name"
            )
        ]


class Carried(TenantModel):
    """How one memory stands with one peer. It outlives the memory, so that this cannot return."""

    class Fate(models.TextChoices):
        ERASED = "erased"
        RECALLED = "recalled", "Gone from here, but its original may stay"
        WITHDRAWN = "withdrawn", "Still here, but its person has taken it back from the peer"

    pk = models.CompositePrimaryKey("org", "peer", "public_id")
    peer = OrgForeignKey(Peer, related_name="carried", db_index=False)
    public_id = models.UUIDField()
    fate = models.TextField(choices=Fate, blank=True)
    is_known = models.BooleanField(default=False, help_text="The peer may have it.")
    is_copy = models.BooleanField(default=False, help_text="It came here from some peer.")
    is_cut = models.BooleanField(default=False, help_text="It has been redacted.")
    is_due = models.BooleanField(default=False)
    written_in = models.BigIntegerField(null=True, help_text="The entry that signs its words.")
    changed_in = models.BigIntegerField(null=True, help_text="The last entry that names it.")
    agreed = models.JSONField(default=dict, help_text="Salted digests of its marks on the peer.")
    offered = models.JSONField(default=dict, help_text="Likewise, until the peer takes them.")
    sources = ArrayField(models.UUIDField(), default=list, help_text="As the peer was told them.")
    offered_in = models.BigIntegerField(null=True, help_text="A batch not yet answered for.")
    obstacle = models.TextField(blank=True)
    retry_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True, help_text="Only if the peer had to be told.")
    confirmed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["org", "peer", field], condition=only, name=f"carried_{name}")
            for name, field, only in [
                ("due", "changed_in", models.Q(is_due=True)),
                ("offered", "offered_in", models.Q(offered_in__isnull=False)),
                ("erased", "erased_at", models.Q(erased_at__isnull=False)),
            ]
        ]

    @property
    def is_owed(self) -> bool:
        """The peer has yet to confirm its erasure, or its redaction."""
        return self.erased_at is not None and self.confirmed_at is None


class Consent(Entity):
    """A person's answer to whether what a soul holds about them may travel to a peer."""

    peer = OrgForeignKey(Peer, related_name="consents", db_index=False)
    person = OrgForeignKey(Person, related_name="+")
    is_given = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "peer", "person"], name="one_consent")
        ]
