"""Who is calling, and whether they are calling too often."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from orgs.access import Access
from orgs.models import ApiKey
from orgs.rates import rate_of_key, rate_of_org
from orgs.services.connections import Admitted, authenticate_token
from orgs.services.keys import authenticate
from soulkeep.lib.errors import Unauthenticated
from soulkeep.lib.regulars import drop_regular, note_regular
from soulkeep.lib.throttle import throttle_all


class WithHeaders(Protocol):
    @property
    def headers(self) -> Mapping[str, str]: ...


def bearer_token(request: WithHeaders) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send an API key as `Authorization: Bearer KEY`.")
    return token.strip()


def admit(token: str, purpose: ApiKey.Purpose = ApiKey.Purpose.API) -> Access:
    """The way in for every request that bears a key: REST, MCP, SCIM and the gateway."""
    with _dropped_if_refused(token):
        access = authenticate(token, purpose)
    _count(token, access)
    return access


def admit_connection(token: str, resource: str) -> Admitted:
    """Likewise, for an OAuth access token."""
    with _dropped_if_refused(token):
        admitted = authenticate_token(token, resource)
    _count(token, admitted.access)
    return admitted


@contextmanager
def _dropped_if_refused(token: str) -> Iterator[None]:
    try:
        yield
    except Unauthenticated:
        drop_regular(token)
        raise


def _count(token: str, access: Access) -> None:
    note_regular(token, access.org.id, access.actor)
    if access.key:
        throttle_all(rate_of_key(access.key), rate_of_org(access.org))


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Access]:
        return None, admit(bearer_token(request))


class KeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = KeyAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
