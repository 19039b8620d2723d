"""Running a soul's gate. It changes nothing, and leaves no mark on the read log."""

from collections.abc import Sequence
from copy import copy
from uuid import UUID

from django.db.models import Prefetch, QuerySet

from governance.continuity import assertions
from governance.continuity.schemas import Assertion, GateOut, GateReport, Pins, Result
from memory.context.prompting import identity_sections
from memory.inner_life.models import Gate, PinnedAssertion
from memory.models import Memory
from memory.recall.search import search_in
from memory.schemas import RecallQuery
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from soulkeep.lib.crypto import salted_digest
from soulkeep.lib.errors import Forbidden, NotFound
from souls import traits
from souls.models import Mutation, Soul
from souls.schemas import CoreMemory, SoulOut
from souls.selectors.evolution import access_mutation, changes_in
from souls.selectors.souls import access_soul
from souls.selectors.state import state_of

NO_GATE = "This soul has no continuity gate."


def shared_view(access: Access, soul: Soul) -> View:
    """A gate gives one answer whoever runs it, and never reads anyone's own memory."""
    return open_view(Access.operator(access.org), str(soul.id), None)


class Probe:
    """Reads a soul's values for some assertions. Each question is asked once."""

    def __init__(self, access: Access, soul: Soul, salt: bytes) -> None:
        self._access, self._soul, self._salt = access, soul, salt
        self._recalled: dict[str, list[str]] = {}

    def value(self, assertion: Assertion, snapshot: traits.Snapshot) -> list[str]:
        if assertion.path == assertions.RECALL:
            return sorted(self.recalled(assertion))
        if assertion.path == assertions.PROMPT:
            prompt = self._prompt(snapshot)
            sought = assertion.phrases or snapshot.get(traits.AXIOMS, [])
            parts = [phrase for phrase in sought if phrase in prompt]
        else:
            parts = assertions.parts_at(snapshot, assertion.path)
        return [salted_digest(self._salt, part) for part in parts]

    def recalled(self, assertion: Assertion) -> list[str]:
        """Best first."""
        if assertion.name not in self._recalled:
            query = RecallQuery.of(query=assertion.question, limit=assertion.limit)
            found = search_in(shared_view(self._access, self._soul), query)
            self._recalled[assertion.name] = [str(memory.id) for memory in found]
        return self._recalled[assertion.name]

    def _prompt(self, snapshot: traits.Snapshot) -> str:
        soul = copy(self._soul)
        for field, value in snapshot.items():
            setattr(soul, field, value)
        core = CoreMemory(persona=soul.persona, human="")
        described = SoulOut.of_soul(soul, state_of(self._access, soul, soul), core)
        return "\n\n".join(identity_sections(described))


def pin_of(gate: Gate, row: PinnedAssertion) -> str:
    digest = salted_digest(bytes(gate.salt), [row.position, row.stated, row.baseline])
    return f"{row.stated['severity']}:{digest}"


def digests_of(gate: Gate) -> dict[str, str]:
    """Of the whole policy, and the whole baseline. The salt keeps them from confirming a guess."""
    rows, salt = gate.assertions.all(), bytes(gate.salt).hex()
    return {
        "policy_sha256": assertions.sha256_of([salt, *(row.stated for row in rows)]),
        "baseline_sha256": assertions.sha256_of([salt, *(row.baseline for row in rows)]),
    }


def gates() -> QuerySet[Gate]:
    rows = Prefetch("assertions", PinnedAssertion.objects.order_by("position"))
    return Gate.objects.select_related("soul").prefetch_related(rows)


def _flaw_in(gate: Gate) -> str | None:
    """Whoever can forget a memory can erase an assertion, and must not thereby open the gate."""
    found = {pin_of(gate, row) for row in gate.assertions.all()}
    if not found <= set(gate.pins):
        return "An assertion, or its baseline, does not match its pin."
    if not found or any(pin.startswith("critical") for pin in set(gate.pins) - found):
        return "An assertion went with an erasure."
    return None


class Trial:
    """One gate, to hold candidates to."""

    def __init__(self, access: Access, gate: Gate, pins: Pins | None = None) -> None:
        self._gate, self._digests = gate, digests_of(gate)
        self._probe = Probe(access, gate.soul, bytes(gate.salt))
        self._problem = _flaw_in(gate)
        for name, expected in pins or []:
            if expected not in {None, self._digests[name]}:
                self._problem = f"The {name.removesuffix('_sha256')} does not match the pin given."

    def of(self, candidate: traits.Snapshot) -> GateReport:
        if self._problem:
            return GateReport(
                status="invalid",
                problem=self._problem,
                results=[],
                candidate_sha256=None,
                **self._digests,
            )
        baseline = {row.stated["name"]: row.baseline for row in self._gate.assertions.all()}
        chosen = assertions_of(self._gate)
        values = {assertion.name: self._probe.value(assertion, candidate) for assertion in chosen}
        results = [
            Result.of(a, holds=assertions.holds(a.test, baseline[a.name], values[a.name]))
            for a in chosen
        ]
        is_blocked = any(result.severity == "critical" and not result.holds for result in results)
        return GateReport(
            status="regression" if is_blocked else "pass",
            problem=None,
            results=results,
            candidate_sha256=assertions.sha256_of(
                [bytes(self._gate.salt).hex(), _without_features(candidate), values]
            ),
            **self._digests,
        )

    def blocks_embedder(self) -> bool:
        """Only for what an embedder can be to blame for: a memory that is served, and not found."""
        for row in self._gate.assertions.all():
            assertion = Assertion.parse(row.stated)
            if assertion.question and assertion.severity == "critical":
                active = Memory.objects.filter(
                    public_id__in=row.baseline, state=Memory.State.ACTIVE
                )
                found = self._probe.value(assertion, {})
                if active.count() == len(row.baseline) and not assertions.holds(
                    assertion.test, row.baseline, found
                ):
                    return True
        return False

    def of_changes(self, changes: Sequence[tuple[str, object, object]]) -> GateReport:
        return self.of(traits.with_changes(self._gate.soul.snapshot, changes))


def _without_features(candidate: traits.Snapshot) -> traits.Snapshot:
    """No assertion is about them, and a digest that a deployment has noted must stay the same."""
    return {field: value for field, value in candidate.items() if field != "features"}


def assertions_of(gate: Gate) -> list[Assertion]:
    return [Assertion.parse(row.stated) for row in gate.assertions.all()]


def described(gate: Gate) -> GateOut:
    stated = assertions_of(gate)
    return GateOut.of(
        gate,
        assertions=stated,
        pinned_at=gate.created_at,
        erased_assertions=len(gate.pins) - len(stated),
        **digests_of(gate),
    )


@in_org
def find_gate(access: Access, reference: str) -> Gate | None:
    soul = access_soul(access, reference)
    access.require_admin("manage a continuity gate")
    return gates().filter(soul=soul).first()


def access_gate(access: Access, reference: str) -> Gate:
    if gate := find_gate(access, reference):
        return gate
    raise NotFound(NO_GATE)


@in_org
def run_gate(access: Access, reference: str, pins: Pins) -> GateReport:
    """On the soul as it is now."""
    gate = access_gate(access, reference)
    return Trial(access, gate, pins).of(gate.soul.snapshot)


@in_org
def gate_report_for(access: Access, mutation_id: UUID, pins: Pins | None = None) -> GateReport:
    mutation = access_mutation(access, mutation_id)
    if not access.may_review(mutation.soul.scopes):
        raise Forbidden("Only those who may decide a proposal can run the gate on it.")
    if report := gate_reports(access, [mutation], pins).get(mutation.id):
        return report
    raise NotFound("No gate applies: the soul has none, or the proposal is decided or personal.")


def gate_reports(
    access: Access, mutations: Sequence[Mutation], pins: Pins | None = None
) -> dict[UUID, GateReport]:
    """For those that are pending, that the caller may decide, and whose soul has a gate."""
    gated = [
        mutation
        for mutation in mutations
        if mutation.status == Mutation.Status.PENDING and access.may_review(mutation.soul.scopes)
        if not (mutation.trait == traits.HUMAN and mutation.person_id)
    ]
    found = gates().filter(soul__in={mutation.soul_id for mutation in gated})
    trials = {gate.soul_id: Trial(access, gate, pins) for gate in found}
    gated = [mutation for mutation in gated if mutation.soul_id in trials]
    changes = changes_in(gated)
    return {m.id: trials[m.soul_id].of_changes(changes[m.id]) for m in gated}
