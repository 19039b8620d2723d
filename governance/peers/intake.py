"""What one step of receiving works with. It lasts for one transaction."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from governance.models import Carried, Peer
from governance.peers.bounds import within
from governance.peers.messages import Batch, Obstacle, Record
from governance.peers.proofs import Proofs
from governance.peers.tracking import rows_for
from memory.models import Memory
from memory.services.spaces import lock_spaces
from orgs.access import Access
from orgs.screening import Screen
from soulkeep.lib.chunks import chunks


class Intake:
    def __init__(
        self,
        access: Access,
        peer: Peer,
        batch: Batch,
        records: Mapping[UUID, Record],
        proofs: Proofs,
    ) -> None:
        self.access, self.peer, self.soul = access, peer, peer.soul
        self.batch, self.records, self._proofs = batch, records, proofs
        self.screen = Screen.of(access.org)
        self.obstacles: dict[UUID, Obstacle] = {}
        self.rows: dict[UUID, Carried] = {}
        # Those that are here, and within the pairing; and those that are outside it.
        self.memories: dict[UUID, Memory] = {}
        self.outside: dict[UUID, Memory] = {}

    def load(self, ids: Iterable[UUID]) -> None:
        self.rows = rows_for(self.peer, ids)
        related = Memory.objects.select_related("space__owner", "subject")
        found = [m for chunk in chunks(self.rows) for m in related.filter(public_id__in=chunk)]
        self.memories = {m.public_id: m for m in within(self.peer, found, self.rows.values())}
        self.outside = {m.public_id: m for m in found if m.public_id not in self.memories}

    def load_locked(self, ids: Iterable[UUID]) -> None:
        self.load(ids)
        lock_spaces(memory.space for memory in self.memories.values())
        self.load(list(self.rows))

    def signed(self, ids: Iterable[UUID]) -> dict[str, object]:
        """What our own entry says of where these changes came from."""
        seqs = set[int]()
        for each in ids:
            if record := self.records.get(each):
                seqs |= {record.written_in, record.changed_in}
            elif (seq := self.batch.erased.get(each)) is not None:
                seqs.add(seq)
        return {"peer": str(self.peer.id), "entries": self._proofs.signatures(seqs)}
