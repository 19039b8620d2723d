"""The key backups that there are, listed in the key store so that every process knows of them."""

from contextlib import suppress
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from orgs.encryption import store
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.files import save_privately

# A nightly backup may be missed once.
RECENT = timedelta(days=2)


class Listed(BaseModel):
    path: Path
    # None while it is being written.
    made_at: datetime | None
    expires_at: datetime
    # One that was only restored from is not ours to delete: this may be a rehearsal.
    is_ours: bool = True

    def save(self) -> None:
        save_privately(BytesIO(self.model_dump_json().encode()), self._entry)

    def strike_off(self) -> None:
        self._entry.unlink(missing_ok=True)

    @property
    def _entry(self) -> Path:
        return folder() / f"{sha256_hex(str(self.path))[:32]}.json"


def folder() -> Path:
    return store.folder() / "backups"


def lifetime() -> timedelta:
    return timedelta(days=settings.KEY_BACKUP_DAYS)


def listed() -> list[Listed]:
    """The first to expire comes first."""
    found = []
    for entry in folder().glob("*.json"):
        with suppress(FileNotFoundError, ValidationError):
            found.append(Listed.model_validate_json(entry.read_bytes()))
    return sorted(found, key=lambda backup: backup.expires_at)


def last_made_at() -> datetime | None:
    return max((backup.made_at for backup in listed() if backup.made_at), default=None)


def warning() -> str | None:
    """It names no path, since an org's admin may not be the operator."""
    made_at = last_made_at()
    if made_at and timezone.now() - made_at < RECENT:
        return None
    since = f"since {made_at:%Y-%m-%d}" if made_at else "yet"
    return (
        f"The key store has had no backup {since}, and nothing stored opens without it; run "
        "`soulkeep backup` on the server."
    )


def last_expiry(key_made_at: datetime) -> datetime:
    """When no key backup is left that may hold a key of that age."""
    now = timezone.now()
    holding = [each for each in listed() if each.made_at is None or each.made_at >= key_made_at]
    # One that has outlived its time is the operator's to delete, and `doctor` tells them so.
    ends = [each.expires_at if each.expires_at > now else now + lifetime() for each in holding]
    return max(ends, default=now)
