"""A soul's brief, and the values of the org's own fields."""

from rest_framework.response import Response

from memory.learning.schemas.fields import FieldQuery, Fields, NewValues
from memory.learning.selectors.fields import access_brief
from memory.learning.services.briefs import set_brief
from memory.learning.services.fields import read_fields, set_values
from soulkeep.api.base import OrgView, operation
from souls.briefs import Brief


class SoulBrief(OrgView):
    @operation("get_brief", {200: Brief})
    def get(self, soul: str) -> Response:
        return Response(access_brief(self.access, soul))

    @operation("set_brief", {200: Brief})
    def put(self, soul: str, body: Brief) -> Response:
        """Replace what a soul is told to remember and never to keep, and its fields. For admins."""
        return Response(set_brief(self.access, soul, body))


class FieldValues(OrgView):
    @operation("get_fields", {200: Fields})
    def get(self, soul: str, query: FieldQuery) -> Response:
        """Each field, with its value for a person and their company, or for a company alone."""
        return Response(read_fields(self.access, soul, query))

    @operation("set_fields", {200: Fields})
    def patch(self, soul: str, body: NewValues) -> Response:
        """Set or clear some values. One that is older than the current one joins the history."""
        return Response(set_values(self.access, soul, body))
