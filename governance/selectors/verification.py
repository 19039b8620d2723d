"""Checking the records, and the tables against them. Each check reads one snapshot, as a stream."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Min, QuerySet

from governance.models import Checkpoint
from governance.replay import Replay
from governance.schemas import OrgVerdict, SignedCheckpoint
from memory.models import Memory
from orgs.access import Access
from orgs.models import Head, Journal, Person, Record, Scope
from orgs.schemas import FailureOut
from orgs.selectors.access import as_grants
from orgs.selectors.people import IS_MEMBER
from orgs.selectors.records import journal_entries, registered_keys, verify_records
from orgs.selectors.scopes import prefetched_grants
from orgs.signing import IMPORTED, is_authentic, message_of
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import salted_digest, sha256_hex
from soulkeep.lib.errors import Invalid
from souls.models import ROOT_ROLE, ChainEntry, Soul, TrustChain
from souls.schemas import SegmentVerdict, Verification
from souls.selectors.chain import access_chain
from souls.selectors.souls import access_soul

MEMORIES_AT_ONCE = 1000
_DIGESTED = ["public_id", "space", "content", "layer", "domain", "speaker", "occurred_at", "salt"]


def verify_soul(
    access: Access, reference: str, checkpoint: SignedCheckpoint | None = None
) -> Verification:
    with org_transaction(access.org.id, as_snapshot=True):
        soul = access_soul(access, reference)
        chain, ledger = access_chain(access, soul), _Ledger(soul)
        verdict = verify_records(chain, chain.entries.all(), ledger.note)
        failure = verdict.first_failure
        if not failure and checkpoint:
            end = _opened(checkpoint)["chains"].get(str(soul.id))
            failure = end and _cut(chain, chain.entries.all(), end)
        failure = failure or ledger.first_failure(chain.length)
        segments = list(ledger.segments())
        faults = (segment.first_failure for segment in segments if not segment.valid)
        failure = failure or next(faults, None)
        span = chain.entries.aggregate(span=Max("timestamp") - Min("timestamp"))["span"]
    return Verification(
        valid=not failure,
        first_failure=failure or None,
        length=chain.length + sum(segment.length for segment in segments),
        segments=segments,
        soul=soul.name,
        did=soul.did,
        signers=sorted(ledger.signers),
        time_span_seconds=None if span is None else span.total_seconds(),
        memories_checked=ledger.found,
    )


def verify_org(access: Access, checkpoint: SignedCheckpoint | None = None) -> OrgVerdict:
    entries, replay = journal_entries(access), Replay()
    with org_transaction(access.org.id, as_snapshot=True):
        journal = Journal.objects.get()
        verdict = verify_records(
            journal, entries, lambda e: replay.apply(e.action, e.scope, e.payload)
        )
        failure, discrepancies = verdict.first_failure, []
        if not failure:
            discrepancies = list(replay.differences(_tables(access)))
        if not failure and checkpoint:
            statement = _opened(checkpoint)
            failure = _cut(journal, entries, statement["journal"])
            discrepancies += _cut_chains(
                {s: end for s, end in statement["chains"].items() if s not in replay.deleted}
            )
    return OrgVerdict(
        valid=not failure and not discrepancies,
        length=journal.length,
        first_failure=failure,
        discrepancies=discrepancies,
    )


def visible_checkpoints(access: Access) -> QuerySet[Checkpoint]:
    access.require_auditor("see checkpoints")
    return Checkpoint.objects.order_by("-created_at", "-id")


class _Ledger:
    """Follows a chain, and holds the soul and its memories to what it signed."""

    def __init__(self, soul: Soul) -> None:
        self._soul = soul
        self._waiting: dict[str, tuple[int, str]] = {}
        self._failure: FailureOut | None = None
        self._version: tuple[int, str] = (0, "")
        self._segments: list[dict[str, Any]] = []
        self.signers: set[str] = set()
        self.found = self._expected = 0

    def note(self, entry: ChainEntry) -> None:
        payload = entry.payload
        self.signers.add(entry.actor_did)
        if entry.action == IMPORTED and payload:
            self._segments = payload["segments"]
        if "version" in payload:
            self._version = (entry.seq, payload["digest"])
        if entry.action == "memory.forget":
            self._expected -= len(payload.get("ids", []))
        elif "digests" in payload:
            self._expected += len(payload["ids"])
            for memory_id, digest in zip(payload["ids"], payload["digests"], strict=True):
                self._waiting[memory_id] = (entry.seq, digest)
            if len(self._waiting) >= MEMORIES_AT_ONCE:
                self._compare()

    def first_failure(self, length: int) -> FailureOut | None:
        self._compare()
        soul, (seq, digest) = self._soul, self._version
        latest = soul.versions.filter(number=soul.version).first()
        if latest is None or salted_digest(bytes(latest.salt), soul.snapshot) != digest:
            return FailureOut(seq=seq, reason=f"the soul differs from its version at seq {seq}")
        if self._failure:
            return self._failure
        if unsigned := Memory.objects.filter(space__soul=soul).count() - self.found:
            return FailureOut(seq=length, reason=f"memories that no entry signs: {unsigned}")
        if missing := self._expected - self.found:
            return FailureOut(
                seq=length, reason=f"memories erased or restored unsigned: {abs(missing)}"
            )
        return None

    def segments(self) -> Iterator[SegmentVerdict]:
        """Each was checked on its way in, and the entry of the import signs what was found."""
        stored = {segment.number: segment.digest for segment in self._soul.segments.iterator(1)}
        for number, signed in enumerate(self._segments, start=1):
            failure = signed["first_failure"]
            is_intact = stored.get(number) == signed["digest"]
            if not is_intact:
                failure = {"seq": 0, "reason": f"segment {number} has changed since its import"}
            yield SegmentVerdict(
                is_intact=is_intact,
                valid=not failure,
                length=signed["length"],
                first_failure=failure,
            )

    def _compare(self) -> None:
        for memory in Memory.objects.filter(public_id__in=self._waiting).only(*_DIGESTED):
            seq, digest = self._waiting[str(memory.public_id)]
            self.found += 1
            if memory.digest != digest and not (self._failure and self._failure.seq <= seq):
                reason = f"memory {memory.public_id} differs from its digest at seq {seq}"
                self._failure = FailureOut(seq=seq, reason=reason)
        self._waiting.clear()


def _opened(checkpoint: SignedCheckpoint) -> Any:
    is_ours = checkpoint.public_key in registered_keys(Journal.objects.get())
    if is_ours and is_authentic(checkpoint.statement, checkpoint.signature, checkpoint.public_key):
        statement = json.loads(checkpoint.statement)
        if "chains" in statement:  # The same key signs journal entries.
            return statement
    raise Invalid.field("checkpoint", "Has been changed, or is not signed by a key of this org.")


def _cut(head: Head, records: QuerySet[Record], end: dict[str, Any]) -> FailureOut | None:
    seq = end["length"] - 1
    last = records.filter(seq=seq).first()
    if last and seq < head.length and sha256_hex(message_of(last)) == end["tip"]:
        return None
    return FailureOut(seq=seq, reason=f"cut short or rewritten since the checkpoint, at seq {seq}")


def _cut_chains(ends: dict[str, Any]) -> Iterator[str]:
    chains = {str(chain.soul_id): chain for chain in TrustChain.objects.all()}
    for soul_id, end in ends.items():
        chain = chains.get(soul_id)
        if chain is None or _cut(chain, chain.entries.all(), end):
            yield f"The chain of soul {soul_id} has been cut short or rewritten."


def _tables(access: Access) -> Replay:
    members = Person.objects.filter(IS_MEMBER).prefetch_related(prefetched_grants())
    souls = Soul.objects.exclude(role=ROOT_ROLE, did=access.org.root_did)
    return Replay(
        scopes=dict.fromkeys(Scope.objects.values_list("name", flat=True), True),
        members={
            str(member.id): (member.role, dict(as_grants(member.grants.all()).levels))
            for member in members.iterator(1000)
        },
        souls={
            str(soul_id): (scopes, lifecycle == Soul.Lifecycle.RETIRED)
            for soul_id, scopes, lifecycle in souls.values_list("id", "scopes", "lifecycle")
        },
    )
