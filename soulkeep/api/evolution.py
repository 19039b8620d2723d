from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.services.evolution import propose_mutation
from governance.services.mutations import change_evolution, decide_mutation, roll_back
from orgs.oversight_schemas import ByStatus, Decision
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page
from souls.schemas import (
    Comparison,
    Diff,
    EvolutionChange,
    EvolutionOut,
    MutationOut,
    NewMutation,
    Rollback,
)
from souls.selectors.evolution import access_mutation, compare_versions, visible_mutations
from souls.selectors.souls import access_soul

tagged = extend_schema(tags=["Evolution"])


@tagged
class SoulMutations(OrgView):
    @operation("list_soul_mutations", {200: Page[MutationOut]})
    def get(self, request: Request, soul: str, query: ByStatus) -> Response:
        found = visible_mutations(self.access, query.status).filter(
            soul=access_soul(self.access, soul)
        )
        return self.page(found, query, MutationOut.of)

    @operation("propose_mutation", {201: MutationOut})
    def post(self, request: Request, soul: str, body: NewMutation) -> Response:
        """Propose a change to one trait. An autonomous soul takes a change of DNA at once."""
        return Response(MutationOut.of(propose_mutation(self.access, soul, body)), 201)


@tagged
class MutationList(OrgView):
    @operation("list_mutations", {200: Page[MutationOut]})
    def get(self, request: Request, query: ByStatus) -> Response:
        """The caller's own proposals, and those that they may decide, newest first."""
        return self.page(visible_mutations(self.access, query.status), query, MutationOut.of)


@tagged
class MutationDetail(OrgView):
    @operation("get_mutation", {200: MutationOut})
    def get(self, request: Request, mutation_id: UUID) -> Response:
        return Response(MutationOut.of(access_mutation(self.access, mutation_id)))


@tagged
class MutationApproval(OrgView):
    @operation("approve_mutation", {200: MutationOut})
    def post(self, request: Request, mutation_id: UUID, body: Decision) -> Response:
        """Apply it. Answers 409 if it has been decided, or is stale."""
        mutation = decide_mutation(self.access, mutation_id, approve=True, reason=body.reason)
        return Response(MutationOut.of(mutation))


@tagged
class MutationRejection(OrgView):
    @operation("reject_mutation", {200: MutationOut})
    def post(self, request: Request, mutation_id: UUID, body: Decision) -> Response:
        mutation = decide_mutation(self.access, mutation_id, approve=False, reason=body.reason)
        return Response(MutationOut.of(mutation))


@tagged
class EvolutionRules(OrgView):
    @operation("change_evolution", {200: EvolutionOut})
    def patch(self, request: Request, soul: str, body: EvolutionChange) -> Response:
        """Set how a soul may change. For admins."""
        return Response(EvolutionOut.of_soul(change_evolution(self.access, soul, body)))


@tagged
class VersionDiff(OrgView):
    @operation("compare_versions", {200: Diff})
    def get(self, request: Request, soul: str, query: Comparison) -> Response:
        return Response(compare_versions(self.access, soul, query))


@tagged
class VersionRollback(OrgView):
    @operation("roll_back", {201: MutationOut})
    def post(self, request: Request, soul: str, body: Rollback) -> Response:
        """Restore an earlier version as a new one; pending, if the org needs a second approver."""
        return Response(MutationOut.of(roll_back(self.access, soul, body)), 201)


urlpatterns = [
    path("souls/<str:soul>/mutations", SoulMutations.as_view()),
    path("souls/<str:soul>/evolution", EvolutionRules.as_view()),
    path("souls/<str:soul>/diff", VersionDiff.as_view()),
    path("souls/<str:soul>/rollback", VersionRollback.as_view()),
    path("mutations", MutationList.as_view()),
    path("mutations/<uuid:mutation_id>", MutationDetail.as_view()),
    path("mutations/<uuid:mutation_id>/approve", MutationApproval.as_view()),
    path("mutations/<uuid:mutation_id>/reject", MutationRejection.as_view()),
]
