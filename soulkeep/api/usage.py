from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from governance.selectors.usage import OrgUsage, org_usage
from soulkeep.api.base import OrgView, operation


@extend_schema(tags=["Org"])
class Usage(OrgView):
    @operation("get_usage", {200: OrgUsage})
    def get(self, request: Request) -> Response:
        """What the org holds and asks, beside the quotas that the operator has set. For admins."""
        return Response(org_usage(self.access))


urlpatterns = [path("usage", Usage.as_view())]
