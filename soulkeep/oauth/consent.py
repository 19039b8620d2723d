"""A client's request on its way to the consent page, and the answer on its way back.

It travels signed in the address, so nothing is stored for a request that nobody approves.
"""

from datetime import timedelta

from django.core import signing
from django.urls import reverse
from mcp.server.auth.provider import construct_redirect_uri

from orgs.connection_schemas import ConnectionRequest
from soulkeep.lib.errors import Invalid

# Long enough to sign in, with a forgotten password.
GOOD_FOR = timedelta(hours=1)
_SALT = "connection request"


def consent_address(asked: ConnectionRequest) -> str:
    signed = signing.dumps(asked.model_dump(), salt=_SALT, compress=True)
    return asked.issuer + reverse("consent", query={"request": signed})


def read_request(signed: str) -> ConnectionRequest:
    try:
        return ConnectionRequest.parse(signing.loads(signed, salt=_SALT, max_age=GOOD_FOR))
    except signing.BadSignature:
        raise Invalid("This request has expired. Go back to the app, and connect again.") from None


def answer_address(asked: ConnectionRequest, **answer: str) -> str:
    return construct_redirect_uri(asked.redirect_uri, **answer, state=asked.state, iss=asked.issuer)
