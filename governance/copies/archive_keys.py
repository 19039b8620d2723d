"""An archive's keys: one for the whole, and one for each person and company in it.

The database holds them only wrapped. Each part's is under its owner's key in the key store, and
all of them under the archive's own, so destroying either leaves no copy of it open.
"""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self
from uuid import UUID, uuid5

from governance.copies.models import Archive
from orgs.encryption.keyring import OVERHEAD, Holder, KeyDestroyed, decrypt, encrypt, holder_of

KEY_BYTES, ID_BYTES = 32, 16


def holder_of_archives(soul_id: UUID) -> Holder:
    """Not the soul's own, since deleting a soul must leave its archives."""
    return Holder(uuid5(soul_id, "archives"))


class ArchiveKeys(NamedTuple):
    whole: bytes
    parts: dict[UUID, bytes]

    @classmethod
    def new(cls, owners: Iterable[UUID]) -> Self:
        parts = {owner: secrets.token_bytes(KEY_BYTES) for owner in owners}
        return cls(secrets.token_bytes(KEY_BYTES), parts)

    @classmethod
    def of(cls, archive: Archive) -> Self:
        """Without those of anyone who has been erased."""
        if archive.wrapped_keys is None:
            raise KeyDestroyed
        context, parts = _context(archive), {}
        plain = decrypt(archive.org_id, bytes(archive.wrapped_keys), context)
        for wrapped in _cut(plain[KEY_BYTES:], KEY_BYTES + OVERHEAD):
            with suppress(KeyDestroyed):
                parts[holder_of(wrapped[: 1 + ID_BYTES])] = decrypt(
                    archive.org_id, wrapped, context
                )
        return cls(plain[:KEY_BYTES], parts)

    def wrapped_for(self, archive: Archive) -> bytes:
        context, plain = _context(archive), bytearray(self.whole)
        for owner, key in self.parts.items():
            with suppress(KeyDestroyed):
                plain += encrypt(archive.org_id, Holder(owner), key, context)
        holder = Holder(archive.id, needs=(holder_of_archives(archive.soul_id),))
        return encrypt(archive.org_id, holder, bytes(plain), context)


def for_export(archive: Archive) -> Archive:
    """With its keys unwrapped, as the server that imports the org has another key store."""
    try:
        keys = ArchiveKeys.of(archive)
    except KeyDestroyed:
        archive.wrapped_keys = None
    else:
        archive.wrapped_keys = keys.whole + b"".join(o.bytes + k for o, k in keys.parts.items())
    return archive


def wrap_imported(archive: Archive) -> None:
    if archive.wrapped_keys is None:
        return
    plain, archive.wrapped_keys = bytes(archive.wrapped_keys), None
    pairs = _cut(plain[KEY_BYTES:], ID_BYTES + KEY_BYTES)
    parts = {UUID(bytes=pair[:ID_BYTES]): pair[ID_BYTES:] for pair in pairs}
    with suppress(KeyDestroyed):  # It has been revoked since.
        archive.wrapped_keys = ArchiveKeys(plain[:KEY_BYTES], parts).wrapped_for(archive)


def _context(archive: Archive) -> bytes:
    return b"archive" + archive.id.bytes


def _cut(joined: bytes, size: int) -> list[bytes]:
    return [joined[start : start + size] for start in range(0, len(joined) - size + 1, size)]
