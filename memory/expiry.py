"""A memory's own date of expiry. It is metadata, so the chain signs it and exports carry it."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from django.db import models

from orgs.encryption.fields import Derived

# Not a plainer name, which a client may be using for when a contract ends.
EXPIRES_AT = "soulkeep_expires_at"
_STAMP = re.compile("[0-9]{4}-[-0-9T :.+Z]{0,40}")


def expiry_stamp(moment: datetime) -> str:
    """These sort as their moments do."""
    return moment.astimezone(UTC).isoformat(timespec="seconds")


class ExpiryField(Derived, models.TextField):  # type: ignore[type-arg]
    """The stamp in a memory's metadata, or null. Any client may have written it."""

    def derive(self, row: Any, value: Mapping[str, Any]) -> str | None:
        stamp = value.get(EXPIRES_AT)
        return stamp if isinstance(stamp, str) and _STAMP.fullmatch(stamp) else None
