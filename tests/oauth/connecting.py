"""A connection, made without the trip through a browser."""

from orgs.connection_schemas import ConnectionRequest
from orgs.models import Account
from orgs.selectors.access import access_of_login
from orgs.selectors.connections import find_token
from orgs.services.connections import Kind, connect, redeem
from tests.cast import Caller


def connected_caller(company, member, soul_id, issuer="http://localhost", *, name="Assistant"):
    asked = ConnectionRequest.of(
        client_id="https://assistant.example/client.json",
        client_name=name,
        redirect_uri="https://assistant.example/back",
        is_redirect_named=True,
        code_challenge="x" * 43,
        issuer=issuer,
        resource=f"{issuer}/mcp",
        wants_write=True,
    )
    access = access_of_login(Account.objects.get(email=member.user_id), company.org)
    code = connect(access, asked, soul_id=soul_id, may_write=True)
    return Caller(redeem(find_token(code, Kind.CODE), may_write=True).access_token, member.user_id)
