from typing import Any

from django.http import StreamingHttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.erasure.download import export_person, open_memories
from governance.erasure.people import erase_person
from governance.schemas import Opened, OpenRequest, OpenSearch, PersonalData, Queued
from orgs.oversight_schemas import Pause
from orgs.services.people import set_pause
from soulkeep.api.base import OrgView, operation
from soulkeep.api.people import PersonDetail

tagged = extend_schema(tags=["People"])


@tagged
class PersonErasure(PersonDetail):
    @operation("erase_person", {202: Queued})
    def delete(self, request: Request, user_id: str) -> Response:
        """Erase a person from every soul. The job's `result` has the receipt and the mentions."""
        return Response(Queued(job_id=erase_person(self.access, user_id).id), 202)


@tagged
class Export(OrgView):
    @operation("export_person", {200: PersonalData}, repeatable=True)
    def post(self, request: Request, body: OpenRequest) -> Any:
        """All that is held about the caller, or about someone whom they serve or administer."""
        return StreamingHttpResponse(export_person(self.access, body), "application/json")


@tagged
class Openings(OrgView):
    @operation("open_memory", {200: Opened}, repeatable=True)
    def post(self, request: Request, body: OpenSearch) -> Response:
        """Up to 200 of a person's memories, across souls. An admin's look is shown to them."""
        return Response(open_memories(self.access, body))


@tagged
class Pauses(OrgView):
    @operation("pause_memory", {200: Pause})
    def post(self, request: Request, body: Pause) -> Response:
        """Stop, or start again, remembering anything new about the caller or the person served."""
        set_pause(self.access, body)
        return Response(body)


urlpatterns = [
    path("people/<path:user_id>", PersonErasure.as_view()),
    path("exports", Export.as_view()),
    path("openings", Openings.as_view()),
    path("pause", Pauses.as_view()),
]
