"""The admin site. It registers no models: a `ModelAdmin` would write past the services."""

from typing import Any

from django.http import HttpRequest
from django.urls import URLPattern, path
from django.views.generic import RedirectView
from unfold.settings import get_config
from unfold.sites import UnfoldAdminSite


class Console(UnfoldAdminSite):  # type: ignore[misc]
    def has_permission(self, request: HttpRequest) -> bool:
        """Whoever is signed in. Each page then builds their Access."""
        return request.user.is_authenticated

    def get_urls(self) -> list[URLPattern]:
        """None of the admin's own: its search, history and autocomplete know nothing of orgs."""
        from allauth.account.views import logout

        from soulkeep.console.urls import PAGES

        sign_in = RedirectView.as_view(pattern_name="account_login", query_string=True)
        return [
            path("login/", sign_in, name="login"),
            path("logout/", logout, name="logout"),
            *(path(url, self.admin_view(page.as_view()), name=name) for url, page, name in PAGES),
        ]


site = Console()


def look(request: HttpRequest) -> dict[str, Any]:
    """A context processor: the theme's colours, for every page."""
    return {"colors": get_config()["COLORS"]}
