"""What a client may say of itself, however it arrives."""

import unicodedata
from urllib.parse import urlsplit

from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyUrl

from orgs.clients import LOCAL, place_of
from soulkeep.lib.errors import Invalid

MOST_REDIRECTS, LONGEST_ADDRESS, LONGEST_NAME = 20, 1000, 80
# A browser would run or show these itself, where an app's own scheme hands the code to the app.
_BROWSERS_OWN = {"about", "blob", "data", "file", "ftp", "javascript", "vbscript", "ws", "wss"}


class Client(OAuthClientInformationFull):
    @property
    def label(self) -> str:
        """Without the characters that could hide or reorder the consent page's own words."""
        words = " ".join((self.client_name or "").split())
        shown = "".join(c for c in words if not unicodedata.category(c).startswith("C"))
        return shown[:LONGEST_NAME].strip() or "An unnamed client"

    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """The member decides what is granted, so a scope that we do not know is only ignored."""
        return requested_scope.split() if requested_scope else None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """Exactly; but an app on loopback listens on whichever port is free (RFC 8252)."""
        if redirect_uri and place_of(str(redirect_uri)) == LOCAL:
            known = [_without_port(each) for each in self.redirect_uris or []]
            if _without_port(redirect_uri) in known:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)

    def check_redirects(self) -> None:
        if not 1 <= len(self.redirect_uris or []) <= MOST_REDIRECTS:
            raise Invalid(f"A client needs from 1 to {MOST_REDIRECTS} redirect_uris.")
        if not all(map(_is_safe, self.redirect_uris or [])):
            raise Invalid(
                "A redirect must be https, http on loopback, or an app's own scheme, in at most "
                f"{LONGEST_ADDRESS:,} characters, with no fragment or password."
            )


def _without_port(address: AnyUrl) -> tuple[object, ...]:
    parts = urlsplit(str(address))
    return parts.username, parts.password, parts.hostname, parts._replace(netloc="")


def _is_safe(address: AnyUrl) -> bool:
    text = str(address)
    if len(text) > LONGEST_ADDRESS or "#" in text or address.username or address.password:
        return False
    try:
        place = place_of(text)
    except ValueError:
        return False
    return place == LOCAL if address.scheme == "http" else address.scheme not in _BROWSERS_OWN
