"""Replacing the master key, whether it is a setting or the home's own file."""

from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.utils import timezone

from soulkeep.lib.crypto import master_key, read_secret
from soulkeep.lib.errors import Conflict, Invalid, Unavailable
from soulkeep.runtime import installation
from soulkeep.runtime.home import Home, write_secret
from soulkeep.runtime.resealing import reseal_everything

# A running process would go on sealing under the key that it has read.
STOP_FIRST = (
    "Stop Soulkeep first; to rotate while it runs, give it the keys as SOULKEEP_MASTER_KEY "
    "and SOULKEEP_PREVIOUS_MASTER_KEY."
)
_OTHER_SESSIONS = """
SELECT FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
"""


class Rotated(NamedTuple):
    resealed: int
    # Where the home's old key now is. Earlier backups need it.
    retired_key: Path | None


def rotate() -> Rotated:
    if settings.MASTER_KEY:
        if settings.PREVIOUS_MASTER_KEY in (None, settings.MASTER_KEY):
            raise Invalid(
                "Give every process the new key as SOULKEEP_MASTER_KEY and the old one as "
                "SOULKEEP_PREVIOUS_MASTER_KEY, then run this again."
            )
        return Rotated(_reseal(), None)
    if settings.PREVIOUS_MASTER_KEY:  # As after restoring a backup from before a rotation.
        return Rotated(_reseal(), None)
    return _rotate_file(installation.current_home())


def _rotate_file(home: Home) -> Rotated:
    """Both keys are on disk before any row changes, and until every row has."""
    with home.claimed(STOP_FIRST):
        _require_no_servers()
        current, previous = read_secret(home.master_key), read_secret(home.previous_master_key)
        if current and previous in (None, current):
            _reseal()  # Changes nothing, but finds damage while there is still only one key.
            write_secret(home.previous_master_key, current)
            home.create_master_key()
            master_key.cache_clear()
        resealed = _reseal()
        retired = home.master_key.with_name(f"master-until-{timezone.now():%Y%m%dT%H%M%S%f}.key")
        home.previous_master_key.rename(retired)
        master_key.cache_clear()
    return Rotated(resealed, retired)


def _require_no_servers() -> None:
    with connection.cursor() as cursor:
        cursor.execute(_OTHER_SESSIONS)
        if cursor.rowcount:
            raise Conflict(STOP_FIRST)


def _reseal() -> int:
    first = reseal_everything()
    # A request that had read a row before its turn may have saved it back as it was.
    second = reseal_everything() if first["resealed"] else first
    if second["unreadable"]:
        raise Unavailable(
            f"Neither master key opens {second['unreadable']:,} of the stored secrets; keep both, "
            "and run this again with any older key as SOULKEEP_PREVIOUS_MASTER_KEY."
        )
    if second["resealed"]:
        raise Conflict(
            "Some process still seals under the previous key; restart it, and run this again."
        )
    return first["resealed"]
