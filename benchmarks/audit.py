"""Holding the database to what a crowd of clients was told. Each check gives the faults it finds.

It reads as the database's owner, so no filter of the server's can hide anything.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import connections

from benchmarks.cluster import wait_for
from benchmarks.crowd import MARK, Client
from memory.models import Memory
from orgs.models import Org
from orgs.tenancy import org_transaction

_SIGNED = """
SELECT json_array_elements_text(payload_json::json -> 'ids') FROM souls_chainentry
WHERE action IN ('memory.write', 'memory.supersede')
"""
_RUNS = """
SELECT id::text, routine = 'dream' AND trigger = 'request', finished_at IS NOT NULL,
    EXISTS (SELECT FROM cognition_part WHERE run_id = run.id)
FROM cognition_run run
"""
_COMPLETIONS = """
SELECT payload_json::json ->> 'run' FROM souls_chainentry WHERE action LIKE '%.completed'
"""
_WITHOUT_VECTOR = """
SELECT count(*) FROM memory_memory m
WHERE NOT EXISTS (SELECT FROM memory_embedding WHERE (org_id, memory_id) = (m.org_id, m.id))
"""


def rows(sql: str, *values: Any) -> list[Any]:
    with connections["admin"].cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall())


def _memories() -> list[tuple[Any, ...]]:
    found = []
    for org in Org.objects.all():
        with org_transaction(org.id):
            fields = ("public_id", "org", "space__owner__user_id", "layer", "content")
            found += [(str(row[0]), *row[1:]) for row in Memory.objects.values_list(*fields)]
    return found


def wait_for_jobs() -> None:
    wait_for("the jobs", lambda: not rows("SELECT 1 FROM orgs_duejob LIMIT 1"), every=0.5)


def audit(clients: Sequence[Client]) -> dict[str, list[str]]:
    return {
        "Every acknowledged write is there exactly once": list(_writes(clients)),
        "Every job finished, and once": list(_jobs(clients)),
        "Every chain verifies, and signs each memory once": list(_chains(clients)),
        "Nothing crossed an org or a person": list(_crossings(clients)),
    }


def _writes(clients: Sequence[Client]) -> Iterator[str]:
    acknowledged = Counter(pair for client in clients for pair in client.written.items())
    stored = Counter(
        (mark[0], memory_id)
        for memory_id, _, _, layer, content in _memories()
        if layer == "episodic" and (mark := MARK.search(content))
    )
    yield from (f"{mark} is lost." for mark, _ in acknowledged - stored)
    yield from (f"{mark} is there once too often." for mark, _ in stored - acknowledged)


def _jobs(clients: Sequence[Client]) -> Iterator[str]:
    for kind, status, error in rows(
        "SELECT kind, status, error FROM orgs_job WHERE status <> 'done'"
    ):
        yield f"A job of kind {kind} is {status} ({error})."
    asked = {dream["report_id"] for client in clients for dream in client.dreams}
    runs, completions = rows(_RUNS), Counter(run_id for (run_id,) in rows(_COMPLETIONS))
    for run_id in asked ^ {run_id for run_id, was_asked_for, *_ in runs if was_asked_for}:
        yield f"Dream {run_id} was lost, or started twice."
    for run_id, _, is_finished, had_work in runs:
        if not is_finished or completions[run_id] != had_work:
            yield f"Run {run_id} was completed {completions[run_id]} times."
    if missing := rows(_WITHOUT_VECTOR)[0][0]:
        yield f"{missing} memories have no vector."


def _chains(clients: Sequence[Client]) -> Iterator[str]:
    for tenant in {client.tenant for client in clients}:
        tenant.owner.close()  # It has been idle for long.
        souls = tenant.owner.insist("verify", "souls")["results"]
        for path in ["journal", *(f"souls/{soul['id']}" for soul in souls)]:
            if not (verdict := tenant.owner.insist("verify", f"{path}/verify"))["valid"]:
                yield f"{path} of org {tenant.number} does not verify: {verdict}."
    signed = Counter(memory_id for (memory_id,) in rows(_SIGNED))
    for memory_id, *_ in _memories():
        if signed[memory_id] != 1:
            yield f"Memory {memory_id} is signed {signed[memory_id]} times."


def _crossings(clients: Sequence[Client]) -> Iterator[str]:
    """In what was served, and in what is stored, with all that dreams made of it."""
    yield from (fault for client in clients for fault in client.faults)
    owners = {(client.tenant.org.id, client.user_id): client for client in clients}
    for memory_id, org_id, user_id, _, content in _memories():
        owner = owners.get((org_id, user_id))
        if owner.foreign_marks(content) if owner else MARK.search(content):
            yield f"Memory {memory_id} is in the wrong space."
