"""Arweave's transactions of format 2: the Merkle tree of their data, and their signature."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256, sha384
from typing import IO, Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256

from soulkeep.lib.files import size_of

LARGEST_CHUNK, SMALLEST_CHUNK = 256 * 1024, 32 * 1024


class Chunk(NamedTuple):
    start: int
    end: int
    # From the tree's root to its leaf.
    path: bytes


class Tree(NamedTuple):
    root: bytes
    size: int
    chunks: list[Chunk]


def encode(raw: bytes) -> str:
    return urlsafe_b64encode(raw).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def tree_of(content: IO[bytes]) -> Tree:
    level = []
    for start, end in _ranges(size_of(content)):
        digest, note = sha256(content.read(end - start)).digest(), end.to_bytes(32)
        # Data that fills its last chunk has an empty leaf after it, which is never sent.
        chunks = [Chunk(start, end, digest + note)] * (end > start)
        level.append(Tree(_node(digest, note), end, chunks))
    while len(level) > 1:
        level = [_joined(*level[first : first + 2]) for first in range(0, len(level), 2)]
    return level[0]


def signed(
    wallet: rsa.RSAPrivateKey, tree: Tree, tags: Mapping[str, str], *, reward: int, after: str
) -> dict[str, Any]:
    """Without its data. `after` is a recent block, which keeps it from being sent again later."""
    modulus = wallet.public_key().public_numbers().n.to_bytes(wallet.key_size // 8)
    pairs = [[name.encode(), value.encode()] for name, value in tags.items()]
    head = [b"2", modulus, b"", b"0", b"%d" % reward, decode(after)]
    message = _deep_hash([*head, pairs, b"%d" % tree.size, tree.root])
    signature = wallet.sign(message, padding.PSS(padding.MGF1(SHA256()), 32), SHA256())
    return {
        "format": 2,
        "id": encode(sha256(signature).digest()),
        "last_tx": after,
        "owner": encode(modulus),
        "tags": [{"name": encode(name), "value": encode(value)} for name, value in pairs],
        "target": "",
        "quantity": "0",
        "data": "",
        "data_size": str(tree.size),
        "data_root": encode(tree.root),
        "reward": str(reward),
        "signature": encode(signature),
    }


def _ranges(size: int) -> Iterator[tuple[int, int]]:
    start = 0
    while (left := size - start) >= LARGEST_CHUNK:
        is_next_small = 0 < left - LARGEST_CHUNK < SMALLEST_CHUNK
        end = start + ((left + 1) // 2 if is_next_small else LARGEST_CHUNK)
        yield start, end
        start = end
    yield start, size


def _joined(left: Tree, right: Tree | None = None) -> Tree:
    if right is None:
        return left
    step = (left.root, right.root, left.size.to_bytes(32))
    chunks = [c._replace(path=b"".join(step) + c.path) for c in left.chunks + right.chunks]
    return Tree(_node(*step), right.size, chunks)


def _node(*parts: bytes) -> bytes:
    return sha256(b"".join(sha256(part).digest() for part in parts)).digest()


def _deep_hash(value: bytes | list[Any]) -> bytes:
    if isinstance(value, bytes):
        return sha384(sha384(b"blob%d" % len(value)).digest() + sha384(value).digest()).digest()
    digest = sha384(b"list%d" % len(value)).digest()
    for item in value:
        digest = sha384(digest + _deep_hash(item)).digest()
    return digest
