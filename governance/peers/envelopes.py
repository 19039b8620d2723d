"""Phrases, keys, and what is done to a message before it crosses the network. No database."""

import hmac
import re
import secrets
from base64 import b64decode, b64encode
from typing import Self, TypeVar

from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey
from nacl.signing import SigningKey, VerifyKey
from pydantic import BaseModel, ValidationError

from soulkeep.lib.crypto import BrokenSeal, derive_key, master_key, seal, unseal
from soulkeep.lib.errors import Conflict

PURPOSE = "peer keys"
# Each word is a proquint, of 16 bits. Whoever records a pairing can guess offline, so it has 128.
WORDS, _CONSONANTS, _VOWELS = 8, "bdfghjklmnprstvz", "aiou"
_WORD = (_CONSONANTS, _VOWELS, _CONSONANTS, _VOWELS, _CONSONANTS)
# A message's first byte says which key it is under.
UNDER_PHRASE, UNDER_KEYS = b"\x01", b"\x02"

Message = TypeVar("Message", bound=BaseModel)


def new_phrase() -> str:
    return "-".join("".join(map(secrets.choice, _WORD)) for _ in range(WORDS))


def tidy_phrase(typed: str) -> str:
    words = re.findall(r"[^\s-]+", typed.lower())
    pattern = "".join(f"[{letters}]" for letters in _WORD)
    if len(words) != WORDS or not all(re.fullmatch(pattern, word) for word in words):
        raise ValueError(f"Must be the {WORDS} words that the other server showed")
    return "-".join(words)


class Keys(BaseModel):
    """One side's secrets, for one pairing."""

    seed: str
    # Until the first exchange.
    phrase: str = ""

    @classmethod
    def new(cls, phrase: str) -> Self:
        return cls(seed=secrets.token_hex(32), phrase=phrase)

    @classmethod
    def opened(cls, sealed: bytes | memoryview | None) -> Self:
        return cls.model_validate_json(unseal(bytes(sealed or b""), master_key(PURPOSE)))

    def sealed(self) -> bytes:
        return seal(self.model_dump_json().encode(), master_key(PURPOSE))

    @property
    def public(self) -> str:
        """The key that checks our signatures, and then the one that encrypts for us."""
        return b64encode(bytes(self._signing.verify_key) + bytes(self._private.public_key)).decode()

    def digest(self, text: str) -> str:
        return hmac.digest(derive_key(self.seed, "digests"), text.encode(), "sha256")[:16].hex()

    def introduce(self, message: BaseModel) -> bytes:
        return UNDER_PHRASE + seal(message.model_dump_json().encode(), self._phrase_key)

    def read_introduction(self, sent: bytes, shape: type[Message]) -> Message:
        if not (self.phrase and sent.startswith(UNDER_PHRASE)):
            raise BrokenSeal
        return _parsed(unseal(sent[1:], self._phrase_key), shape)

    def wrap(self, message: BaseModel, theirs: str) -> bytes:
        """Both sides encrypt with one key, so it is the signature that tells who wrote it."""
        signed = self._signing.sign(message.model_dump_json().encode())
        return UNDER_KEYS + bytes(self._box(theirs).encrypt(bytes(signed)))

    def unwrap(self, sent: bytes, theirs: str, shape: type[Message]) -> Message:
        try:
            plain = VerifyKey(b64decode(theirs)[:32]).verify(self._box(theirs).decrypt(sent[1:]))
        except (CryptoError, ValueError):
            raise BrokenSeal from None
        return _parsed(plain, shape)

    def can_talk_to(self, theirs: str) -> bool:
        try:
            self._box(theirs)
        except (CryptoError, ValueError):
            return False
        return True

    def _box(self, theirs: str) -> Box:
        return Box(self._private, PublicKey(b64decode(theirs)[32:]))

    @property
    def _signing(self) -> SigningKey:
        return SigningKey(derive_key(self.seed, "signing"))

    @property
    def _private(self) -> PrivateKey:
        return PrivateKey(derive_key(self.seed, "encrypting"))

    @property
    def _phrase_key(self) -> bytes:
        return derive_key(self.phrase, "pairing")


def _parsed(plain: bytes, shape: type[Message]) -> Message:
    try:
        return shape.model_validate_json(plain)
    except ValidationError:
        raise Conflict(
            "The peer's message cannot be understood; run the same release on both servers."
        ) from None
