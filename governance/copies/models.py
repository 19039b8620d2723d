from django.db import models

from memory.models import Memory
from orgs.encryption.fields import EncryptedText
from orgs.models import ApiKey, Entity, OrgForeignKey, Person, TenantModel
from souls.models import Mutation, Relationship, Soul


class Original(Entity):
    """How one thing in an imported file differed from our own export of it."""

    key_parents = ("soul", "memory", "mutation", "relationship")

    soul = OrgForeignKey(Soul, null=True, related_name="+", db_index=False)
    memory = OrgForeignKey(Memory, null=True, related_name="+", db_index=False)
    mutation = OrgForeignKey(Mutation, null=True, related_name="+", db_index=False)
    relationship = OrgForeignKey(Relationship, null=True, related_name="+", db_index=False)
    differences = EncryptedText(help_text="JSON; see `soulkeep.portability.formats.differences`.")

    class Meta:
        indexes = [
            models.Index(
                fields=["org", field],
                condition=models.Q(**{f"{field}__isnull": False}),
                name=f"original_of_{field}",
            )
            for field in ("soul", "memory", "mutation", "relationship")
        ]


class Transfer(Entity):
    """What a job needs for an import or an export, and the file that goes in or comes out."""

    class Kind(models.TextChoices):
        IMPORT_SOUL = "import_soul"
        IMPORT_MEMORIES = "import_memories"
        EXPORT_SOUL = "export_soul"
        EXPORT_ORG = "export_org"
        ARCHIVE_SOUL = "archive_soul"
        READ_DOCUMENT = "read_document"

    kind = models.TextField(choices=Kind)
    soul = OrgForeignKey(Soul, null=True, related_name="+")
    # Whose it is; with neither, the operator's. The job has the powers that they have by then.
    key = OrgForeignKey(ApiKey, null=True, related_name="+")
    login = OrgForeignKey(Person, null=True, related_name="+")
    sealed_request = models.BinaryField(null=True, help_text="Null once it has been carried out.")
    file_name = models.TextField(blank=True)
    erasures = models.PositiveIntegerField(default=0, help_text="Each outdates an export.")


class Chunk(TenantModel):
    """Of a transfer's file. In the database, which is all that web and workers share."""

    pk = models.CompositePrimaryKey("org", "transfer", "number")
    transfer = OrgForeignKey(Transfer, related_name="chunks", db_index=False)
    number = models.PositiveIntegerField()
    sealed = models.BinaryField()


class Archive(Entity):
    """A copy of a soul in a store. It outlives the soul."""

    class Tier(models.TextChoices):
        FOLDER = "folder"
        S3 = "s3"
        IPFS = "ipfs"
        ARWEAVE = "arweave"
        BLOCKCHAIN = "blockchain"

    soul_id = models.UUIDField()
    soul_name = models.TextField()
    did = models.TextField()
    chain_length = models.BigIntegerField(help_text="A schedule skips a soul that has not changed.")
    tier = models.TextField(choices=Tier)
    reference = models.TextField()
    digest = models.TextField(help_text="SHA-256 of what the store holds.")
    size = models.BigIntegerField()
    is_in_parts = models.BooleanField(default=False, help_text="If not, it is a `.soul` file.")
    wrapped_keys = models.BinaryField(null=True, help_text="See `governance.copies.archive_keys`.")
    sealed_key = models.BinaryField(null=True, help_text="Of one that is not in parts.")
    checkpoint_id = models.UUIDField(null=True, help_text="The anchored one that has its digest.")
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["org", "soul_id", "created_at"], name="archive_of_soul")]

    @property
    def is_encrypted(self) -> bool:
        return self.is_in_parts or self.tier != self.Tier.FOLDER
