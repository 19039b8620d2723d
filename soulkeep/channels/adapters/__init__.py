"""One module for each service. Each needs its extra, and so is imported only when it is used."""

from importlib import import_module

from memory.channels.models import Channel
from soulkeep.channels.adapters.base import Adapter
from soulkeep.lib.extras import require_extra

_LIBRARIES = {
    Channel.Kind.SLACK: ("slack_sdk", "websockets"),
    Channel.Kind.TELEGRAM: ("telegram",),
    Channel.Kind.WHATSAPP: ("pywa",),
}


def adapter_class(kind: str) -> type[Adapter]:
    service = Channel.Kind(kind)
    require_extra(service.value, *_LIBRARIES[service])
    found: type[Adapter] = getattr(import_module(f"{__name__}.{service.value}"), service.label)
    return found


def adapter_of(channel: Channel) -> Adapter:
    return adapter_class(channel.kind)(channel)
