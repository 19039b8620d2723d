"""Changes to a soul, and the continuity gate that they must pass."""

from uuid import UUID

from rest_framework.response import Response

from governance.continuity.schemas import GateOut, GateReport, NewGate, Pins
from governance.continuity.selectors import access_gate, described, gate_report_for, run_gate
from governance.continuity.services import pin_gate, remove_gate
from governance.services.editing import change_evolution
from governance.services.mutations import decide_mutation, propose_mutation, roll_back
from orgs.oversight_schemas import ByStatus, Decision
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page
from souls.schemas import (
    Comparison,
    Diff,
    EvolutionChange,
    EvolutionOutcome,
    MutationOut,
    NewMutation,
    Rollback,
)
from souls.selectors.evolution import access_mutation, compare_versions, visible_mutations
from souls.selectors.souls import access_soul


class SoulMutations(OrgView):
    @operation("list_soul_mutations", {200: Page[MutationOut]})
    def get(self, soul: str, query: ByStatus) -> Response:
        found = visible_mutations(self.access, query.status).filter(
            soul=access_soul(self.access, soul)
        )
        return self.page(found, query, MutationOut.of)

    @operation("propose_mutation", {201: MutationOut})
    def post(self, soul: str, body: NewMutation) -> Response:
        """Propose a change to one trait. An autonomous soul takes a change of DNA at once."""
        return Response(MutationOut.of(propose_mutation(self.access, soul, body)), 201)


class MutationList(OrgView):
    @operation("list_mutations", {200: Page[MutationOut]})
    def get(self, query: ByStatus) -> Response:
        """The caller's own proposals, and those that they may decide, newest first."""
        return self.page(visible_mutations(self.access, query.status), query, MutationOut.of)


class MutationDetail(OrgView):
    @operation("get_mutation", {200: MutationOut})
    def get(self, mutation_id: UUID) -> Response:
        return Response(MutationOut.of(access_mutation(self.access, mutation_id)))


class MutationApproval(OrgView):
    @operation("approve_mutation", {200: MutationOut})
    def post(self, mutation_id: UUID, body: Decision) -> Response:
        """Apply it. Answers 409 if it has been decided, or is stale."""
        mutation = decide_mutation(self.access, mutation_id, approve=True, reason=body.reason)
        return Response(MutationOut.of(mutation))


class MutationRejection(OrgView):
    @operation("reject_mutation", {200: MutationOut})
    def post(self, mutation_id: UUID, body: Decision) -> Response:
        mutation = decide_mutation(self.access, mutation_id, approve=False, reason=body.reason)
        return Response(MutationOut.of(mutation))


class EvolutionRules(OrgView):
    @operation("change_evolution", {200: EvolutionOutcome, 202: EvolutionOutcome})
    def patch(self, soul: str, body: EvolutionChange) -> Response:
        """Set how a soul may change. For admins. Answers 202 if some of it awaits review."""
        outcome = change_evolution(self.access, soul, body)
        return Response(outcome, 202 if outcome.proposals else 200)


class VersionDiff(OrgView):
    @operation("compare_versions", {200: Diff})
    def get(self, soul: str, query: Comparison) -> Response:
        return Response(compare_versions(self.access, soul, query))


class VersionRollback(OrgView):
    @operation("roll_back", {201: MutationOut})
    def post(self, soul: str, body: Rollback) -> Response:
        """Restore an earlier version as a new one; pending, if the org needs a second approver."""
        return Response(MutationOut.of(roll_back(self.access, soul, body)), 201)


class GateDetail(OrgView):
    @operation("get_gate", {200: GateOut})
    def get(self, soul: str) -> Response:
        return Response(described(access_gate(self.access, soul)))

    @operation("pin_gate", {200: GateOut})
    def put(self, soul: str, body: NewGate) -> Response:
        """Set the assertions, with the soul as it is now for their baseline. For admins."""
        return Response(pin_gate(self.access, soul, body))

    @operation("remove_gate", {204: None})
    def delete(self, soul: str) -> Response:
        remove_gate(self.access, soul)
        return Response(status=204)


class GateRun(OrgView):
    @operation("run_gate", {200: GateReport}, repeatable=True)
    def post(self, soul: str, body: Pins) -> Response:
        """Hold the soul, as it is now, to its baseline."""
        return Response(run_gate(self.access, soul, body))


class MutationGate(OrgView):
    @operation("run_gate_on_mutation", {200: GateReport})
    def get(self, mutation_id: UUID) -> Response:
        """What the gate would say to approving it."""
        return Response(gate_report_for(self.access, mutation_id))
