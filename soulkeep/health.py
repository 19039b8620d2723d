"""`/healthz` and `/readyz`. They need no key, so they name parts and never places or causes."""

from collections.abc import Callable

from cachetools.func import ttl_cache
from django.db import Error
from django.http import HttpRequest, JsonResponse
from redis import RedisError

from memory.embedders import EmbedderUnavailable, current_embedder
from orgs.tenancy import check_role
from soulkeep.api.problems import problem
from soulkeep.backups.unfinished import require_no_unfinished_restore
from soulkeep.lib.errors import Unavailable
from soulkeep.runtime import installation, schema
from workers import heartbeat

# An endpoint may charge for each call, and anyone can ask.
MODEL_CHECK_SECONDS = 30


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """Without the broker, a worker or the model, requests still work."""
    if fault := next(filter(None, _needed().values()), None):
        return problem(503, fault)
    degraded = {part: fault for part, fault in _optional().items() if fault}
    return JsonResponse({"status": "ok", "degraded": degraded})


def faults() -> dict[str, str | None]:
    """What is wrong with each part. One that cannot be checked without another is left out."""
    return _needed() | _optional()


def _needed() -> dict[str, str | None]:
    checks: dict[str, Callable[[], str | None]] = {
        "database": _role,
        "migrations": _migrations,
        "master_key": _master_key,
    }
    found: dict[str, str | None] = {}
    for part, check in checks.items():
        try:
            found[part] = check()
        except Error:
            return {"database": "The database is not answering."}
        if found[part]:
            break
    return found


def _optional() -> dict[str, str | None]:
    try:
        is_swept = heartbeat.is_fresh()
    except RedisError:
        fault = (
            "Jobs wait, each process limits rates alone, and nobody can sign in with a password."
        )
        return {"broker": fault, "model": model_fault()}
    worker = None if is_swept else "No worker has answered the scheduler lately, so jobs wait."
    return {"broker": None, "worker": worker, "model": model_fault()}


def _role() -> str | None:
    try:
        check_role()
    except Unavailable as refusal:
        return refusal.detail
    return None


def _migrations() -> str | None:
    try:
        require_no_unfinished_restore()
    except Unavailable as refusal:
        return refusal.detail
    return None if schema.is_migrated() else "The database lacks this version's tables."


def _master_key() -> str | None:
    try:
        installation.check_master_key()
    except Unavailable:
        return "The master key is missing, or is not this database's."
    return None


@ttl_cache(ttl=MODEL_CHECK_SECONDS)
def model_fault() -> str | None:
    try:
        current_embedder().load()
    except EmbedderUnavailable:
        return "Memories are found by their words alone."
    return None
