"""What passes between a service and us, in no service's own terms."""

from collections.abc import Sequence
from typing import NamedTuple

from memory.channels.models import Arrival


class Bot(NamedTuple):
    id: str
    name: str
    workspace: str = ""


class Content(NamedTuple):
    """The part of an event that is sealed."""

    # For a reaction, `up` or `down`; for a button, its value.
    text: str = ""
    # Whatever the service's adapter needs, to fetch each.
    files: Sequence[str] = ()
    # In a room, the soul speaks only when it is spoken to.
    is_addressed: bool = True
    # The message that it replies to.
    quoted_id: str = ""
    # Of a button's press, if the service wants to hear that it came.
    press_id: str = ""


class Incoming(NamedTuple):
    kind: Arrival.Kind
    event_id: str
    position: int
    chat: str
    sender: str
    message_id: str
    content: Content = Content()
    is_room: bool = False
    room_name: str = ""
    thread: str = ""


class Moved(NamedTuple):
    """A room has a new address."""

    chat: str
    to: str


class Button(NamedTuple):
    label: str
    value: str


class Outgoing(NamedTuple):
    # In Markdown.
    text: str
    buttons: Sequence[Button] = ()
