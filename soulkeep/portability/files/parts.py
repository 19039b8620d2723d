"""A ZIP's members in parts, each encrypted under the keys of all whose it is.

The members are cut into pieces. Those with the same owners are compressed and encrypted together,
a batch at a time, and joining them again passes over what no key opens.
"""

import secrets
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from enum import IntEnum
from io import BytesIO
from typing import IO, Any, NamedTuple, Self
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from soulkeep.lib.files import rewound, scratch_file
from soulkeep.portability.files.cipher import NONCE_BYTES, Secret, Sink
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats.archive import ArchiveWriter

Owners = frozenset[UUID]
NOBODY = Owners()

MARK = b"SOULKEEP-ARCHIVE-1\n"
BATCH_BYTES = 8 * 1024**2
# The sizes of a part's list of owners and of its ciphertext. Two zeros end a batch.
_PART = struct.Struct(">II")
# A piece's place, its rank among those for that place, its kind and its size.
_PIECE = struct.Struct(">IIBI")


class Kind(IntEnum):
    NAME = 0  # It begins a member.
    BYTES = 1
    ITEM = 2  # Of a JSON list or object. Its comma depends on what else opens.


class Piece(NamedTuple):
    kind: Kind
    # The first that opens is taken; with none, the piece is left out.
    choices: list[tuple[Owners, bytes]]

    @classmethod
    def shared(cls, kind: Kind, content: bytes) -> Self:
        return cls(kind, [(NOBODY, content)])


class Owned:
    """In a JSON tree, a value that goes with any of its owners; the next choice then stands in."""

    def __init__(self, *choices: tuple[Owners, object]) -> None:
        self.choices = choices


class OwnedList:
    """In a JSON tree, a list that is left out, with its key, unless some of its `owners` open."""

    def __init__(self, owners: Iterable[Owners], items: Iterable[Owned]) -> None:
        self.owners, self.items = list(owners), items


class Pairs:
    """In a JSON tree, an object that is too large to hold."""

    def __init__(self, pairs: Iterable[tuple[str, object]]) -> None:
        self._pairs = pairs

    def items(self) -> Iterable[tuple[str, object]]:
        return self._pairs


def pieces_of(tree: Any, label: bytes = b"") -> Iterator[Piece]:
    """An iterator in it is written as a list."""
    if isinstance(tree, Owned):
        choices = [(owners, b"\n" + label + encoded(value)) for owners, value in tree.choices]
        yield Piece(Kind.ITEM, choices)
    elif isinstance(tree, dict | Pairs):
        yield Piece.shared(Kind.ITEM, label + b"{")
        for key, value in tree.items():
            yield from pieces_of(value, encoded(key) + b": ")
        yield Piece.shared(Kind.BYTES, b"}")
    elif isinstance(tree, list | Iterator | OwnedList):
        anyof, items = (
            (tree.owners, tree.items) if isinstance(tree, OwnedList) else ([NOBODY], tree)
        )
        yield Piece(Kind.ITEM, [(owners, label + b"[") for owners in anyof])
        for value in items:
            yield from pieces_of(value)
        yield Piece(Kind.BYTES, [(owners, b"]") for owners in anyof])
    else:
        yield Piece.shared(Kind.ITEM, label + encoded(tree))


def encrypted(pieces: Iterable[Piece], key: bytes, keys: Mapping[UUID, bytes]) -> IO[bytes]:
    """`key` covers the whole as well, so that a store cannot tell how many parts it has."""
    file, size = scratch_file(), 0
    file.write(MARK)
    batch: dict[Owners, bytearray] = defaultdict(bytearray)
    with Secret(key).encrypting(file) as sink:
        for place, piece in enumerate(pieces):
            for rank, (owners, content) in enumerate(piece.choices):
                batch[owners] += _PIECE.pack(place, rank, piece.kind, len(content)) + content
                size += len(content)
            if size > BATCH_BYTES:
                _write_batch(sink, batch, key, keys)
                batch.clear()
                size = 0
        _write_batch(sink, batch, key, keys)
    return rewound(file)


def join(file: IO[bytes], key: bytes, keys: Mapping[UUID, bytes], writer: ArchiveWriter) -> int:
    """Returns the number of owners whose keys were not given."""
    file.seek(len(MARK))
    lacking: set[UUID] = set()
    with Secret(key).decrypted(file) as plain, ExitStack() as member:
        sink: Sink = BytesIO()
        is_first = True
        for kind, content in _opened(plain, key, keys, lacking):
            if kind == Kind.NAME:
                member.close()
                sink, is_first = member.enter_context(writer.member(content.decode())), True
            else:
                sink.write(content if is_first or kind == Kind.BYTES else b"," + content)
                is_first = content.endswith((b"[", b"{"))
    return len(lacking)


def _write_batch(
    sink: Sink, batch: Mapping[Owners, bytearray], key: bytes, keys: Mapping[UUID, bytes]
) -> None:
    for owners, content in batch.items():
        in_order, nonce = sorted(owners), secrets.token_bytes(NONCE_BYTES)
        named = b"".join(owner.bytes for owner in in_order)
        sealed = nonce + _cipher(key, keys, in_order).encrypt(nonce, zlib.compress(content), named)
        sink.write(_PART.pack(len(named), len(sealed)) + named + sealed)
    sink.write(_PART.pack(0, 0))


def _opened(
    plain: IO[bytes], key: bytes, keys: Mapping[UUID, bytes], lacking: set[UUID]
) -> Iterator[tuple[int, bytes]]:
    best: dict[int, tuple[int, int, bytes]] = {}
    while sizes := plain.read(_PART.size):
        named, sealed = map(plain.read, _PART.unpack(sizes))
        owners = [UUID(bytes=named[start : start + 16]) for start in range(0, len(named), 16)]
        if not sealed:
            yield from (best[place][1:] for place in sorted(best))
            best.clear()
        elif absent := [owner for owner in owners if owner not in keys]:
            lacking.update(absent)
        else:
            nonce, rest = sealed[:NONCE_BYTES], sealed[NONCE_BYTES:]
            part = BytesIO(zlib.decompress(_cipher(key, keys, owners).decrypt(nonce, rest, named)))
            while header := part.read(_PIECE.size):
                place, rank, kind, size = _PIECE.unpack(header)
                found = (rank, kind, part.read(size))
                best[place] = min(found, best.get(place, found))


def _cipher(key: bytes, keys: Mapping[UUID, bytes], owners: list[UUID]) -> AESGCM:
    together = key + b"".join(keys[owner] for owner in owners)
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=b"a part of an archive").derive(together))
