"""Soul Protocol's cipher, as a stream: salt, nonce, AES-256-GCM ciphertext, tag."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from django.conf import settings

from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import TooLarge
from soulkeep.lib.files import blocks, rewound, scratch_file

SALT_BYTES, NONCE_BYTES, TAG_BYTES = 16, 12, 16
OVERHEAD_BYTES = SALT_BYTES + NONCE_BYTES + TAG_BYTES


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Secret:
    """A password, or a random key. One salt serves all that it encrypts, so it is derived once."""

    def __init__(self, secret: str | bytes) -> None:
        self._secret, self._salt = secret, secrets.token_bytes(SALT_BYTES)
        self._keys: dict[bytes, bytes] = {}

    @contextmanager
    def encrypting(self, sink: Sink) -> Iterator[Sink]:
        nonce = secrets.token_bytes(NONCE_BYTES)
        encryptor = Cipher(algorithms.AES(self._key(self._salt)), modes.GCM(nonce)).encryptor()

        class Encrypting:
            def write(self, data: bytes, /) -> object:
                return sink.write(encryptor.update(data))

        sink.write(self._salt + nonce)
        yield Encrypting()
        sink.write(encryptor.finalize() + encryptor.tag)

    def encrypted(self, plain: IO[bytes], *, mark: bytes = b"") -> IO[bytes]:
        sealed = scratch_file()
        sealed.write(mark)
        with self.encrypting(sealed) as sink:
            for block in blocks(plain):
                sink.write(block)
        return rewound(sealed)

    def decrypted(self, sealed: IO[bytes]) -> IO[bytes]:
        """Nothing is returned until all of it is known to be authentic."""
        salt, nonce, tail = sealed.read(SALT_BYTES), sealed.read(NONCE_BYTES), b""
        if len(nonce) < NONCE_BYTES:
            raise BrokenSeal
        decryptor = Cipher(algorithms.AES(self._key(salt)), modes.GCM(nonce)).decryptor()
        plain = scratch_file()
        for block in blocks(sealed):
            pending = tail + block
            plain.write(decryptor.update(pending[:-TAG_BYTES]))
            tail = pending[-TAG_BYTES:]
        try:
            decryptor.finalize_with_tag(tail)
        except (InvalidTag, ValueError):
            raise BrokenSeal from None
        return rewound(plain)

    def _key(self, salt: bytes) -> bytes:
        if isinstance(self._secret, bytes):
            return self._secret
        if salt not in self._keys:
            self._keys[salt] = Scrypt(salt, 32, n=2**17, r=8, p=1).derive(self._secret.encode())
        return self._keys[salt]


def check_derivations(salts: set[bytes]) -> None:
    """Each takes 128 MiB and a third of a second, by design."""
    most = settings.LIMITS.key_derivations
    if len(salts) > most:
        raise TooLarge.field(
            "file",
            f"Has {len(salts):,} encrypted members that each need a key of their own; the limit "
            f"is {most} (SOULKEEP_LIMIT_KEY_DERIVATIONS).",
        )
