from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from common.rest import problems
from orgs.api.join_page import join
from soulkeep import health

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="docs")),
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("join/<str:token>", join, name="join"),
    path("api/schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="schema"), name="docs"),
    path("api/v1/", include("governance.api")),
    path("api/v1/", include("memory.api")),
    path("api/v1/", include("souls.api")),
    path("api/v1/", include("orgs.api.urls")),
]

handler400 = problems.bad_request
handler404 = problems.not_found
handler500 = problems.server_error
