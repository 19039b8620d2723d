"""Access: who is asking and how far they reach. Built once from a credential, then narrowed."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from uuid import UUID

from django.db.models import Q

from orgs.models import ApiKey, Org, Person, Role
from orgs.models.people import ADMIN_ROLES
from orgs.scopes import (
    EVERY_GRANT,
    ROOMS,
    SUBTREE,
    WHOLE_ORG,
    Grants,
    Level,
    covering,
    is_of_a_room,
)
from orgs.screening import Screen
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Forbidden
from soulkeep.lib.schemas import Input

OPERATOR = "operator"


@dataclass(frozen=True)
class Reach:
    """What several holders' grants all allow, such as a key's and those of the member it serves."""

    holders: tuple[Grants, ...]

    def __post_init__(self) -> None:
        if not self.holders:
            raise ValueError("With no holder to refuse it, everything would be allowed.")

    def __and__(self, other: "Reach") -> "Reach":
        return Reach((*self.holders, *other.holders))

    def reads(self, scope: str) -> bool:
        return all(grants.reads(scope) for grants in self.holders)

    def reads_one_of(self, scopes: Collection[str]) -> bool:
        """`readable`, for a row that is in hand."""
        return all(any(map(grants.reads, scopes)) for grants in self.holders)

    def covers(self, scope: str, need: Level) -> bool:
        return all(grants.covers(scope, need) for grants in self.holders)

    def level_over(self, scope: str) -> Level | None:
        held = (level for level in reversed(Level) if self.covers(scope, level))
        return next(held, Level.READ if self.reads(scope) else None)

    def readable(self) -> Q:
        """`reads`, as a filter on `Scoped` rows."""
        allowed = Q()
        for grants in self.holders:
            covered = Q(covered_by__overlap=sorted(grants.levels))
            if grants.stops_at_rooms:
                named = sorted(filter(is_of_a_room, grants.levels))
                covered &= ~Q(covered_by__overlap=[ROOMS + SUBTREE]) | Q(covered_by__overlap=named)
            allowed &= covered | Q(scopes__overlap=sorted(grants.above))
        return allowed


EVERYWHERE = Reach((EVERY_GRANT,))


@dataclass(frozen=True, kw_only=True)
class Access:
    org: Org
    role: Role
    # The credential is a key, or a member's login. The operator at the command line has neither.
    key: ApiKey | None
    login: Person | None = None
    # The souls that exist for the caller, and the scopes that they may write to.
    reach: Reach
    # The shared memory that they may read. Serving an outsider narrows this, but not `reach`.
    shared: Reach
    # What `shared` becomes while a service key serves an outsider.
    outsiders: Reach
    # Whose personal memory is open.
    person: Person | None = None
    everyone: bool = False
    # An admin has opened that person's memory, on the record, to put it right.
    is_opened: bool = False

    @classmethod
    def operator(cls, org: Org) -> "Access":
        return cls(
            org=org,
            role=Role.OWNER,
            key=None,
            reach=EVERYWHERE,
            shared=EVERYWHERE,
            outsiders=EVERYWHERE,
        )

    @property
    def member(self) -> Person | None:
        """The member whose credential this is."""
        return self.key.member if self.key else self.login

    @property
    def person_id(self) -> UUID | None:
        return self.person.id if self.person else None

    @property
    def actor(self) -> str:
        """How records name the caller: by random id, so that they never need erasing."""
        if self.member:
            return f"person:{self.member.id}"
        return f"key:{self.key.id}" if self.key else OPERATOR

    @property
    def is_operator(self) -> bool:
        return self.actor == OPERATOR

    @property
    def is_admin(self) -> bool:
        return self.role in ADMIN_ROLES

    @property
    def may_audit(self) -> bool:
        return self.is_admin or self.role == Role.AUDITOR

    @property
    def may_read_content(self) -> bool:
        return self.role != Role.AUDITOR

    @property
    def is_whole_member(self) -> bool:
        """A limited key has no powers over people, or it could lift its own holder's limits."""
        return self.member is not None and not (self.key and self.key.is_limited)

    @property
    def may_invite(self) -> bool:
        return self.is_admin or bool(self._held_at(Level.MANAGE))

    @property
    def review_grants(self) -> list[str]:
        """The scopes within which the caller decides proposals. A service key has none."""
        if self.is_admin:
            return [WHOLE_ORG]
        return self._held_at(Level.READ if self.role == Role.REVIEWER else Level.MANAGE)

    def may_review(self, scopes: Iterable[str]) -> bool:
        return all(not covering([scope]).isdisjoint(self.review_grants) for scope in scopes)

    def _held_at(self, need: Level) -> list[str]:
        levels = self.reach.holders[0].levels if self.is_whole_member else {}
        return [scope for scope, level in levels.items() if level.rank >= need.rank]

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise Forbidden(f"Only an admin can {action}.")

    def require_owner(self, action: str) -> None:
        if self.role != Role.OWNER:
            raise Forbidden(f"Only an owner can {action}.")

    def require_auditor(self, action: str) -> None:
        if not self.may_audit:
            raise Forbidden(f"Only an admin or an auditor can {action}.")

    def require_content(self) -> None:
        if not self.may_read_content:
            raise Forbidden("An auditor cannot read or write memory.")


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def in_org(
    function: Callable[Concatenate[Access, _Arguments], _Result],
) -> Callable[Concatenate[Access, _Arguments], _Result]:
    """Run a service or selector in a transaction that sees its caller's org.

    Any `Input` that it is given is first held to the org's policy on secrets.
    """

    @wraps(function)
    def run(access: Access, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        def screened(value: Any) -> Any:
            return Screen.of(access.org).value(value) if isinstance(value, Input) else value

        given, named = list(map(screened, args)), {n: screened(v) for n, v in kwargs.items()}
        with org_transaction(access.org.id):
            return function(access, *given, **named)

    return run
