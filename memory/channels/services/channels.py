"""Keeping a channel whose service has accepted its credentials, and what its rooms may read."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from django.utils import timezone

from memory.agency.models import Task
from memory.channels.messages import Bot
from memory.channels.models import Arrival, Channel, Chat, RoomGrant
from memory.channels.schemas import RoomChange
from memory.channels.sealing import sealed
from memory.channels.selectors import (
    MANAGE,
    access_channel,
    access_room,
    own_scope_of,
    scopes_read_in,
)
from orgs.access import Access, in_org
from orgs.models import ApiKey, Grant
from orgs.schemas import NewScope, ScopeGrant
from orgs.scopes import ROOMS, SUBTREE, WHOLE_ORG, Level
from orgs.selectors.scopes import access_scope
from orgs.services.jobs import enqueue
from orgs.services.keys import journal_key, store_key
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.services.scopes import create_scope, give_grants
from soulkeep.lib.errors import Conflict, NotFound, Taken

LISTEN_JOB = "listen_to_channel"
MOST_CHANNELS = 50


@in_org
def add_channel(
    access: Access, channel: Channel, bot: Bot, outsider_scopes: Sequence[str]
) -> Channel:
    """The caller has found its soul through the same Access."""
    access.require_admin(MANAGE)
    lock_org(access)
    if Channel.objects.filter(kind=channel.kind, bot_id=bot.id).exists():
        raise Taken(f"{bot.name} is connected already, and a bot speaks for one soul.")
    if Channel.objects.count() >= MOST_CHANNELS:
        raise Conflict(f"An org can have {MOST_CHANNELS} channels; remove one first.")
    channel.bot_id, channel.bot_name, channel.workspace = bot
    channel.key, _ = store_key(
        access,
        # Every member is shown it, and a bot's name may give away a soul that they cannot see.
        name=f"{channel.get_kind_display()} channel {channel.id.hex[:4]}",
        purpose=ApiKey.Purpose.CHANNEL,
        acts_for_members=True,
        soul_ids=[channel.soul_id],
    )
    # What is read is decided by the member's own grants, the outsiders' or the room's.
    give_grants(access, [ScopeGrant(scope=WHOLE_ORG)], key=channel.key)
    _give_outsiders(access, channel, outsider_scopes)
    channel.save()
    if channel.listens:
        enqueue(access, LISTEN_JOB, channel.id)
    journal_key(access, channel.key)
    named = {"soul": str(channel.soul_id), "kind": channel.kind, "key": str(channel.key_id)}
    journal(access, "channel.added", {"channel": str(channel.id), **named})
    return access_channel(access, channel.id)


@in_org
def replace_credentials(access: Access, channel_id: UUID, credentials: Mapping[str, str]) -> None:
    channel = access_channel(access, channel_id)
    # Its listener has the old ones, and stops on finding that it has lost the lease.
    changed = {"sealed_credentials": sealed(credentials), "listener": None}
    Channel.objects.filter(id=channel.id).update(**changed)
    journal(access, "channel.changed", {"channel": str(channel.id), "credentials": True})


@in_org
def set_outsider_scopes(access: Access, channel_id: UUID, scopes: Sequence[str]) -> None:
    channel = access_channel(access, channel_id)
    lock_org(access)
    Grant.objects.filter(key=channel.key, for_outsiders=True).delete()
    _give_outsiders(access, channel, scopes)
    changed = {"channel": str(channel.id), "outsider_scopes": sorted(set(scopes))}
    journal(access, "channel.changed", changed)


def _give_outsiders(access: Access, channel: Channel, scopes: Sequence[str]) -> None:
    wanted = [ScopeGrant(scope=scope, level=Level.READ) for scope in scopes]
    try:
        give_grants(access, wanted, key=channel.key, for_outsiders=True)
    except NotFound as missing:
        raise NotFound.field("outsider_scopes", missing.errors[0].message) from None


@in_org
def note_problem(access: Access, channel_id: UUID, problem: str) -> None:
    """With none, it has just been seen to work."""
    Channel.objects.filter(id=channel_id).update(problem=problem, checked_at=timezone.now())


@in_org
def delete_channel(access: Access, channel_id: UUID) -> Channel:
    """What was remembered through it stays."""
    channel = access_channel(access, channel_id)
    Channel.objects.filter(id=channel_id).delete()
    end_unused_keys(access)
    journal(access, "channel.removed", {"channel": str(channel_id)})
    return channel


@in_org
def end_unused_keys(access: Access) -> None:
    """They are kept, since the read log names readers by them."""
    keys = ApiKey.objects.filter(purpose=ApiKey.Purpose.CHANNEL, revoked_at=None)
    keys.exclude(id__in=Channel.objects.values("key")).update(revoked_at=timezone.now())


@in_org
def change_room(access: Access, channel_id: UUID, room_id: UUID, change: RoomChange) -> Chat:
    room, scopes = access_room(access, channel_id, room_id), sorted(set(change.scopes))
    lock_org(access)
    RoomGrant.objects.filter(room=room).delete()
    RoomGrant.objects.bulk_create(
        RoomGrant(
            org=access.org,
            room=room,
            node=access_scope(access, scope, need=Level.READ),
            subtree=scope.endswith(SUBTREE),
        )
        for scope in scopes
    )
    begun_there = Arrival.objects.filter(chat=room).values("id")
    Task.objects.filter(reply_to__in=begun_there, finished_at=None).update(
        room=scopes_read_in(room)
    )
    named = {"channel": str(channel_id), "room": str(room.id)}
    journal(access, "channel.room_changed", {**named, "scopes": scopes})
    return access_room(access, channel_id, room_id)


@in_org
def ensure_own_scope(access: Access, room: Chat) -> str:
    """Its name says nothing of the room, since scopes are named in records that last."""
    if scope := own_scope_of(room):
        return scope
    node, _ = create_scope(access, NewScope(name=f"{ROOMS}:{room.conversation}"))
    room.scope = node
    Chat.objects.filter(id=room.id).update(scope=node)
    return node.name
