"""Signing and checking hash-linked records as Soul Protocol's trust chain does. No database."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from common.crypto import canonical_json, sha256_hex

ALGORITHM = "ed25519"
GENESIS_HASH = "0" * 64
CLOCK_SKEW = timedelta(seconds=60)


class Signed(Protocol):
    seq: int
    timestamp: datetime
    payload_json: str
    payload_hash: str
    prev_hash: str
    public_key: str
    signature: str

    def signed_fields(self) -> dict[str, object]: ...


class Failure(NamedTuple):
    seq: int
    reason: str


def public_key_of(seed: bytes) -> str:
    return b64encode(bytes(SigningKey(seed).verify_key)).decode()


def message_of(record: Signed) -> str:
    """What is signed, and what the next record links to by hash."""
    return canonical_json(record.signed_fields())


def sign(message: str, seed: bytes) -> str:
    return b64encode(SigningKey(seed).sign(message.encode()).signature).decode()


def first_failure(
    records: Iterable[Signed], *, keys: Collection[str], length: int, tip: str, now: datetime
) -> Failure | None:
    """Check records, oldest first, against their registered keys and their known end."""
    seq, link, retired = 0, GENESIS_HASH, set()
    for record in records:
        message = message_of(record)
        faults = {
            "timestamp in the future": record.timestamp > now + CLOCK_SKEW,
            "non-monotonic seq" if seq else "non-zero seq at genesis": record.seq != seq,
            "broken hash chain" if seq else "bad genesis prev_hash": record.prev_hash != link,
            "public key mismatch": record.public_key not in keys,
            "signed by a key since rotated": record.public_key in retired,
            "bad signature": not is_authentic(message, record.signature, record.public_key),
            "payload mismatch": sha256_hex(record.payload_json) != record.payload_hash,
        }
        for reason, found in faults.items():
            if found:
                return Failure(record.seq, f"{reason} at seq {record.seq}")
        if record.signed_fields()["action"] == "key.rotated":
            retired.add(record.public_key)
        seq, link = seq + 1, sha256_hex(message)
    if (seq, link) != (length, tip):
        return Failure(seq, f"entries missing or replaced at seq {seq}")
    return None


def is_authentic(message: str, signature: str, public_key: str) -> bool:
    try:
        VerifyKey(b64decode(public_key)).verify(message.encode(), b64decode(signature))
    except (CryptoError, ValueError):
        return False
    return True
