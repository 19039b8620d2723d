"""Who is calling, and which soul they mean."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Protocol, cast

from redis import RedisError

from orgs import tokens
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.api import authentication
from soulkeep.lib.crypto import sha256_hex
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
    # Tells a client from others that share its key, where the protocol has no session to do so.
    client: Label | None = None


class Choice(Protocol):
    """Where the soul that one client switched to is kept."""

    def get(self, access: Access) -> str | None: ...

    def set(self, access: Access, soul_id: str) -> None: ...


class LocalChoice:
    """On standard input, where the process has one client."""

    _soul_id: str | None = None

    def get(self, access: Access) -> str | None:
        return self._soul_id

    def set(self, access: Access, soul_id: str) -> None:
        self._soul_id = soul_id


@dataclass(frozen=True)
class SharedChoice:
    """Over HTTP, where the client's next request may reach another process."""

    client: str

    def get(self, access: Access) -> str | None:
        with suppress(RedisError):
            if found := redis_client().getex(self._name(access), ex=_CHOICE_KEPT):
                return cast(bytes, found).decode()
        return None

    def set(self, access: Access, soul_id: str) -> None:
        try:
            redis_client().set(self._name(access), soul_id, ex=_CHOICE_KEPT)
        except RedisError:
            raise Unavailable("The choice cannot be kept now; pass `soul` in each call.") from None

    def _name(self, access: Access) -> str:
        return f"soulkeep:mcp:{access.key and access.key.id}:{sha256_hex(self.client)}"


@dataclass(frozen=True)
class Caller:
    access: Access
    options: Options
    # None, if this client cannot be told from others.
    choice: Choice | None
    may_write: bool = True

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
        if self.choice and (chosen := self.choice.get(self.access)):
            with suppress(NotFound):  # It has been deleted, or put out of reach.
                return access_soul(self.access, chosen)
        with org_transaction(self.access.org.id):
            souls = list(working_souls(self.access)[:2])
        return souls[0] if len(souls) == 1 else None

    def switch_to(self, soul: Soul) -> None:
        if self.choice and not self.options.soul:
            self.choice.set(self.access, str(soul.id))
        elif soul != self.active_soul():
            raise Invalid(
                "This connection has no session, so a switch would move everyone who shares its "
                "key. Pass `soul` in each call, or add `?client=NAME` to the server's address."
            )


def admit(token: str, options: Options, choice: Choice | None) -> Caller:
    """For each request, so that revoking a key or a grant holds from the next one."""
    return Caller(authentication.admit(token), options, choice)


def admit_at(resource: str, token: str, options: Options, choice: Choice | None) -> Caller:
    """Over HTTP, where the token may be a key, or OAuth's for this resource."""
    if tokens.org_of(token, tokens.OAUTH["access"]) is None:
        return admit(token, options, choice)
    access, may_write = authentication.admit_connection(token, resource)
    return Caller(access, options, choice, may_write)
