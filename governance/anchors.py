"""Anchoring a checkpoint: having someone outside this server vouch for when its digest existed."""

from base64 import b64decode, b64encode
from datetime import datetime
from io import BytesIO

from django.conf import settings

from governance.schemas import Anchor
from soulkeep.lib import timestamps
from soulkeep.lib.arweave import gateway, transactions
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Invalid


class BadAnchor(Exception):
    """It does not vouch for this statement."""


def require_anchoring(field: str) -> None:
    if not settings.ANCHOR:
        raise Invalid.field(field, "Anchoring is not set up here (SOULKEEP_ANCHOR).")


def anchor(statement: str) -> Anchor:
    if settings.ANCHOR == "arweave":
        return Anchor(service="arweave", proof=gateway.store(BytesIO(_digest(statement))))
    stamp = timestamps.stamp(statement.encode())
    return Anchor(service="timestamp", proof=b64encode(stamp).decode())


def anchored_at(found: Anchor, statement: str) -> datetime | None:
    """None while its transaction waits for a block."""
    if found.service == "timestamp":
        try:
            return timestamps.stamped_at(b64decode(found.proof), statement.encode())
        except (ValueError, timestamps.BadStamp):
            raise BadAnchor from None
    mined_at = gateway.mined_at(found.proof)
    if gateway.fetch(found.proof, transactions.LARGEST_CHUNK).read() != _digest(statement):
        raise BadAnchor
    return mined_at


def _digest(statement: str) -> bytes:
    return sha256_hex(statement).encode()
