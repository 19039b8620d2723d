"""What tools and tasks keep sealed. A server's headers and its results can both hold secrets."""

import json
from typing import Any

from soulkeep.lib.crypto import master_key, seal, unseal

PURPOSE = "tools and tasks"


def sealed(value: object) -> bytes:
    return seal(json.dumps(value).encode(), master_key(PURPOSE))


def opened(column: bytes | memoryview | None) -> Any:
    return json.loads(unseal(bytes(column), master_key(PURPOSE))) if column else {}
