"""Replaying a soul's chain, and holding the soul and its memories to what it signed."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from memory.models import Memory, Space
from orgs.schemas import FailureOut
from orgs.scopes import covering
from orgs.signing import IMPORTED
from soulkeep.lib.crypto import salted_digest
from souls.models import ChainEntry, Relationship, Soul
from souls.schemas import SegmentVerdict
from souls.services.chain import SIGNS_MARKS

MEMORIES_AT_ONCE = 1000


class _Signed(NamedTuple):
    """One entry's word on one memory: what it is, or with `before`, what it changed from."""

    seq: int
    memory_id: str
    # `Memory.digest` or `Memory.marks_digest`.
    of: str
    after: str
    before: str | None = None


class Ledger:
    """It keeps in mind only the memories that differ, so far, from what was last signed."""

    def __init__(self, soul: Soul) -> None:
        self._soul = soul
        self._waiting: list[_Signed] = []
        self._written: set[str] = set()
        self._differing: dict[tuple[str, str], _Signed] = {}
        self._broken: list[_Signed] = []
        self._humans: dict[str, tuple[int, str]] = {}
        self._signs_marks = False
        self._version: tuple[int, str] = (0, "")
        self._segments: list[dict[str, Any]] = []
        self.signers: set[str] = set()
        self.found = self._expected = 0

    def note(self, entry: ChainEntry) -> None:
        seq, payload = entry.seq, entry.payload
        self.signers.add(entry.actor_did)
        if entry.action == IMPORTED and payload:
            self._segments = payload["segments"]
        if "version" in payload:
            self._version = (seq, payload["digest"])
        self._humans |= {held: (seq, digest) for held, digest in payload.get("humans", {}).items()}
        if entry.action == "memory.forget":
            self._expected -= len(payload.get("ids", []))
        elif "digests" in payload:
            self._expected += len(payload["ids"])
            self._written.update(payload["ids"])
        self._waiting += self._signed_in(seq, payload)
        self._signs_marks |= SIGNS_MARKS in payload
        if len(self._waiting) >= MEMORIES_AT_ONCE:
            self._compare()

    def first_failure(self, length: int) -> FailureOut | None:
        self._compare()
        return (
            self._soul_failure()
            or self._memory_failure(length)
            or self._human_failure(length)
            or self._space_failure(length)
        )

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

    def _signed_in(self, seq: int, payload: dict[str, Any]) -> Iterator[_Signed]:
        for key, of in [("digests", "digest"), ("marks", "marks_digest")]:
            if key in payload:
                for memory_id, digest in zip(payload["ids"], payload[key], strict=True):
                    yield _Signed(seq, memory_id, of, digest)
        for memory_id, (before, after) in payload.get("rewritten", {}).items():
            yield _Signed(seq, memory_id, "digest", after, before)
        for memory_id, (before, after) in payload.get("changed", {}).items():
            # Until a chain signs every memory's marks, there may be nothing for it to follow from.
            yield _Signed(
                seq, memory_id, "marks_digest", after, before if self._signs_marks else None
            )

    def _compare(self) -> None:
        rows = Memory.objects.filter(public_id__in={signed.memory_id for signed in self._waiting})
        memories = {str(memory.public_id): memory for memory in rows.select_related("space")}
        self.found += len(self._written & memories.keys())
        for signed in self._waiting:
            if (memory := memories.get(signed.memory_id)) is None:
                continue  # It was erased, which the counts check.
            key, now = (signed.memory_id, signed.of), getattr(memory, signed.of)
            last = self._differing.pop(key, None)
            if signed.before not in {None, last.after if last else now} and not self._broken:
                self._broken.append(signed)
            if signed.after != now:
                self._differing[key] = signed
        self._waiting, self._written = [], set()

    def _soul_failure(self) -> FailureOut | None:
        soul, (seq, digest) = self._soul, self._version
        latest, snapshot = soul.versions.filter(number=soul.version).first(), soul.snapshot
        if latest and "features" not in latest.snapshot:  # No version of format 1 has them.
            del snapshot["features"]
        if latest is None or salted_digest(bytes(latest.salt), snapshot) != digest:
            return FailureOut(seq=seq, reason=f"the soul differs from its version at seq {seq}")
        return None

    def _memory_failure(self, length: int) -> FailureOut | None:
        if first := min([*self._broken, *self._differing.values()], default=None):
            what = "its digest" if first.of == "digest" else "its signed state, marks or space"
            reason = f"memory {first.memory_id} differs from {what} at seq {first.seq}"
            return FailureOut(seq=first.seq, reason=reason)
        if unsigned := Memory.objects.filter(space__soul=self._soul).count() - self.found:
            return FailureOut(seq=length, reason=f"memories that no entry signs: {unsigned}")
        if missing := self._expected - self.found:
            reason = f"memories erased or restored unsigned: {abs(missing)}"
            return FailureOut(seq=length, reason=reason)
        return None

    def _human_failure(self, length: int) -> FailureOut | None:
        for held in Relationship.objects.filter(soul=self._soul).iterator():
            seq, digest = self._humans.get(str(held.id), (length, None))
            is_unsigned = digest is None and held.human and self._signs_marks
            if is_unsigned or digest not in {None, held.human_digest}:
                return FailureOut(
                    seq=seq, reason=f"the `human` text {held.id} is not as it was signed"
                )
        return None

    def _space_failure(self, length: int) -> FailureOut | None:
        """Reads go by `covered_by`, which must say no more than the scopes that were signed."""
        spaces = (
            Space.objects.filter(soul=self._soul).values_list("scopes", "covered_by").distinct()
        )
        placed = [*spaces, (self._soul.scopes, self._soul.covered_by)]
        if any(set(covered_by) != covering(scopes) for scopes, covered_by in placed):
            return FailureOut(seq=length, reason="a space is open to grants beyond its scopes")
        return None
