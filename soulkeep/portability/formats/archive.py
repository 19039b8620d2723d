"""A `.soul` archive's own layer: which members are encrypted, and writing one."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.conf import settings
from django.utils import timezone

from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.portability.files.cipher import (
    OVERHEAD_BYTES,
    SALT_BYTES,
    Secret,
    Sink,
    check_derivations,
)
from soulkeep.portability.files.containers import Member, Members
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats.soul import ENCRYPTED, MANIFEST, SOUL

# These only repeat other members.
_COPIES = re.compile(r"dna\.md|state\.json|trust_chain/entry_\d+\.json")


def opened(members: Members, password: str | None) -> Members:
    """Its members under their plain names, less the copies."""
    if SOUL in members:
        return Members((name, m) for name, m in members.items() if not _COPIES.fullmatch(name))
    sealed = [name for name in members if name.endswith(ENCRYPTED)]
    most = settings.LIMITS.encrypted_members
    if len(sealed) > most:
        raise TooLarge.field(
            "file",
            f"Has {len(sealed):,} encrypted members; the limit is {most:,} "
            "(SOULKEEP_LIMIT_ENCRYPTED_MEMBERS).",
        )
    needed = [name for name in sealed if not _COPIES.fullmatch(name.removesuffix(ENCRYPTED))]
    check_derivations({_salt(members, name) for name in needed})
    if not password:
        raise Invalid.field("password", "This file is encrypted; give its password.")
    # Anyone could have added a plain member, and none of those is taken for the soul's.
    if strays := sorted(members.keys() - {*sealed, MANIFEST}):
        raise Invalid.field("file", f"Is encrypted, but its member {strays[0]} is not.")
    secret, plain = Secret(password), Members()
    for name in needed:
        size = members[name].size - OVERHEAD_BYTES
        plain[name.removesuffix(ENCRYPTED)] = Member(
            size, partial(_decrypted, members, name, secret)
        )
    # Now, so that a wrong password is refused at once.
    plain[SOUL].open().close()
    return Members({name: members[name] for name in members.keys() & {MANIFEST}} | plain)


def _salt(members: Members, name: str) -> bytes:
    with members.reading(name) as stream:
        return stream.read(SALT_BYTES)


def _decrypted(members: Members, name: str, secret: Secret) -> IO[bytes]:
    try:
        with members.reading(name) as stream:
            return secret.decrypted(stream)
    except BrokenSeal:
        if name == SOUL + ENCRYPTED:
            raise Invalid.field("password", "Is wrong, or the file is damaged.") from None
        raise Invalid.field("file", f"{name} is damaged.") from None


class ArchiveWriter:
    def __init__(self, archive: ZipFile, password: str | None = None) -> None:
        self._archive, self._secret = archive, Secret(password) if password else None

    @property
    def is_encrypted(self) -> bool:
        return self._secret is not None

    @contextmanager
    def member(self, name: str) -> Iterator[Sink]:
        secret = None if name == MANIFEST else self._secret
        info = ZipInfo(name + ENCRYPTED * bool(secret), timezone.now().timetuple()[:6])
        info.compress_type, info.external_attr = ZIP_DEFLATED, 0o600 << 16
        with self._archive.open(info, "w") as stream:
            sink: AbstractContextManager[Sink] = (
                secret.encrypting(stream) if secret else nullcontext(stream)
            )
            with sink as opened_sink:
                yield opened_sink

    def put(self, name: str, content: bytes) -> None:
        with self.member(name) as sink:
            sink.write(content)

    def put_json(self, name: str, value: object) -> None:
        self.put(name, encoded(value, indent=2))
