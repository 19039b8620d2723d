"""Opening data keys, and encrypting under them with AES-256-GCM.

    master key → org key → a soul's, a person's or a company's key → a space's key → its values

A key is made when it is first written with, and kept open in each process until it is destroyed.
"""

import hmac
import secrets
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Self
from uuid import UUID, uuid5

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.utils import timezone

from orgs.encryption import store
from orgs.encryption.store import Record, Version
from soulkeep.lib.caches import DroppableCache
from soulkeep.lib.crypto import BrokenSeal, master_key, seal, unseal
from soulkeep.lib.errors import Conflict, Unavailable

ORG_KEYS = "org keys"

# A value is: this byte, its holder's id, the key's version, a nonce, and the ciphertext. No text
# that PostgreSQL has stored begins with it.
ENCRYPTED = b"\x00"
HEADER_BYTES, NONCE_BYTES, TAG_BYTES = 21, 12, 16
OVERHEAD = HEADER_BYTES + NONCE_BYTES + TAG_BYTES

KEY_BYTES_IN_MEMORY, MOST_BYTES = 3000, 16 * 1024**2


class KeyDestroyed(Conflict):
    def __init__(self) -> None:
        super().__init__("This has been erased: its key was destroyed.")


class KeyMissing(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "A key that this needs is not in the key store; check that SOULKEEP_KEY_DIR is the "
            "folder that all processes share, or restore the key backup."
        )


class Holder(NamedTuple):
    """Whatever has a key of its own."""

    id: UUID
    needs: tuple["Holder", ...] = ()

    @classmethod
    def of(cls, *holders: "Holder") -> "Holder":
        """For what belongs to all of them, and so goes when any does."""
        return holders[0] if len(holders) == 1 else _joint(holders)


@lru_cache(4096)
def _joint(holders: tuple[Holder, ...]) -> Holder:
    return Holder(uuid5(holders[0].id, " ".join(str(each.id) for each in holders[1:])), holders)


class Key(NamedTuple):
    """A holder's key, open."""

    # By version, oldest first.
    secrets: Mapping[int, bytes]
    # By the header that each gives a value.
    ciphers: Mapping[bytes, AESGCM]
    # The latest version's.
    header: bytes

    @classmethod
    def of(cls, holder_id: UUID, opened: Mapping[int, bytes]) -> Self:
        ciphers = {
            ENCRYPTED + holder_id.bytes + version.to_bytes(4): AESGCM(_subkey(secret, b"values"))
            for version, secret in opened.items()
        }
        return cls(opened, ciphers, list(ciphers)[-1])

    def lasting(self, purpose: bytes) -> bytes:
        """A subkey that no rotation changes, for what must stay comparable."""
        return _subkey(next(iter(self.secrets.values())), purpose)


# By org and holder. Whoever changes an org's keys drops them all, since one may need another.
OPEN = DroppableCache[Key]("soulkeep:keys", MOST_BYTES)


def encrypt(org_id: UUID, holder: Holder, plain: bytes, context: bytes) -> bytes:
    """It opens only with the same `context`, which says where it belongs."""
    key, nonce = key_for(org_id, holder), secrets.token_bytes(NONCE_BYTES)
    return key.header + nonce + key.ciphers[key.header].encrypt(nonce, plain, key.header + context)


def decrypt(org_id: UUID, sealed: bytes, context: bytes) -> bytes:
    return decrypt_with(cipher_for(org_id, sealed[:HEADER_BYTES]), sealed, context)


def decrypt_with(cipher: AESGCM, sealed: bytes, context: bytes) -> bytes:
    header, start = sealed[:HEADER_BYTES], HEADER_BYTES + NONCE_BYTES
    try:
        return cipher.decrypt(sealed[HEADER_BYTES:start], sealed[start:], header + context)
    except (InvalidTag, ValueError):
        raise BrokenSeal from None


def cipher_for(org_id: UUID, header: bytes) -> AESGCM:
    if len(header) < HEADER_BYTES or not header.startswith(ENCRYPTED):
        raise BrokenSeal
    holder_id = holder_of(header)
    if header not in (key := open_key(org_id, holder_id)).ciphers:
        key = open_key(org_id, holder_id, afresh=True)  # Another process may have rotated it.
    if header not in key.ciphers:
        raise _absence(org_id)
    return key.ciphers[header]


@lru_cache(4096)
def holder_of(header: bytes) -> UUID:
    return UUID(bytes=header[1:17])


def key_for(org_id: UUID, holder: Holder) -> Key:
    """Made now, if it has none. An org's is never made here: that would hide the loss of one."""
    if key := OPEN.peek(org_id, holder.id):
        return key
    if holder.id != org_id and _is_unmade(org_id, holder.id):
        for need in holder.needs:
            key_for(org_id, need)
        open_key(org_id, org_id)
        with store.locked(org_id):
            if _is_unmade(org_id, holder.id):
                add_version(org_id, holder.id, Record(needs=[need.id for need in holder.needs]))
    return open_key(org_id, holder.id)


def open_key(org_id: UUID, holder_id: UUID, *, afresh: bool = False) -> Key:
    if not afresh and (key := OPEN.peek(org_id, holder_id)):
        return key
    _, fill = OPEN.slot(org_id, holder_id)
    record = store.read(org_id, holder_id)
    if record and not record.versions:
        raise KeyDestroyed
    if record is None or not (versions := _living(org_id, record)):
        raise _absence(org_id)
    opened = {each.id: unwrap(org_id, holder_id, record, each) for each in versions}
    fill(key := Key.of(holder_id, opened), KEY_BYTES_IN_MEMORY * len(opened))
    return key


def add_version(org_id: UUID, holder_id: UUID, record: Record) -> None:
    """The caller holds the store's lock."""
    new = Version(id=secrets.randbits(31), created_at=timezone.now(), under=None, wrapped=b"")
    record.versions.append(wrap(org_id, holder_id, record, new, secrets.token_bytes(32)))
    store.write(org_id, holder_id, record)


def wrap(org_id: UUID, holder_id: UUID, record: Record, version: Version, secret: bytes) -> Version:
    """Under the latest version of what wraps it."""
    if holder_id == org_id:
        return version.model_copy(update={"wrapped": seal(secret, master_key(ORG_KEYS))})
    under = list(open_key(org_id, org_id).secrets)[-1]
    wrapped = seal(secret, _wrapping_key(org_id, holder_id, record, under))
    return version.model_copy(update={"under": under, "wrapped": wrapped})


def unwrap(org_id: UUID, holder_id: UUID, record: Record, version: Version) -> bytes:
    try:
        if version.under is None:
            return unseal(version.wrapped, master_key(ORG_KEYS))
        return unseal(version.wrapped, _wrapping_key(org_id, holder_id, record, version.under))
    except BrokenSeal:
        raise Unavailable(
            "The key store does not open under this master key; restore the right one."
        ) from None


def _wrapping_key(org_id: UUID, holder_id: UUID, record: Record, under: int) -> bytes:
    if under not in (org_key := open_key(org_id, org_id)).secrets:
        org_key = open_key(org_id, org_id, afresh=True)
    if under not in org_key.secrets:
        raise KeyMissing
    needed = b"".join(open_key(org_id, need).lasting(b"wrapping") for need in record.needs)
    return _subkey(org_key.secrets[under], b"wrapping" + holder_id.bytes + needed)


def _living(org_id: UUID, record: Record) -> list[Version]:
    """An old key backup may bring back keys from before their org was destroyed."""
    ended = _org_destroyed_at(org_id)
    return [each for each in record.versions if ended is None or each.created_at > ended]


def _is_unmade(org_id: UUID, holder_id: UUID) -> bool:
    record = store.read(org_id, holder_id)
    return record is None or bool(record.versions and not _living(org_id, record))


def _absence(org_id: UUID) -> KeyDestroyed | KeyMissing:
    """A destroyed org leaves one tombstone for all of its keys."""
    record = store.read(org_id, org_id)
    return KeyDestroyed() if record and not record.versions else KeyMissing()


def _org_destroyed_at(org_id: UUID) -> datetime | None:
    record = store.read(org_id, org_id)
    return record.destroyed_at if record else None


def _subkey(secret: bytes, purpose: bytes) -> bytes:
    return hmac.digest(secret, purpose, "sha256")
