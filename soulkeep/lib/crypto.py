"""Canonical JSON, digests, and sealing under the master key."""

import hashlib
import hmac
import json
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from soulkeep.lib.errors import Unavailable


class BrokenSeal(Exception):
    """The bytes were sealed under another key, or were changed since."""


class Subkey(bytes):
    """The master key's key for one purpose. It also opens what the previous master key sealed."""

    previous: bytes | None = None


def canonical_json(value: object) -> str:
    """Soul Protocol's canonical form: sorted keys, no spaces, ASCII only."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)


def sha256_hex(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def new_salt() -> bytes:
    return secrets.token_bytes(16)


def salted_digest(salt: bytes, value: object) -> str:
    """A digest that proves `value` while the salt exists, and says nothing once it is gone."""
    return hmac.new(salt, canonical_json(value).encode(), "sha256").hexdigest()


def derive_key(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), purpose.encode(), "sha256")


def read_secret(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return None


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def master_secret() -> str:
    if secret := settings.MASTER_KEY or read_secret(settings.MASTER_KEY_FILE):
        return str(secret)
    raise Unavailable(
        f"There is no master key: restore {settings.MASTER_KEY_FILE} or set SOULKEEP_MASTER_KEY."
    )


def master_key_source() -> str:
    return settings.MASTER_KEY_SOURCE or f"the file {settings.MASTER_KEY_FILE}"


@cache
def master_key(purpose: str) -> Subkey:
    key = Subkey(derive_key(master_secret(), purpose))
    if previous := settings.PREVIOUS_MASTER_KEY or read_secret(settings.PREVIOUS_MASTER_KEY_FILE):
        key.previous = derive_key(previous, purpose)
    return key


def seal(plain: bytes, key: bytes) -> bytes:
    return bytes(SecretBox(key).encrypt(plain))


def unseal(sealed: bytes, key: bytes) -> bytes:
    with suppress(CryptoError):
        return SecretBox(key).decrypt(sealed)
    if isinstance(key, Subkey) and key.previous:
        return unseal(sealed, key.previous)
    raise BrokenSeal


def reseal(sealed: bytes, key: Subkey) -> bytes:
    """The same secret under the current master key; the same bytes if it already is."""
    try:
        SecretBox(key).decrypt(sealed)
    except CryptoError:
        return seal(unseal(sealed, key), key)
    return sealed
