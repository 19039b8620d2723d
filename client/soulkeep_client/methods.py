"""What the sync and async classes have in common."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import TypeVar

from soulkeep_client.results import SoulInfo

Method = TypeVar("Method", bound=Callable[..., object])


class Handle:
    def __init__(self, info: SoulInfo) -> None:
        self.id, self.did, self.name = info.id, info.did, info.name
        self.info = info

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, id={self.id!r})"


def described_as(call: Callable[..., object], method: Method) -> Method:
    """So that `help()` shows the operation's own words and arguments."""
    arguments = [p for p in signature(call).parameters.values() if p.name != "soul_id"]
    own = Parameter("self", Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = Signature([own, *arguments])
    method.__name__, method.__doc__ = call.__name__, call.__doc__
    return method
