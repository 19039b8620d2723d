from django.contrib.postgres.fields import ArrayField
from django.db import models

from orgs.encryption.fields import EncryptedBytes, EncryptedText
from orgs.models import ApiKey, Entity, OrgForeignKey, Person
from souls.models import Soul


class ToolServer(Entity):
    """An MCP server: at an address, or one of the operator's commands."""

    name = models.TextField()
    url = models.TextField(blank=True)
    command = models.TextField(blank=True, help_text="Its name in SOULKEEP_TOOL_COMMANDS.")
    sealed_headers = models.BinaryField(null=True)
    checked_at = models.DateTimeField()
    error = models.TextField(blank=True, help_text="Of the latest check, in our words.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_tool_server")]


class Tool(Entity):
    server = OrgForeignKey(ToolServer, related_name="tools")
    name = models.TextField()
    seen = models.JSONField(help_text="Its definition as an admin saw it. Models get only this.")
    offered = models.JSONField(null=True, help_text="As the server now has it; null if it is gone.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["org", "server", "name"], name="one_tool")]

    @property
    def status(self) -> str:
        return "active" if self.offered == self.seen else "suspended" if self.offered else "gone"

    @property
    def is_read_only(self) -> bool:
        """By the server's own word, as an admin saw it."""
        return bool(self.seen["annotations"].get("read_only_hint"))


class ToolGrant(Entity):
    class Mode(models.TextChoices):
        ASK = "ask", "Ask first"
        ALLOWED = "allowed", "Allowed"

    soul = OrgForeignKey(Soul, related_name="+")
    tool = OrgForeignKey(Tool, related_name="grants")
    mode = models.TextField(choices=Mode)
    for_outsiders = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "soul", "tool"], name="one_tool_grant")
        ]


class Task(Entity):
    """Work that a soul does for someone, in steps. One with a `cron` only starts others."""

    class Status(models.TextChoices):
        SCHEDULED = "scheduled"
        QUEUED = "queued"
        RUNNING = "running"
        WAITING = "waiting"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    key_parents = ("soul", "person")

    soul = OrgForeignKey(Soul, related_name="+")
    # Who asked; and by which key, or with none by their login. Access is built anew for each step.
    person = OrgForeignKey(Person, null=True, related_name="+")
    key = OrgForeignKey(ApiKey, null=True, related_name="+")
    room = ArrayField(models.TextField(), null=True, help_text="The scopes that may be read there.")
    reply_to = models.UUIDField(null=True, help_text="Where a channel reports on it.")
    conversation = models.TextField(blank=True)

    goal = EncryptedText()
    sealed_messages = EncryptedBytes(null=True, help_text="Of the chat that it came from.")
    result = EncryptedText(blank=True)
    error = models.TextField(blank=True, help_text="In our words.")
    status = models.TextField(choices=Status, default=Status.QUEUED)
    cron = models.TextField(blank=True)
    due_at = models.DateTimeField(null=True)
    schedule_id = models.UUIDField(null=True, help_text="The task that started this one.")
    finished_at = models.DateTimeField(null=True)

    max_steps = models.PositiveSmallIntegerField()
    max_tokens = models.PositiveIntegerField()
    max_seconds = models.PositiveIntegerField()
    tokens = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0, help_text="Of work, not of waiting.")

    has_read_private = models.BooleanField(default=False)
    memory_ids = ArrayField(models.UUIDField(), default=list, help_text="It is erased with any.")
    receipt_id = models.UUIDField(null=True, help_text="Of its latest call to the model.")

    class Meta:
        indexes = [
            models.Index(
                fields=["org", "due_at"], condition=~models.Q(due_at=None), name="task_due"
            )
        ]


class Step(Entity):
    """Written before it is taken. Its content goes when its task ends."""

    class Kind(models.TextChoices):
        MODEL = "model"
        TOOL = "tool"

    class Status(models.TextChoices):
        WAITING = "waiting"
        READY = "ready"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        DENIED = "denied"
        # It was cut short, and may have taken effect.
        UNKNOWN = "unknown"

    key_parents = ("task",)

    task = OrgForeignKey(Task, related_name="steps")
    number = models.PositiveIntegerField()
    kind = models.TextField(choices=Kind)
    status = models.TextField(choices=Status)
    tool = OrgForeignKey(Tool, null=True, when_deleted="clear", related_name="+")
    tool_name = models.TextField(blank=True)
    asks_because = models.TextField(blank=True, help_text="Why it needs an approval.")
    sealed = EncryptedBytes(null=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["org", "task", "number"], name="one_step")]


class WorldCheck(Entity):
    """Where a soul looks each day for news of its shared interests."""

    soul = OrgForeignKey(Soul, related_name="+")
    scope = models.TextField(help_text="Whose interests, and where what is approved is shared.")
    feeds = ArrayField(models.TextField(), default=list)
    tool = OrgForeignKey(Tool, null=True, when_deleted="clear", related_name="+")
    checked_at = models.DateTimeField(null=True)
    offered = models.PositiveIntegerField(default=0, help_text="By the latest check.")
    errors = ArrayField(models.TextField(), default=list, help_text="In our words.")
    seen = ArrayField(models.TextField(), default=list, help_text="Digests of offered addresses.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "soul"], name="one_world_check")]


class GitHubHook(Entity):
    soul = OrgForeignKey(Soul, related_name="+")
    scope = models.TextField()
    sealed_secret = models.BinaryField(null=True)
    heard_at = models.DateTimeField(null=True)


class GitHubItem(Entity):
    """How far an issue or a pull request has been followed, since events come in any order."""

    hook = OrgForeignKey(GitHubHook, related_name="+", db_index=False)
    external_id = models.TextField(help_text="Its document's.")
    updated_at = models.DateTimeField()
    is_gone = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "hook", "external_id"], name="one_github_item")
        ]
