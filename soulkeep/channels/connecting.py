"""Connecting, checking and removing a channel. Each asks its service, so no transaction is open."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings

from memory.channels.messages import Bot
from memory.channels.models import Channel
from memory.channels.schemas import ChannelChange, NewChannel
from memory.channels.sealing import sealed, unsealed
from memory.channels.selectors import MANAGE, access_channel, webhook_url
from memory.channels.services import channels
from orgs.access import Access
from soulkeep.channels.adapters import adapter_class, adapter_of
from soulkeep.channels.adapters.base import BadCredentials, Refused, ServiceError
from soulkeep.lib import outbound
from soulkeep.lib.errors import BadGateway, Invalid, Refusal, Unavailable
from soulkeep.lib.schemas import clipped
from souls.selectors.souls import writable_soul


def has_public_address() -> bool:
    """One that a service could post to."""
    url = urlsplit(settings.CHOSEN_PUBLIC_URL)
    if url.scheme != "https" or url.hostname == "localhost":
        return False
    with suppress(ValueError):
        return ip_address(url.hostname or "").is_global
    return True


def connect_channel(access: Access, new: NewChannel) -> Channel:
    """Nothing is kept unless the service accepts it."""
    access.require_admin(MANAGE)
    soul, credentials = writable_soul(access, new.soul), _checked(new.kind, new.credentials)
    channel = Channel(
        org=access.org,
        kind=new.kind,
        soul=soul,
        api_url=_checked_url(new.api_url.strip()),
        sealed_credentials=sealed(credentials),
    )
    adapter = adapter_of(channel)
    channel.listens = adapter.should_listen(new.listen, is_public=has_public_address())
    added = channels.add_channel(access, channel, _identified(channel), new.outsider_scopes)
    try:
        with _as_refusal():  # Only now, or a bot that is connected already would lose its webhook.
            adapter.subscribe(webhook_url(added))
    except Refusal:
        channels.delete_channel(access, added.id)
        raise
    return added


def change_channel(access: Access, channel_id: UUID, change: ChannelChange) -> Channel:
    channel = access_channel(access, channel_id)
    if change.credentials:
        credentials = _checked(
            channel.kind, unsealed(channel.sealed_credentials) | change.credentials
        )
        channel.sealed_credentials = sealed(credentials)
        if _identified(channel).id != channel.bot_id:
            raise Invalid.field("credentials", "They are another bot's; connect it by itself.")
    if change.outsider_scopes is not None:
        channels.set_outsider_scopes(access, channel_id, change.outsider_scopes)
    if change.credentials:
        channels.replace_credentials(access, channel_id, credentials)
        return check_channel(access, channel_id)
    return access_channel(access, channel_id)


def check_channel(access: Access, channel_id: UUID) -> Channel:
    """It also tells the service our address again, which a move of the server changes."""
    channel, problem = access_channel(access, channel_id), ""
    try:
        adapter = adapter_of(channel)
        adapter.identify()
        adapter.subscribe(webhook_url(channel))
    except (ServiceError, Unavailable) as error:
        problem = str(error)
    channels.note_problem(access, channel_id, problem)
    return access_channel(access, channel_id)


def remove_channel(access: Access, channel_id: UUID) -> None:
    channel = channels.delete_channel(access, channel_id)
    with suppress(ServiceError, Unavailable):  # If it goes on posting, it is refused.
        adapter_of(channel).subscribe(None)


def _checked(kind: str, credentials: Mapping[str, str]) -> dict[str, str]:
    return adapter_class(kind).checked(credentials)


def _checked_url(url: str) -> str:
    if "?" in url or "#" in url:
        raise Invalid.field("api_url", "Must have no query.")
    try:
        if url:
            outbound.checked_address(url)
    except Invalid as refusal:
        raise Invalid.field("api_url", refusal.errors[0].message) from None
    return url


def _identified(channel: Channel) -> Bot:
    with _as_refusal():
        return Bot(*(clipped(str(part), 200) for part in adapter_of(channel).identify()))


@contextmanager
def _as_refusal() -> Iterator[None]:
    try:
        yield
    except (BadCredentials, Refused) as error:
        raise Invalid.field("credentials", str(error)) from None
    except ServiceError as error:
        raise BadGateway(str(error)) from None
