"""Signing and checking hash-linked records as Soul Protocol's trust chain does. No database."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from soulkeep.lib.crypto import canonical_json, sha256_hex

ALGORITHM = "ed25519"
GENESIS_HASH = "0" * 64
IMPORTED, ROTATED = "soul.imported", "key.rotated"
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


class Walk:
    """Follows a run of records from its first, checking each one's place and signature."""

    def __init__(self, now: datetime) -> None:
        self._now, self.length, self.tip = now, 0, GENESIS_HASH

    def step(self, record: Signed, *, before_signature: Mapping[str, bool]) -> Failure | None:
        message, seq = message_of(record), self.length
        faults = {
            "timestamp in the future": record.timestamp > self._now + CLOCK_SKEW,
            "non-monotonic seq" if seq else "non-zero seq at genesis": record.seq != seq,
            "broken hash chain" if seq else "bad genesis prev_hash": record.prev_hash != self.tip,
            **before_signature,
            "bad signature": not is_authentic(message, record.signature, record.public_key),
        }
        self.length, self.tip = seq + 1, sha256_hex(message)
        reason = next((reason for reason, found in faults.items() if found), None)
        return Failure(record.seq, f"{reason} at seq {record.seq}") if reason else None


def first_failure(
    records: Iterable[Signed], *, keys: Collection[str], length: int, tip: str, now: datetime
) -> Failure | None:
    """Check records, oldest first, against their registered keys and their known end."""
    walk, retired, is_inherited = Walk(now), set(), True
    for record in records:
        action = record.signed_fields()["action"]
        # Entries from a file have no payloads, and perhaps keys that were never ours. The entry
        # that follows them vouches for them all, by its link.
        lacks_voucher = is_inherited and record.seq > 0 and action != IMPORTED
        is_inherited = is_inherited and not record.payload_json
        failure = walk.step(
            record,
            before_signature={
                "public key mismatch": not is_inherited and record.public_key not in keys,
                "signed by a key since rotated": record.public_key in retired,
            },
        )
        if failure:
            return failure
        if not is_inherited and (
            lacks_voucher or sha256_hex(record.payload_json) != record.payload_hash
        ):
            return Failure(record.seq, f"payload mismatch at seq {record.seq}")
        if action == ROTATED:
            retired.add(record.public_key)
    seq, link = walk.length, walk.tip
    if (seq, link) != (length, tip):
        return Failure(seq, f"entries missing or replaced at seq {seq}")
    return None


def is_authentic(message: str, signature: str, public_key: str) -> bool:
    try:
        VerifyKey(b64decode(public_key)).verify(message.encode(), b64decode(signature))
    except (CryptoError, ValueError):
        return False
    return True


def is_public_key(text: str) -> bool:
    try:
        VerifyKey(b64decode(text))
    except (CryptoError, ValueError):
        return False
    return True
