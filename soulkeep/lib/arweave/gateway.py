"""The operator's Arweave gateway. What is sent there is public, and stays for good."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import IO, Any
from urllib.parse import quote

import httpx2
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from django.conf import settings
from jwt import PyJWTError
from jwt.algorithms import RSAAlgorithm

from soulkeep.lib.arweave.transactions import Chunk, Tree, encode, signed, tree_of
from soulkeep.lib.errors import Conflict, Unavailable
from soulkeep.lib.files import rewound, scratch_file
from soulkeep.lib.guarded import Service

WINSTON_IN_AR = 10**12
TAGS = {"App-Name": "Soulkeep", "Content-Type": "application/octet-stream"}
# A node refuses chunks until it has taken in their transaction, which is paid for by then.
CHUNK_WAITS = (1, 2, 4, 8, 16, 32)


class NotOnArweave(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "The Arweave gateway does not have it. One that was just sent may take some minutes."
        )


def store(content: IO[bytes]) -> str:
    """Returns the id of its transaction, which is not yet in a block."""
    wallet, tree = _wallet(settings.ARWEAVE_WALLET or ""), tree_of(content)
    with _gateway() as gateway:
        reward = int(gateway.read("GET", f"price/{tree.size}"))
        if (price := Decimal(reward) / WINSTON_IN_AR) > settings.ARWEAVE_PRICE_LIMIT:
            raise Conflict(
                f"Arweave asks {price:f} AR for it, which is over SOULKEEP_ARWEAVE_PRICE_LIMIT."
            )
        after = gateway.read("GET", "tx_anchor").decode()
        transaction = signed(wallet, tree, TAGS, reward=reward, after=after)
        if is_small := len(tree.chunks) == 1:
            transaction["data"] = encode(rewound(content).read())
        with gateway.call("POST", "tx", json=transaction) as answer:
            if answer.status_code in {400, 410}:
                raise Conflict(f"Arweave refused it; check that the wallet has {price:f} AR.")
            answer.raise_for_status()
        for chunk in [] if is_small else tree.chunks:
            _send_chunk(gateway, content, tree, chunk)
    return str(transaction["id"])


def fetch(transaction_id: str, most_bytes: int) -> IO[bytes]:
    copy = scratch_file()
    with _gateway() as gateway, _data(gateway, transaction_id) as answer:
        if answer is None:
            raise NotOnArweave
        copy.writelines(gateway.blocks(answer, most_bytes))
    return rewound(copy)


def has(transaction_id: str) -> bool:
    with _gateway() as gateway, _data(gateway, transaction_id) as answer:
        return answer is not None


def mined_at(transaction_id: str) -> datetime | None:
    """The time of its block; None while it waits for one."""
    with _gateway() as gateway:
        with gateway.call("GET", f"tx/{quote(transaction_id, safe='')}/status") as answer:
            if answer.status_code == 404:
                raise NotOnArweave
            status = b"".join(gateway.blocks(answer.raise_for_status()))
        if answer.status_code == 202 or status == b"Pending":
            return None
        name = quote(json.loads(status)["block_indep_hash"], safe="")
        block = json.loads(gateway.read("GET", f"block/hash/{name}"))
        return datetime.fromtimestamp(block["timestamp"], UTC)


def _gateway() -> Service:
    return Service("The Arweave gateway", "SOULKEEP_ARWEAVE_URL", settings.ARWEAVE_URL)


@contextmanager
def _data(gateway: Service, transaction_id: str) -> Iterator[httpx2.Response | None]:
    """A gateway redirects `/ID` to another host, and a plain node has no `/raw/ID`."""
    name = quote(transaction_id, safe="")
    for path in (f"raw/{name}", name):
        with gateway.call("GET", path) as answer:
            if answer.status_code == 200 and "json" not in answer.headers.get("content-type", ""):
                yield answer
                return
            if answer.is_server_error or answer.status_code in {401, 402, 403, 429}:
                answer.raise_for_status()
    yield None


def _send_chunk(gateway: Service, content: IO[bytes], tree: Tree, chunk: Chunk) -> None:
    content.seek(chunk.start)
    body: dict[str, Any] = {
        "data_root": encode(tree.root),
        "data_size": str(tree.size),
        "data_path": encode(chunk.path),
        "offset": str(chunk.end - 1),
        "chunk": encode(content.read(chunk.end - chunk.start)),
    }
    for seconds in CHUNK_WAITS:
        try:
            gateway.read("POST", "chunk", json=body)
        except httpx2.HTTPError:
            time.sleep(seconds)
        else:
            return
    gateway.read("POST", "chunk", json=body)


@lru_cache(1)
def _wallet(text: str) -> RSAPrivateKey:
    try:
        key = RSAAlgorithm.from_jwk(text)
    except (AttributeError, PyJWTError, TypeError, ValueError):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise Unavailable("SOULKEEP_ARWEAVE_WALLET must be the JSON of a wallet's key file.")
    return key
