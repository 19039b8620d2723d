from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.continuity.schemas import GateOut, GateReport, NewGate, Pins
from governance.continuity.selectors import access_gate, described, gate_report_for, run_gate
from governance.continuity.services import pin_gate, remove_gate
from soulkeep.api.base import OrgView, operation

tagged = extend_schema(tags=["Continuity gate"])


@tagged
class GateDetail(OrgView):
    @operation("get_gate", {200: GateOut})
    def get(self, request: Request, soul: str) -> Response:
        return Response(described(access_gate(self.access, soul)))

    @operation("pin_gate", {200: GateOut})
    def put(self, request: Request, soul: str, body: NewGate) -> Response:
        """Set the assertions, with the soul as it is now for their baseline. For admins."""
        return Response(pin_gate(self.access, soul, body))

    @operation("remove_gate", {204: None})
    def delete(self, request: Request, soul: str) -> Response:
        remove_gate(self.access, soul)
        return Response(status=204)


@tagged
class GateRun(OrgView):
    @operation("run_gate", {200: GateReport}, repeatable=True)
    def post(self, request: Request, soul: str, body: Pins) -> Response:
        """Hold the soul, as it is now, to its baseline."""
        return Response(run_gate(self.access, soul, body))


@tagged
class MutationGate(OrgView):
    @operation("run_gate_on_mutation", {200: GateReport})
    def get(self, request: Request, mutation_id: UUID) -> Response:
        """What the gate would say to approving it."""
        return Response(gate_report_for(self.access, mutation_id))


urlpatterns = [
    path("souls/<str:soul>/gate", GateDetail.as_view()),
    path("souls/<str:soul>/gate/run", GateRun.as_view()),
    path("mutations/<uuid:mutation_id>/gate", MutationGate.as_view()),
]
