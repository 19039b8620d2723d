from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from soulkeep.api import github, peers, problems
from soulkeep.channels import http as channels
from soulkeep.console import errors
from soulkeep.console.site import site
from soulkeep.scim import http as scim

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="docs"),
    path("api/v1/", include("soulkeep.api.urls")),
    path("scim/v2/<path:resource>", scim.serve),
    path("hooks/github/<uuid:org_id>/<uuid:hook_id>", github.receive),
    path("peers/<uuid:org_id>/<uuid:peer_id>", peers.receive),
    path("channels/<uuid:org_id>/<uuid:channel_id>", channels.serve),
    path("", include("soulkeep.console.signin.urls")),
    path("console", RedirectView.as_view(pattern_name="admin:index")),
    path("console/", site.urls),
]

handler400 = problems.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = problems.server_error
