"""Who is calling, and which soul they mean."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Protocol, cast

from redis import RedisError

from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.api import authentication
from soulkeep.lib.errors import Forbidden, Invalid, NotFound, Unavailable
from soulkeep.lib.redis import redis_client
from soulkeep.lib.schemas import Input, Label
from souls.models import Soul
from souls.selectors.souls import access_soul, working_souls

_CHOICE_KEPT = timedelta(days=30)


class Options(Input):
    """What the address, or the command line, settles for every call."""

    soul: Label | None = None
    tools: Literal["all", "everyday"] = "all"


class Choices(Protocol):
    """Where the soul that each key switched to is kept."""

    def get(self, key: str, /) -> str | None: ...

    def __setitem__(self, key: str, soul_id: str, /) -> None: ...


class SharedChoices:
    """Over HTTP there is no session, and the next request may reach another process."""

    def get(self, key: str, /) -> str | None:
        with suppress(RedisError):
            if found := redis_client().getex(f"soulkeep:mcp:{key}", ex=_CHOICE_KEPT):
                return cast(bytes, found).decode()
        return None

    def __setitem__(self, key: str, soul_id: str, /) -> None:
        try:
            redis_client().set(f"soulkeep:mcp:{key}", soul_id, ex=_CHOICE_KEPT)
        except RedisError:
            raise Unavailable("The choice cannot be kept now; pass `soul` in each call.") from None


@dataclass(frozen=True)
class Caller:
    access: Access
    options: Options
    choices: Choices

    def soul(self, named: str | None = None) -> Soul:
        soul = access_soul(self.access, named) if named else self.active_soul()
        if soul is None:
            raise Invalid("No soul is active. Pass `soul`, or call soul_switch; see soul_list.")
        if named and self.options.soul and soul != self.active_soul():
            raise Forbidden("This connection is fixed to another soul.")
        return soul

    def active_soul(self) -> Soul | None:
        """The one that is fixed, or was switched to, or is the only one."""
        if self.options.soul:
            return access_soul(self.access, self.options.soul)
        if chosen := self.choices.get(self._key):
            with suppress(NotFound):  # It has been deleted, or put out of reach.
                return access_soul(self.access, chosen)
        with org_transaction(self.access.org.id):
            souls = list(working_souls(self.access)[:2])
        return souls[0] if len(souls) == 1 else None

    def switch_to(self, soul: Soul) -> None:
        if not self.options.soul:
            self.choices[self._key] = str(soul.id)

    @property
    def _key(self) -> str:
        return str(self.access.key and self.access.key.id)


def admit(token: str, options: Options, choices: Choices) -> Caller:
    """For each request, so that revoking a key or a grant holds from the next one."""
    return Caller(authentication.admit(token), options, choices)
