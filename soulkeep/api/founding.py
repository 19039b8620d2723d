"""Founding a soul by interview."""

from rest_framework.response import Response

from governance.services.interview import found_soul
from memory.inner_life.schemas.founding import Answers, Charter, Draft, Founded, Interview
from memory.inner_life.services.drafting import draft_charter, questions
from soulkeep.api.base import OrgView, operation


class Founding(OrgView):
    @operation("get_interview", {200: Interview})
    def get(self) -> Response:
        """The three rounds of questions."""
        return Response(questions())

    @operation("found_soul", {201: Founded})
    def post(self, body: Charter) -> Response:
        """Create a soul from a draft that has been reviewed. For admins."""
        return Response(found_soul(self.access, body), 201)


class Drafting(OrgView):
    @operation("draft_charter", {200: Draft}, repeatable=True)
    def post(self, body: Answers) -> Response:
        """Turn the answers into axioms, a self-description and a first seed. For admins."""
        return Response(draft_charter(self.access, body))
