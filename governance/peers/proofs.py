"""Checking a batch against the entries of the sender's chain that came with it. No database."""

import json
from contextlib import suppress
from typing import Any
from uuid import UUID

from governance.peers.messages import Batch, Record
from memory.models import Memory
from orgs.signing import is_authentic
from soulkeep.lib.crypto import sha256_hex

_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Proofs:
    """The batch's own signature vouches for the keys that signed its entries."""

    def __init__(self, batch: Batch, did: str) -> None:
        self._named: dict[int, set[str]] = {}
        self._digests: dict[int, dict[str, str]] = {}
        self._kept: dict[int, dict[str, str]] = {}
        for seq, entry in batch.entries.items():
            with suppress(*_MALFORMED):
                signed = json.loads(entry.message)
                expected = (seq, did, sha256_hex(entry.payload_json))
                is_ours = (signed["seq"], signed["actor_did"], signed["payload_hash"]) == expected
                if is_ours and is_authentic(entry.message, entry.signature, signed["public_key"]):
                    self._read(seq, json.loads(entry.payload_json))
                    self._kept[seq] = {
                        "hash": sha256_hex(entry.message),
                        "public_key": signed["public_key"],
                        "signature": entry.signature,
                    }

    def names(self, seq: int, public_id: UUID) -> bool:
        return str(public_id) in self._named.get(seq, ())

    def signs(self, record: Record) -> bool:
        theirs = Memory(
            public_id=record.id,
            space_id=record.space,
            salt=bytes.fromhex(record.salt),
            **record.body.model_dump(),
        )
        signed = self._digests.get(record.written_in, {}).get(str(record.id))
        return signed == theirs.digest and self.names(record.changed_in, record.id)

    def signatures(self, seqs: set[int]) -> dict[str, dict[str, str]]:
        """For our own chain, which then says on whose word each change was made."""
        return {str(seq): self._kept[seq] for seq in sorted(seqs & self._kept.keys())}

    def _read(self, seq: int, payload: Any) -> None:
        digests = dict(zip(payload.get("ids", ()), payload.get("digests", ()), strict=False))
        digests |= {name: after for name, (_, after) in payload.get("rewritten", {}).items()}
        self._named[seq] = {*payload.get("ids", ()), *payload.get("changed", ()), *digests}
        self._digests[seq] = digests
