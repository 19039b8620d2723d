"""The trust chain in a file: `chain.json`, and any later segments that Soulkeep added."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import ClassVar

from orgs import signing
from orgs.signing import Failure
from soulkeep.lib.errors import Invalid
from soulkeep.lib.progress import counted
from soulkeep.portability.files.containers import Members
from soulkeep.portability.files.jsonstream import pieces
from soulkeep.portability.formats.shapes import Count, FileShape, String, UtcTime

PUBLIC_KEY = "keys/public.key"
KEY_BYTES = 32
MOST_SEGMENTS = 1000


def chain_name(number: int) -> str:
    return "trust_chain/chain.json" if number == 1 else f"trust_chain/segment_{number}.json"


def private_key_name(number: int) -> str:
    return "keys/private.key" if number == 1 else f"keys/segment_{number}.key"


class Link(FileShape):
    payload_json: ClassVar[str] = ""

    seq: Count
    timestamp: UtcTime
    actor_did: String
    action: String
    payload_hash: String
    prev_hash: String
    signature: String = ""
    algorithm: String = signing.ALGORITHM
    public_key: String = ""

    def signed_fields(self) -> dict[str, object]:
        return self.model_dump(include=set(Link.model_fields) - {"signature"})


class Chain(FileShape):
    """For the schema only: a chain is read as a stream."""

    did: String
    public_key: String | None = None
    entries: list[Link]


@dataclass
class FileSegment:
    number: int
    public_key: str = ""
    did: str = ""
    length: int = 0
    tip: str = signing.GENESIS_HASH
    failure: Failure | None = None
    seed: bytes | None = None
    has_unknown_fields: bool = False

    @property
    def name(self) -> str:
        return chain_name(self.number)

    def links(self, members: Members) -> Iterator[Link]:
        if self.name not in members:
            return
        with members.reading(self.name) as stream:
            for piece in pieces(stream, self.name):
                if piece.key == "entries" and piece.number is not None:
                    link = Link.read(piece.value, f"{self.name}, {piece.place}")
                    self.has_unknown_fields |= bool(link.model_extra)
                    yield link
                elif piece.key in {None, "entries"}:
                    raise Invalid.field("file", f"{self.name} must hold a list named `entries`.")
                elif piece.key == "did" or (piece.key == "public_key" and self.number > 1):
                    said = Chain.read({"did": piece.value, "entries": []}, self.name).did
                    setattr(self, piece.key, said)
                else:
                    self.has_unknown_fields = True


def checked_segments(members: Members, now: datetime) -> list[FileSegment]:
    segments = []
    for number in count(1):
        segment = FileSegment(number)
        if number > 1 and segment.name not in members:
            break
        if number > MOST_SEGMENTS:
            raise Invalid.field("file", f"Has over {MOST_SEGMENTS:,} segments of a chain.")
        if number == 1 and (key := _key(members, PUBLIC_KEY)):
            segment.public_key = b64encode(key).decode()
        _check(segment, members, now)
        seed = _key(members, private_key_name(number))
        if seed and segment.public_key in {"", signing.public_key_of(seed)}:
            segment.seed = seed
        segments.append(segment)
    return segments


def _check(segment: FileSegment, members: Members, now: datetime) -> None:
    walk, key = signing.Walk(now), None
    for link in counted(segment.links(members), "Checking the trust chain"):
        # Only an entry that the old key signed can hand over to a new one.
        faults = {
            "public key mismatch": key not in {None, link.public_key},
            "bad signature": link.algorithm != signing.ALGORITHM,
        }
        failure = walk.step(link, before_signature=faults)  # type: ignore[arg-type]
        segment.failure = segment.failure or failure
        key = None if link.action == signing.ROTATED else link.public_key
    segment.length, segment.tip = walk.length, walk.tip
    segment.public_key = segment.public_key or key or ""
    if key and key != segment.public_key and not segment.failure:
        segment.failure = Failure(walk.length - 1, f"public key mismatch at seq {walk.length - 1}")


def _key(members: Members, name: str) -> bytes | None:
    if name in members and members[name].size != KEY_BYTES:
        raise Invalid.field("file", f"{name} must be {KEY_BYTES} raw bytes.")
    return members.read(name) if name in members else None
