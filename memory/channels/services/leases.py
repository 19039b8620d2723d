"""One listener for each channel, whichever host it is on."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Now

from memory.channels.models import Channel
from orgs.access import Access, in_org

# By the database's clock, since hosts' own may differ.
LEASE = timedelta(seconds=20)
_IS_FREE = Q(listens=True) & (Q(leased_until=None) | Q(leased_until__lte=Now()))


@in_org
def unheard_channels(access: Access) -> list[UUID]:
    return list(Channel.objects.filter(_IS_FREE).values_list("id", flat=True))


@in_org
def claim(access: Access, channel_id: UUID, listener: UUID) -> Channel | None:
    channel = Channel.objects.filter(id=channel_id)
    is_ours = channel.filter(_IS_FREE).update(listener=listener, leased_until=Now() + LEASE)
    return channel.get() if is_ours else None


@in_org
def renew(access: Access, channel_id: UUID, listener: UUID) -> bool:
    held = Channel.objects.filter(id=channel_id, listener=listener)
    return bool(held.update(leased_until=Now() + LEASE))


@in_org
def release(access: Access, channel_id: UUID, listener: UUID) -> None:
    """Also when it has been told to stop, by the clearing of `listener`."""
    held = Channel.objects.filter(Q(listener=listener) | Q(listener=None), id=channel_id)
    held.update(listener=None, leased_until=None)
