"""Storing an event, once however often it comes, before its service is told that we have it."""

from collections.abc import Iterable

from django.conf import settings
from django.utils import timezone

from memory.channels.messages import Incoming, Moved
from memory.channels.models import Arrival, Channel, Chat, Sender
from memory.channels.sealing import sealed
from memory.channels.services.channels import note_problem
from memory.channels.services.outbox import CHAT_JOB
from orgs.access import Access, in_org
from orgs.models import Alias
from orgs.screening import Screen
from orgs.services.jobs import enqueue_now
from orgs.services.people import get_or_create_person
from soulkeep.lib.errors import OverQuota
from soulkeep.lib.prepared import insert
from soulkeep.lib.schemas import clipped

# Anyone can add a bot to a group, and each room gets a scope.
MOST_ROOMS = 1000


def receive(access: Access, channel: Channel, events: Iterable[Incoming | Moved]) -> None:
    """Each in a transaction of its own, since it holds the lock on its chat's job."""
    for event in events:
        try:
            if isinstance(event, Moved):
                _move(access, channel, event)
            else:
                _store(access, channel, event)
        except OverQuota as refusal:  # To be sent it again would not help.
            note_problem(access, channel.id, f"A message was dropped. {refusal.detail}")


@in_org
def _move(access: Access, channel: Channel, moved: Moved) -> None:
    rooms = Chat.objects.filter(channel=channel, sender=None)
    if not rooms.filter(address=moved.to).exists():
        rooms.filter(address=moved.chat).update(address=moved.to)


@in_org
def _store(access: Access, channel: Channel, event: Incoming) -> None:
    chat = Chat.objects.filter(channel=channel, address=event.chat).first()
    if chat is None and event.kind != Arrival.Kind.MESSAGE:
        return  # It is about a message that we never had.
    sender = _sender(access, channel, f"{channel.kind}:{event.sender}")
    chat = chat or _new_chat(access, channel, event, sender)
    if chat.sender_id not in {None, sender.id} or (event.is_room and not chat.is_room):
        return  # A direct conversation is with one person only.
    # It cannot be refused: the service has shown it to its sender as sent.
    screen = Screen.lenient(access.org)
    text = screen.value(clipped(event.content.text, settings.LIMITS.text_bytes // 2))
    is_addressed = event.content.is_addressed or not chat.is_room
    arrival = Arrival(
        org=access.org,
        chat=chat,
        sender=sender,
        kind=event.kind,
        event_id=event.event_id,
        position=event.position,
        message_id=event.message_id,
        thread=event.thread,
        sealed_content=sealed(event.content._replace(text=text, is_addressed=is_addressed)),
    )
    insert([arrival], ignore_conflicts=True)
    if event.kind == Arrival.Kind.MESSAGE:
        name = screen.value(clipped(event.room_name, 200)) or chat.name
        Chat.objects.filter(id=chat.id).update(heard_at=timezone.now(), name=name)
    enqueue_now(access, CHAT_JOB, chat.id)


def _sender(access: Access, channel: Channel, user_id: str) -> Sender:
    """Known by the service's id for them alone: a display name proves nothing."""
    known = Sender.objects.filter(channel=channel, alias__name=user_id)
    if sender := known.first():
        return sender
    get_or_create_person(access, user_id)
    alias = Alias.objects.get(name=user_id)
    insert([Sender(org=access.org, channel=channel, alias=alias)], ignore_conflicts=True)
    return known.get()


def _new_chat(access: Access, channel: Channel, event: Incoming, sender: Sender) -> Chat:
    chats = Chat.objects.filter(channel=channel)
    if event.is_room and chats.filter(sender=None).count() >= MOST_ROOMS:
        raise OverQuota(f"A channel can have {MOST_ROOMS:,} rooms.")
    only = None if event.is_room else sender
    new = Chat(org=access.org, channel=channel, address=event.chat, sender=only)
    insert([new], ignore_conflicts=True)
    return chats.get(address=event.chat)
