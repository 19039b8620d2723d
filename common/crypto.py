"""Canonical JSON, digests, and sealing under the master key."""

import hashlib
import hmac
import json
import secrets
from functools import cache

from django.conf import settings
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from common.errors import Unavailable


class BrokenSeal(Exception):
    """The bytes were sealed under another key, or were changed since."""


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


@cache
def master_key(purpose: str) -> bytes:
    """The master key's subkey for one purpose."""
    try:
        secret = settings.MASTER_KEY or settings.MASTER_KEY_FILE.read_text().strip()
    except FileNotFoundError:
        raise Unavailable(
            f"There is no master key: restore {settings.MASTER_KEY_FILE} "
            "or set SOULKEEP_MASTER_KEY."
        ) from None
    return derive_key(secret, purpose)


def seal(plain: bytes, key: bytes) -> bytes:
    return bytes(SecretBox(key).encrypt(plain))


def unseal(sealed: bytes, key: bytes) -> bytes:
    try:
        return SecretBox(key).decrypt(sealed)
    except CryptoError:
        raise BrokenSeal from None
