from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from memory.inner_life.models import FollowUp
from orgs.encryption.fields import EncryptedBytes
from orgs.models import Alias, ApiKey, Entity, OrgForeignKey, Person, Scope
from orgs.scopes import SUBTREE
from souls.models import Soul

NO_CREDENTIALS = "It was imported without its credentials; give it them again."


class ChannelKind(models.TextChoices):
    SLACK = "slack", "Slack"
    TELEGRAM = "telegram", "Telegram"
    WHATSAPP = "whatsapp", "WhatsApp"


class Channel(Entity):
    """A soul's bot in one chat service."""

    Kind = ChannelKind

    kind = models.TextField(choices=Kind)
    soul = OrgForeignKey(Soul, related_name="+")
    key = OrgForeignKey(ApiKey, related_name="+", help_text="It acts through this.")
    sealed_credentials = models.BinaryField()
    api_url = models.TextField(blank=True)
    bot_id = models.TextField()
    bot_name = models.TextField()
    workspace = models.TextField(blank=True)
    listens = models.BooleanField(help_text="It fetches its events, and takes no webhook.")
    listener = models.UUIDField(null=True, help_text="Who holds the lease on listening.")
    leased_until = models.DateTimeField(null=True)
    problem = models.TextField(blank=True, help_text="The latest, in our own words.")
    checked_at = models.DateTimeField(default=timezone.now)
    reviews_seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "kind", "bot_id"], name="one_bot")]


class Sender(Entity):
    """An account in a service. It hangs from its name, and so follows a merge or an unlinking."""

    key_parents = ("alias",)

    channel = OrgForeignKey(Channel, related_name="+", db_index=False)
    alias = OrgForeignKey(Alias, related_name="+")
    looked_up_at = models.DateTimeField(null=True, help_text="For a verified address.")
    link_hash = models.TextField(blank=True)
    link_expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "channel", "alias"], name="one_sender")
        ]
        indexes = [models.Index(fields=["org", "link_hash"], name="sender_link")]

    @property
    def user_id(self) -> str:
        return self.alias.name

    @property
    def person(self) -> Person:
        return self.alias.person


class Chat(Entity):
    """A direct conversation with one sender; or, with none, a room."""

    channel = OrgForeignKey(Channel, related_name="+", db_index=False)
    address = models.TextField(help_text="The service's id for it.")
    sender = OrgForeignKey(Sender, null=True, related_name="+")
    name = models.TextField(blank=True)
    scope = OrgForeignKey(
        Scope, when_deleted="clear", null=True, related_name="+", help_text="A room's own."
    )
    heard_at = models.DateTimeField(default=timezone.now)
    paced_until = models.DateTimeField(
        default=timezone.now, help_text="When all that was sent would have gone, at an even pace."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "channel", "address"], name="one_chat")
        ]

    @property
    def is_room(self) -> bool:
        return self.sender_id is None

    @property
    def conversation(self) -> str:
        """Its name in memory."""
        return f"{self.channel.kind}-{self.id.hex[:12]}"


class RoomGrant(Entity):
    """A scope that an admin lets a room read."""

    room = OrgForeignKey(Chat, related_name="grants")
    node = OrgForeignKey(Scope, related_name="+")
    subtree = models.BooleanField()

    @property
    def scope(self) -> str:
        return self.node.name + SUBTREE * self.subtree


class Arrival(Entity):
    """The inbox. Its words go once it has been dealt with; the rest says what became of them."""

    class Kind(models.TextChoices):
        MESSAGE = "message"
        EDIT = "edit"
        DELETION = "deletion"
        REACTION = "reaction"
        BUTTON = "button"

    key_parents = ("sender",)

    chat = OrgForeignKey(Chat, related_name="+", db_index=False)
    sender = OrgForeignKey(Sender, related_name="+")
    event_id = models.TextField(help_text="The same each time that it is delivered.")
    position = models.BigIntegerField(help_text="Its place in the service's own order.")
    kind = models.TextField(choices=Kind)
    message_id = models.TextField(help_text="Its own, or that of the message that it is about.")
    thread = models.TextField(blank=True)
    sealed_content = EncryptedBytes(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    done_at = models.DateTimeField(null=True)
    words_id = models.UUIDField(null=True, help_text="The memory of its words, as now corrected.")
    memory_ids = ArrayField(models.UUIDField(), default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["org", "chat", "event_id"], name="one_arrival")
        ]
        indexes = [
            models.Index(fields=["org", "chat", "message_id"], name="arrival_by_message"),
            models.Index(
                fields=["org", "chat", "position"],
                condition=models.Q(done_at=None),
                name="arrival_waiting",
            ),
        ]


class Reply(Entity):
    """The outbox. Its words go once it has been sent."""

    class Kind(models.TextChoices):
        ANSWER = "answer"
        APPROVAL = "approval"
        # These are worded only as they are sent, and wait for a good time.
        FOLLOW_UP = "follow_up"
        REVIEWS = "reviews"

    NOTICES = (Kind.FOLLOW_UP, Kind.REVIEWS)

    key_parents = ("sender",)

    chat = OrgForeignKey(Chat, related_name="+", db_index=False)
    sender = OrgForeignKey(Sender, related_name="+", help_text="Whom it is for.")
    kind = models.TextField(choices=Kind, default=Kind.ANSWER)
    topic = models.TextField(null=True, help_text="There is one reply on each.")  # noqa: DJ001
    thread = models.TextField(blank=True)
    sealed_content = EncryptedBytes(null=True)
    memory_ids = ArrayField(models.UUIDField(), default=list, help_text="Those that it may quote.")
    call_id = models.UUIDField(null=True, help_text="The receipt that a reaction rates.")
    follow_up = OrgForeignKey(FollowUp, null=True, related_name="+")
    message_ids = ArrayField(models.TextField(), default=list, help_text="Of the parts sent.")
    due_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    done_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "chat", "topic"], name="one_reply")]
        indexes = [
            models.Index(
                fields=["org", "chat", "created_at"],
                condition=models.Q(done_at=None),
                name="reply_waiting",
            )
        ]
