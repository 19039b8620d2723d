"""Access: who is asking and how far they reach. Built once from a credential, then narrowed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from django.db.models import Q

from common.errors import Forbidden
from orgs.models import ApiKey, Org, Person, Role
from orgs.models.people import ADMIN_ROLES
from orgs.scopes import EVERY_GRANT, Grants, Level, covering
from orgs.tenancy import org_transaction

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

    def covers(self, scope: str, need: Level) -> bool:
        return all(grants.covers(scope, need) for grants in self.holders)

    def level_over(self, scope: str) -> Level | None:
        held = (level for level in reversed(Level) if self.covers(scope, level))
        return next(held, Level.READ if self.reads(scope) else None)

    def readable(self) -> Q:
        """`reads`, as a filter on `Scoped` rows."""
        allowed = Q()
        for grants in self.holders:
            held = sorted(grants.levels)
            allowed &= Q(covered_by__overlap=held) | Q(scopes__overlap=sorted(covering(held)))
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
    def may_invite(self) -> bool:
        """A limited key may not, or it could invite its own holder past its limits."""
        if self.is_admin:
            return True
        is_whole_member = self.member is not None and not (self.key and self.key.is_limited)
        return is_whole_member and all(
            Level.MANAGE in grants.levels.values() for grants in self.reach.holders
        )

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise Forbidden(f"Only an admin can {action}.")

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
    """Run a service or selector in a transaction that sees its caller's org."""

    @wraps(function)
    def run(access: Access, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with org_transaction(access.org.id):
            return function(access, *args, **kwargs)

    return run
