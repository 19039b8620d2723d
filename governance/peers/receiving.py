"""Taking a peer's batch in, step by step, so that what one change runs into stops no other."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from uuid import UUID

from governance.models import Peer
from governance.peers.changing import change_marks, erase, redact
from governance.peers.identity import propose_changes
from governance.peers.intake import Intake
from governance.peers.messages import Batch, Identity, Obstacle, Outcome, Record
from governance.peers.proofs import Proofs
from governance.peers.selectors import locked_peer
from governance.peers.storing import store
from governance.peers.tracking import catch_up, read_chain
from orgs.access import Access
from orgs.selectors.oversight import ON_HOLD
from orgs.services.orgs import lock_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import (
    Conflict,
    Forbidden,
    Interrupted,
    Invalid,
    NotFound,
    OverQuota,
    Refusal,
)

SLICES_OF_CHAIN = 10
# For finding which changes a gate refuses. The caller is waiting, and a hold may refuse them all.
SEARCH_SECONDS = 10

Step = Callable[[Intake, Sequence[UUID]], None]


def receive(access: Access, peer: Peer, batch: Batch, number: int) -> Outcome | None:
    """None if it must come again: nothing is stored until we know all that was erased here."""
    if batch.is_empty:
        return Outcome(number=number)
    if not peer.receives:
        raise Forbidden("This pairing is one way.")
    if all(_is_behind(access, peer) for _ in range(SLICES_OF_CHAIN)):
        return None
    return _Receiving(access, peer, batch).outcome(number)


def _is_behind(access: Access, peer: Peer) -> bool:
    with org_transaction(access.org.id):
        return read_chain(locked_peer(peer))


def _obstacle_in(refusal: Refusal) -> Obstacle:
    if isinstance(refusal, OverQuota):
        return Obstacle.QUOTA
    return Obstacle.HOLD if refusal.detail == ON_HOLD else Obstacle.POLICY


class _Receiving:
    def __init__(self, access: Access, peer: Peer, batch: Batch) -> None:
        self._access, self._peer, self._batch = access, peer, batch
        self._proofs = Proofs(batch, peer.soul.did)
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self._records: dict[UUID, Record] = {}
        self._obstacles: dict[UUID, Obstacle] = {}
        for public_id, sent in batch.records.items():
            try:
                record = self._records[public_id] = Record.parse(sent)
            except Invalid:
                self._obstacles[public_id] = Obstacle.POLICY
                continue
            if record.id != public_id or not self._proofs.signs(record):
                self._obstacles[public_id] = Obstacle.UNSIGNED
        for public_id, seq in batch.erased.items():
            if seq is not None and not self._proofs.names(seq, public_id):
                self._obstacles[public_id] = Obstacle.UNSIGNED

    def outcome(self, number: int) -> Outcome:
        batch, records = self._batch, self._records
        self._take(store, list(records))
        self._take(redact, [record.id for record in records.values() if record.is_redacted])
        self._take(change_marks, list(records))
        self._take(erase, list(batch.erased))
        self._take(erase, batch.recalled)
        with self._locked() as peer:
            with suppress(Invalid):
                if batch.identity:
                    propose_changes(self._access, peer, Identity.parse(batch.identity))
            count = len(batch.records) + len(batch.erased) + len(batch.recalled)
            peer.received += count - len(self._obstacles)
            peer.save(update_fields=["received"])
        return Outcome(number=number, obstacles=self._obstacles)

    def _take(self, step: Step, wanted: Sequence[UUID]) -> None:
        """In one transaction; or, if a gate refuses that, in halves."""
        if not (ids := [each for each in wanted if each not in self._obstacles]):
            return
        try:
            with self._locked() as peer:
                intake = Intake(self._access, peer, self._batch, self._records, self._proofs)
                step(intake, ids)
            self._obstacles |= intake.obstacles
        except Interrupted:
            raise
        except (Conflict, Forbidden, Invalid, NotFound) as refusal:
            if len(ids) == 1 or time.monotonic() > self._deadline:
                self._obstacles |= dict.fromkeys(ids, _obstacle_in(refusal))
                return
            random.shuffle(ids)  # So that time does not always run out before the same ones.
            self._take(step, ids[: len(ids) // 2])
            self._take(step, ids[len(ids) // 2 :])

    @contextmanager
    def _locked(self) -> Iterator[Peer]:
        """Every erasure takes the org's lock, so the chain has told us of them all."""
        with org_transaction(self._access.org.id):
            lock_org(self._access)
            catch_up(peer := locked_peer(self._peer))
            yield peer
