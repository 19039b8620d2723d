"""The job that puts every row under its key's latest version, while the org is served.

It encrypts what an earlier release stored, and finishes a rotation. No value changes, so nothing is
signed and no gate is passed.
"""

import json
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.apps import apps
from django.db import IntegrityError, transaction
from django.db.models import Model, Q, QuerySet

from memory.fingerprints import fingerprint_of
from memory.models import Embedding, MediaFile, Memory
from memory.services.vectors import remask
from orgs.access import Access, in_org
from orgs.encryption import keyring
from orgs.encryption.fields import derived_fields, encrypted_fields
from orgs.encryption.keyring import ENCRYPTED, Holder, KeyDestroyed
from orgs.encryption.queries import Header, load_key_parents
from orgs.models import Job
from orgs.services.jobs import enqueue, open_job
from souls.models import Soul, SoulVersion

ENCRYPT_JOB = "encrypt"
# Rows looked at, and rows written, in one transaction.
CHECKED, REWRITTEN = 2000, 200


class Progress(NamedTuple):
    tables_done: int
    tables: int
    rows_rewritten: int
    has_failed: bool


@in_org
def request_encryption(access: Access) -> None:
    """One that is under way starts again, passing quickly over what is already right."""
    access.require_admin("encrypt the org's data")
    enqueue(access, ENCRYPT_JOB, access.org.id)
    open_job(ENCRYPT_JOB, access.org.id).update(result={"pass": str(uuid4())})


@in_org
def progress(access: Access) -> Progress | None:
    """None if nothing is left to do."""
    access.require_admin("see how far encryption has got")
    job = Job.objects.filter(kind=ENCRYPT_JOB).order_by("created_at").last()
    if job is None or job.status == Job.Status.DONE:
        return None
    state, has_failed = job.result or {}, job.status == Job.Status.FAILED
    return Progress(state.get("tables", 0), len(_tables()), state.get("rows", 0), has_failed)


@in_org
def encrypt_slice(access: Access, org_id: UUID) -> bool:
    job = open_job(ENCRYPT_JOB, org_id)
    before = job.get().result
    state: dict[str, Any] = {"tables": 0, "rows": 0, "after": None} | (before or {})
    count = 0
    while state["tables"] < len(_tables()) and not count:
        model = _tables()[state["tables"]]
        count, last = _advance(org_id, model, _opened(org_id, state["after"]))
        state["rows"] += count
        state["after"] = _sealed(org_id, last[0]) if last else None
        if last:
            break
        state["tables"] += 1
    if job.select_for_update(no_key=True).get().result != before:  # It was asked for again.
        return True
    job.update(result=state)
    return bool(state["tables"] < len(_tables()))


@cache
def _tables() -> list[type[Model]]:
    return [model for model in apps.get_models() if encrypted_fields(model) or model is Embedding]


def _advance(org_id: UUID, model: type[Model], after: Any) -> tuple[int, list[Any]]:
    """How many rows it wrote, and in a list the last that it is done with, unless that is all."""
    rows = model._base_manager.filter(Q() if after is None else Q(pk__gt=after)).order_by("pk")
    marks: list[Any] = [Header(field.name) for field in encrypted_fields(model)] or ["is_masked"]
    checked = list(rows.values_list("pk", *marks)[:CHECKED])
    is_current = cache(lambda mark: _is_current(org_id, mark))
    stale = [pk for pk, *found in checked if not all(map(is_current, found))]
    chosen = stale[: 1 if model is MediaFile else REWRITTEN]
    done = _rewrite(rows.filter(pk__in=chosen)) if chosen else set()
    # One that was in use is tried again; one that has gone is not found then.
    waiting = next((pk for pk in stale if pk not in done), None)
    if waiting is None:
        return len(done), [checked[-1][0]] if len(checked) == CHECKED else []
    pks = [after, *(row[0] for row in checked)]
    return len(done), [pks[pks.index(waiting) - 1]]


def _is_current(org_id: UUID, mark: bytes | bool | None) -> bool:
    if not isinstance(mark, bytes):
        return mark is not False
    if not mark.startswith(ENCRYPTED):
        return not mark
    with suppress(KeyDestroyed):
        return keyring.open_key(org_id, keyring.holder_of(mark)).header == mark
    return True


def _rewrite(rows: QuerySet[Any]) -> set[Any]:
    """It waits for no row, so it can be part of no deadlock."""
    if rows.model is SoulVersion:
        return _insert_again(rows)
    found = list(rows.select_for_update(skip_locked=True))
    pks = {row.pk for row in found}
    if rows.model is Embedding:
        remask(found)
        return pks
    load_key_parents(found)
    for row in found:
        with suppress(KeyDestroyed):  # Its erasure is under way.
            _store(row)
    return pks


def _store(row: Any) -> None:
    model = type(row)
    same = model._base_manager.filter(pk=row.pk)
    fields: list[Any] = [*encrypted_fields(model), *derived_fields(model)]
    values: dict[str, Any] = {field.name: field.pre_save(row, False) for field in fields}
    if model is Memory and row.fingerprint:
        values["fingerprint"] = fingerprint_of(row)
    if not (derived_fields(model) and model._meta.is_composite_pk):
        same.update(**values)
        return
    try:
        with transaction.atomic():
            same.update(**values)
    except IntegrityError:  # The same name or edge has been stored again since, under its key.
        same.delete()


def _insert_again(versions: QuerySet[SoulVersion]) -> set[Any]:
    """The server may not update one. Whoever erases one holds its soul's lock."""
    souls = Soul.objects.filter(id__in=versions.values("soul"))
    held = list(souls.select_for_update(no_key=True, skip_locked=True).values_list("id", flat=True))
    found = list(versions.filter(soul__in=held))
    for version in found:
        with suppress(KeyDestroyed), transaction.atomic():
            SoulVersion.objects.filter(id=version.id).delete()
            version.save(force_insert=True)
    return {version.id for version in found}


def _sealed(org_id: UUID, pk: Any) -> str:
    """A job's result is shown, and a row number would tell how much other orgs write."""
    return keyring.encrypt(org_id, Holder(org_id), json.dumps(pk, default=str).encode(), b"").hex()


def _opened(org_id: UUID, sealed: str | None) -> Any:
    pk = json.loads(keyring.decrypt(org_id, bytes.fromhex(sealed), b"")) if sealed else None
    return tuple(pk) if isinstance(pk, list) else pk
