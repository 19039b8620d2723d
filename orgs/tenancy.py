"""The transaction that tells PostgreSQL which org's rows exist."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar, cast
from uuid import UUID

from django.db import transaction

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.postgresql.base import Waiting
from soulkeep.lib.postgresql.pipeline import Rows, Statement
from soulkeep.lib.prepared import database, fetch

ORG_SETTING = "soulkeep.org_id"

# Every query here is meant to use an index. Left alone, the planner would keep a plan that scans a
# table, made while it was small, through a bulk load; foreign-key checks above all. Compiling a
# query or starting parallel workers takes longer than any of them runs.
_OPENING = f"""
SELECT pg_try_advisory_xact_lock_shared(%s::bigint),
    set_config('{ORG_SETTING}', %s, true), set_config('enable_seqscan', 'off', true),
    set_config('jit', 'off', true), set_config('work_mem', '64MB', true),
    set_config('plan_cache_mode', 'force_generic_plan', true),
    set_config('max_parallel_workers_per_gather', '0', true)
"""

_BYPASSING_ROLE = """
SELECT current_user, rolname, CASE
    WHEN rolsuper THEN 'is a superuser'
    WHEN rolbypassrls THEN 'has BYPASSRLS'
    ELSE 'owns the tables' END
FROM pg_roles
WHERE pg_has_role(oid, 'MEMBER') AND (
    rolsuper OR rolbypassrls
    OR oid IN (SELECT relowner FROM pg_class WHERE oid = to_regclass('orgs_person'))
)
ORDER BY rolname = current_user DESC
"""

_current_org: ContextVar[UUID | None] = ContextVar("current_org", default=None)

Step = TypeVar("Step", bound=Callable[[], None])
_last_steps: ContextVar[dict[type, Callable[[], None]]] = ContextVar("last_steps")


@contextmanager
def org_transaction(org_id: UUID, *, as_snapshot: bool = False) -> Iterator[None]:
    """Run a transaction that sees one org. Inside another for the same org, join that one.

    The setting lasts until the outermost transaction ends, whatever savepoints come and go. So
    this one must be the outermost (`durable` enforces it) and can never change org.
    A snapshot sees nothing that commits after it begins.
    """
    current = _current_org.get()
    if current == org_id:
        yield
        return
    if current is not None:
        raise RuntimeError("A transaction cannot move from one org to another.")
    _check_role_once()
    connection = database()
    connection.skip_health_check()
    with transaction.atomic(durable=True):
        opening = Statement(_OPENING, [_lock_key(org_id), org_id.hex], is_read=True)
        connection.open_with(Waiting(opening, _require_lock), as_snapshot=as_snapshot)
        org_token, steps_token = _current_org.set(org_id), _last_steps.set({})
        try:
            yield
            if not transaction.get_rollback():
                for step in _last_steps.get().values():
                    step()
        finally:
            _current_org.reset(org_token)
            _last_steps.reset(steps_token)


def current_org() -> UUID:
    if (org_id := _current_org.get()) is None:
        raise RuntimeError("This needs an org's transaction.")
    return org_id


def _require_lock(opened: Rows) -> None:
    if not opened[0][0]:
        raise Unavailable("This org is being destroyed.")


def run_in_org(org_id: UUID, work: Callable[[], None]) -> None:
    """Now; or, since a transaction never changes org, once another org's has committed."""

    def run() -> None:
        with org_transaction(org_id):
            work()

    if _current_org.get() in {None, org_id}:
        run()
    else:
        transaction.on_commit(run)


def before_commit(step: Step, *, is_first: bool = False) -> Step:
    """Run `step` as this transaction ends. If one of its class already waits, give that instead."""
    steps = _last_steps.get()
    if is_first:
        _last_steps.set({type(step): step} | steps)
    return cast(Step, _last_steps.get().setdefault(type(step), step))


def lock_org_exclusively(org_id: UUID) -> None:
    """Wait for the org's other transactions to end, and refuse new ones until this one does."""
    fetch("SELECT pg_advisory_xact_lock(%s)", [_lock_key(org_id)])


def _lock_key(org_id: UUID) -> int:
    return org_id.int >> 65


def check_role() -> None:
    """Refuse a database role that could get past row-level security, or switch it off."""
    with database().cursor() as cursor:
        cursor.execute(_BYPASSING_ROLE)
        found = cursor.fetchone()
    if found:
        role, culprit, fault = found
        why = fault if role == culprit else f"belongs to {culprit}, which {fault}"
        raise Unavailable(
            f"The database role {role} {why}, so it could bypass row-level security; move it to "
            "DATABASE_ADMIN_URL and name a plain role in DATABASE_URL "
            "(CREATE ROLE soulkeep LOGIN PASSWORD '...')."
        )


_check_role_once = cache(check_role)
