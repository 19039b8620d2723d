"""`soulkeep doctor`: check each part, and say how to mend it."""

import stat
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Literal, NamedTuple

from django.conf import settings
from redis import RedisError

from memory.embedders import EmbedderUnavailable, current_embedder
from memory.embedders.encoder import fetch_encoder
from memory.fetching import fetch_what_is_missing
from memory.learning.language.feeling_model import reader_in_use
from memory.media import ocr, whisper
from memory.recall.reranking import cross_encoder
from memory.rescoring import current_rescorer
from memory.services.encrypting import progress
from orgs.access import Access
from orgs.encryption import backup_list, store
from orgs.selectors.jobs import count_failed_jobs
from orgs.selectors.orgs import all_orgs
from orgs.selectors.records import SEEDS, check_signing_key
from orgs.services.jobs import retry_failed_jobs
from soulkeep.backups import key_backups
from soulkeep.lib.crypto import master_key, master_key_source
from soulkeep.lib.errors import Unavailable
from soulkeep.runtime import broker, installation, org_keys, schema
from workers import heartbeat

FIX = "run `soulkeep doctor --fix`"
# Longer than the first sweep takes to come after a start.
WORKER_PATIENCE_SECONDS = 8


class Finding(NamedTuple):
    name: str
    status: Literal["ok", "stopped", "skipped", "warning", "failed"]
    detail: str


def examine(*, fix: bool) -> list[Finding]:
    with ExitStack() as stack:
        database = _finding("database", lambda: _database(stack, fix))
        with_database = {
            "policies": _policies,
            "keys": lambda: _keys(fix),
            "key store": _key_store,
            "jobs": lambda: _jobs(fix),
        }
        stored = [
            _finding(name, check)
            if database.status == "ok"
            else Finding(name, "skipped", "Needs the database.")
            for name, check in with_database.items()
        ]
        has_keys = all(each.status == "ok" for each in stored if each.name != "jobs")
        return [
            database,
            *stored,
            _key_backups(),
            _encryption(can_look=has_keys),
            *_background(),
            _finding("model", lambda: _model(fix)),
            _finding("feeling", reader_in_use),
            *_readers(),
        ]


def _finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except Unavailable as error:
        return Finding(name, "failed", " ".join(error.detail.split()))


def _database(stack: ExitStack, fix: bool) -> str:
    home = installation.current_home()
    if settings.RUNS_OWN_DATABASE and not home.cluster.exists() and not fix:
        raise Unavailable(f"There is no database in {home.path}; {FIX} or `soulkeep up`.")
    stack.enter_context(installation.database_running())
    if fix:
        installation.mend()
    installation.check_database()
    return "Up to date, and reached by a role that cannot bypass row-level security."


def _policies() -> str:
    installation.check_policies()
    return f"Row-level security is forced on all {len(schema.tenant_models())} tenant tables."


def _keys(fix: bool) -> str:
    master_key(SEEDS)
    for org in all_orgs():
        check_signing_key(Access.operator(org))
    for secret in settings.MASTER_KEY_FILE.parent.iterdir():
        if fix:
            secret.chmod(0o600)
        if secret.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
            raise Unavailable(f"Other users may read {secret}; {FIX}.")
    previous = ""
    if master_key(SEEDS).previous:
        source = settings.PREVIOUS_MASTER_KEY_SOURCE or settings.PREVIOUS_MASTER_KEY_FILE
        previous = f" There is also a previous one, from {source}."
    return f"The master key, from {master_key_source()}, opens every org's signing key.{previous}"


def _key_store() -> str:
    org_keys.check()
    if destroyed := [org.name for org in all_orgs() if org_keys.is_destroyed(org)]:
        raise Unavailable(
            f"The database still holds {org_keys.some_of(destroyed)}, whose keys were destroyed; "
            "run `soulkeep replay-erasures`."
        )
    return f"{settings.KEY_DIR} has the key of every org that has been given one."


def _key_backups() -> Finding:
    name = "key backup"
    if overdue := key_backups.overdue():
        fault = (
            f"{overdue[0]} has outlived its time, and may hold erased people's keys; let the "
            "worker write to its folder, or run `soulkeep backup` and then delete it."
        )
        return Finding(name, "failed", fault)
    if not store.orgs():
        return Finding(name, "skipped", "There are no keys yet.")
    if warning := backup_list.warning():
        return Finding(name, "warning", warning)
    return Finding(name, "ok", f"The last was made at {backup_list.last_made_at():%F %H:%M %Z}.")


def _encryption(*, can_look: bool) -> Finding:
    if not can_look:
        return Finding("encryption", "skipped", "Needs the database and its keys.")
    waiting = [org.name for org in all_orgs() if not org.keyed_at or progress(Access.operator(org))]
    if not waiting:
        return Finding("encryption", "ok", "Every org's content is under its latest keys.")
    detail = (
        f"Not finished in {org_keys.some_of(waiting)}; a worker does it, and `soulkeep encryption "
        "status` says how far it has got."
    )
    return Finding("encryption", "warning", detail)


def _jobs(fix: bool) -> str:
    failed = 0
    for access in map(Access.operator, all_orgs()):
        if fix:
            retry_failed_jobs(access)
        failed += count_failed_jobs(access)
    if failed:
        raise Unavailable(f"{failed} failed, and the worker's log says why; to retry, {FIX}.")
    return "None has failed."


def _background() -> list[Finding]:
    if settings.RUNS_OWN_BROKER and not installation.current_home().is_claimed:
        return [Finding(name, "stopped", "`soulkeep up` runs it.") for name in ("broker", "worker")]
    return [_finding("broker", _broker), _finding("worker", _worker)]


def _broker() -> str:
    broker.check()
    return "Answering."


def _worker() -> str:
    deadline = time.monotonic() + WORKER_PATIENCE_SECONDS
    try:
        while not heartbeat.is_fresh():
            if time.monotonic() > deadline:
                raise Unavailable("No worker has answered the scheduler; `soulkeep up` runs both.")
            time.sleep(0.2)
    except RedisError:
        raise Unavailable("Needs the broker.") from None
    return "A worker is answering the scheduler."


def _model(fix: bool) -> str:
    embedder = current_embedder()
    try:
        embedder.load(download=fix)
    except EmbedderUnavailable as error:
        raise Unavailable(f"{error} To try now, {FIX}.") from None
    remarks = f" {settings.RESCORER} rescores." if current_rescorer() else ""
    if fix:
        fetch_what_is_missing()
    try:
        fetch_encoder(download=False)
        embedder.load_for(None)
        cross_encoder()
    except EmbedderUnavailable as error:
        remarks += f" {error} A worker will fetch it."
    return f"{embedder.name} is ready.{remarks}"


def _readers() -> list[Finding]:
    """Both are optional, so the lack of one is no failure."""
    kept = "so they are read only by an org's language model that can"
    if languages := ocr.installed_languages():
        heic = "" if find_spec("pillow_heif") else " HEIC needs the extra `ocr`."
        pictures = Finding("pictures", "ok", f"Tesseract reads {', '.join(languages)}.{heic}")
    else:
        pictures = Finding("pictures", "skipped", f"Tesseract is not on PATH, {kept} see.")
    if missing := sorted({*settings.OCR_LANGUAGES} - {*languages}):
        lack = f"Tesseract lacks {', '.join(missing)}, which SOULKEEP_OCR_LANGUAGES names."
        pictures = Finding("pictures", "failed", lack)
    if not whisper.is_installed():
        sounds = Finding("sounds", "skipped", f"The extra `speech` is not installed, {kept} hear.")
    elif whisper.model_folder().exists():
        sounds = Finding("sounds", "ok", f"{whisper.model_name()} transcribes them.")
    else:
        sounds = Finding(
            "sounds", "skipped", f"A worker will fetch {whisper.model_name()}; or {FIX}."
        )
    return [pictures, sounds]
