"""Bearer secrets. Each carries its org's id, so that looking it up runs under that org's policy."""

import re
import secrets
from uuid import UUID

from soulkeep.lib.crypto import master_key, salted_digest

API_KEY = "skk"
CHAT_LINK = "skl"
INVITE = "ski"
OAUTH = {"code": "skc", "access": "ska", "refresh": "skr"}


def new_token(prefix: str, org_id: UUID) -> str:
    return f"{prefix}_{org_id.hex}_{secrets.token_hex(24)}"


def derived_token(prefix: str, org_id: UUID, source: str) -> str:
    """The same for the same source, and unguessable without the master key."""
    return f"{prefix}_{org_id.hex}_{salted_digest(master_key('tokens'), source)[:48]}"


def org_of(token: str, prefix: str) -> UUID | None:
    match = re.fullmatch(rf"{prefix}_([0-9a-f]{{32}})_[0-9a-f]{{48}}", token)
    return UUID(match[1]) if match else None
