from dataclasses import replace
from uuid import UUID

from django.conf import settings
from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from memory.channels.models import Channel, Chat, RoomGrant, Sender
from memory.channels.schemas import ChannelOut, RoomOut
from orgs.access import Access, Reach, in_org
from orgs.models import Grant, Person
from orgs.scopes import Grants, Level, is_of_a_room
from orgs.selectors.access import access_of_key
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import NotFound

MANAGE = "manage channels"


def visible_channels(access: Access) -> QuerySet[Channel]:
    access.require_admin(MANAGE)
    for_outsiders = Grant.objects.filter(for_outsiders=True).select_related("node")
    channels = Channel.objects.select_related("soul", "key").order_by("created_at", "id")
    return channels.prefetch_related(Prefetch("key__grants", for_outsiders))


@in_org
def access_channel(access: Access, channel_id: UUID) -> Channel:
    channel = visible_channels(access).filter(id=channel_id).first()
    if channel is None:
        raise NotFound("No such channel.")
    return channel


def webhook_url(channel: Channel) -> str | None:
    return (
        None if channel.listens else f"{settings.PUBLIC_URL}/channels/{channel.org_id}/{channel.id}"
    )


def described(channel: Channel) -> ChannelOut:
    """For one of `visible_channels`."""
    return ChannelOut.of(
        channel,
        soul_name=channel.soul.name,
        api_url=channel.api_url or None,
        webhook_url=webhook_url(channel),
        outsider_scopes=sorted(grant.scope for grant in channel.key.grants.all()),
        problem=channel.problem or None,
    )


def rooms_of(access: Access, channel_id: UUID) -> QuerySet[Chat]:
    rooms = Chat.objects.filter(channel=access_channel(access, channel_id), sender=None)
    grants = Prefetch("grants", RoomGrant.objects.select_related("node"))
    return rooms.select_related("scope").prefetch_related(grants).order_by("created_at", "id")


@in_org
def access_room(access: Access, channel_id: UUID, room_id: UUID) -> Chat:
    room = rooms_of(access, channel_id).filter(id=room_id).first()
    if room is None:
        raise NotFound("No such room.")
    return room


def described_room(room: Chat) -> RoomOut:
    scopes = sorted(grant.scope for grant in room.grants.all())
    return RoomOut.of(room, scopes=scopes, own_scope=own_scope_of(room))


def own_scope_of(room: Chat) -> str | None:
    """One that an admin has moved elsewhere in the tree is no longer the room's."""
    return room.scope.name if room.scope and is_of_a_room(room.scope.name) else None


def scopes_read_in(room: Chat) -> list[str]:
    given = [grant.scope for grant in room.grants.select_related("node")]
    return sorted({*given, *filter(None, [own_scope_of(room)])})


def access_of_channel(channel: Channel, *room_scopes: str) -> Access:
    """Its key's, which reaches no room's memory but those named."""
    access = access_of_key(channel.key)
    [held] = access.reach.holders
    reach = Reach((Grants({**held.levels, **dict.fromkeys(room_scopes, Level.WRITE)}),))
    return replace(access, reach=reach, shared=reach)


def direct_chats_of(person: Person | UUID) -> QuerySet[Chat]:
    """The one in which they last wrote comes first."""
    return Chat.objects.filter(sender__alias__person=person).order_by("-heard_at")


def senders_of(person: Person | None) -> QuerySet[Sender]:
    found = Sender.objects.filter(alias__person=person)
    return found.select_related("channel__soul", "alias").order_by("created_at", "id")


@in_org
def access_link(access: Access, token: str) -> Sender:
    waiting = Sender.objects.filter(link_hash=sha256_hex(token), link_expires_at__gt=timezone.now())
    sender = waiting.select_related("channel__soul", "alias__person").first()
    if sender is None:
        raise NotFound("That link has been used, or has run out. Ask for another in the chat.")
    return sender
