"""What each service must do: turn an event into a message, send a reply, and give its limits."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple, Protocol

from memory.channels.messages import Bot, Button, Incoming, Moved
from memory.channels.models import NO_CREDENTIALS, Channel, Chat
from memory.channels.sealing import unsealed
from soulkeep.channels.markup import Dialect
from soulkeep.lib.errors import Invalid, Unavailable
from soulkeep.lib.schemas import Input

Json = dict[str, Any]
Event = Incoming | Moved

# A listener asks whether it should go on at least this often.
WAIT_SECONDS = 8
_THUMBS = {
    **dict.fromkeys("👍❤🔥🎉👏🙏💯👌✅", "up"),
    **dict.fromkeys(["+1", "thumbsup", "heart", "tada", "clap", "pray", "100"], "up"),
    **dict.fromkeys(["fire", "ok_hand", "white_check_mark"], "up"),
    **dict.fromkeys([*"👎💩❌", "-1", "thumbsdown", "hankey", "x"], "down"),
}


class ServiceError(Exception):
    """It may pass. Its message is in our words, and holds nothing that was sent."""


class Refused(ServiceError):
    """To ask again would not help."""


class BadCredentials(ServiceError):
    """What waits is kept, until an admin has put in new ones."""


class SlowDown(ServiceError):
    def __init__(self, seconds: float) -> None:
        super().__init__("The service asked for a wait.")
        self.wait = timedelta(seconds=min(max(seconds, 1), 3600))


class Pace(NamedTuple):
    """Of messages to one chat."""

    seconds: float
    burst: int


class Limits(NamedTuple):
    length: int
    length_with_buttons: int
    direct: Pace
    room: Pace
    # How long after someone's last message the bot may write to them.
    window: timedelta | None = None


class Listener(Protocol):
    def goes_on(self) -> bool: ...

    def deliver(self, events: Sequence[Event]) -> None:
        """They are then stored, and may be acknowledged. Give none to say that all is well."""


class Adapter(ABC):
    address: ClassVar[str]
    credentials_shape: ClassVar[type[Input]]
    dialect: ClassVar[Dialect]
    limits: ClassVar[Limits]
    # What a command starts with, where the service leaves it to us.
    command_mark: ClassVar[str] = "/"
    has_directory: ClassVar[bool] = False

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.credentials: dict[str, str] = unsealed(channel.sealed_credentials)
        if not self.credentials:
            raise Unavailable(NO_CREDENTIALS)
        self.url = (channel.api_url or self.address).rstrip("/")

    @classmethod
    def checked(cls, given: Mapping[str, str]) -> dict[str, str]:
        """Credentials as they are to be stored."""
        try:
            return cls.credentials_shape.parse(dict(given)).model_dump(exclude_none=True)
        except Invalid as fault:
            field, message = fault.errors[0]
            raise Invalid.field(f"credentials.{field}".rstrip("."), message) from None

    @abstractmethod
    def should_listen(self, asked: bool | None, *, is_public: bool) -> bool: ...

    @abstractmethod
    def identify(self) -> Bot:
        """Ask the service whose credentials these are."""

    def subscribe(self, webhook_url: str | None) -> None:  # noqa: B027 - most are told by hand.
        """Have events sent there; or, with None, kept for us to fetch."""

    @abstractmethod
    def is_signed(self, headers: Mapping[str, str], body: bytes) -> bool: ...

    def challenge_in_query(self, query: Mapping[str, str]) -> str | None:
        """What to answer, if the service is trying the webhook's address with a GET."""
        return None

    def challenge_in(self, payload: Json) -> str | None:
        """The same, for a signed POST."""
        return None

    @abstractmethod
    def events_in(self, payload: Json) -> Iterator[Event]:
        """What is of no concern to us, or of no form that we know, is passed over."""

    def listen(self, listener: Listener) -> None:
        """Fetch events, for as long as the listener goes on or the connection lasts."""
        raise Refused("This service has only webhooks.")

    @abstractmethod
    def send(self, chat: Chat, thread: str, text: str, buttons: Sequence[Button]) -> str:
        """One message, already in the service's markup. Gives its id."""

    def acknowledge(self, press_id: str) -> None:  # noqa: B027 - most need no answer.
        """Say that a button's press has come."""

    @abstractmethod
    def download(self, file: str) -> bytes: ...

    def verified_email(self, sender: str) -> str | None:
        return None

    def room_name(self, address: str) -> str:
        """Where events do not give it."""
        return ""


def thumb_of(reaction: str) -> str | None:
    """By its name or its emoji, in any skin tone."""
    return _THUMBS.get(reaction.partition("::")[0] if reaction.isascii() else reaction[0])
