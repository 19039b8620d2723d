"""Credentials, and words on their way in or out, as they are stored."""

import json
from typing import Any

from soulkeep.lib.crypto import master_key, seal, unseal

PURPOSE = "channels"


def sealed(value: object) -> bytes:
    return seal(json.dumps(value).encode(), master_key(PURPOSE))


def unsealed(stored: bytes | memoryview | None) -> Any:
    return None if stored is None else json.loads(unseal(bytes(stored), master_key(PURPOSE)))
