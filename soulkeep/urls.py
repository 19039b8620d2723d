from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from common.rest import problems
from console import errors
from console.site import site

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="docs"),
    path("api/v1/", include("portability.api.transfers")),
    path("api/v1/", include("portability.api.archives")),
    path("api/v1/", include("portability.api.attachments")),
    path("api/v1/", include("governance.api.orgs")),
    path("api/v1/", include("governance.api.evolution")),
    path("api/v1/", include("governance.api.privacy")),
    path("api/v1/", include("governance.api.proof")),
    path("api/v1/", include("governance.api.usage")),
    path("api/v1/", include("governance.api.interview")),
    path("api/v1/", include("continuity.api.urls")),
    path("api/v1/", include("cognition.api.learning")),
    path("api/v1/", include("cognition.api.routines")),
    path("api/v1/", include("cognition.api.context")),
    path("api/v1/", include("cognition.api.conversations")),
    path("api/v1/", include("integrations.api")),
    path("api/v1/", include("memory.api.memories")),
    path("api/v1/", include("memory.api.governing")),
    path("api/v1/", include("souls.api")),
    path("api/v1/", include("orgs.api.urls")),
    path("", include("console.signin.urls")),
    path("console", RedirectView.as_view(pattern_name="admin:index")),
    path("console/", site.urls),
]

handler400 = problems.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = problems.server_error
