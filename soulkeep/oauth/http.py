"""`/oauth` and the metadata under `/.well-known`, as an ASGI application."""

from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import unquote

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import construct_redirect_uri
from mcp.server.auth.settings import ClientRegistrationOptions
from starlette.formparsers import MultiPartException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from orgs.clients import is_document
from soulkeep.lib.bodies import read_body, replaying
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.errors import Invalid
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.hosts import check_host
from soulkeep.lib.throttle import throttle
from soulkeep.oauth import metadata
from soulkeep.oauth.documents import described_client
from soulkeep.oauth.provider import Provider

# For each address, of what costs us a row or a request and needs no credential.
STRANGERS_PER_MINUTE = 60


async def _resource_metadata(request: Request, provider: Provider) -> Response:
    return JSONResponse(metadata.resource_metadata(provider.issuer))


async def _server_metadata(request: Request, provider: Provider) -> Response:
    return JSONResponse(metadata.server_metadata(provider.issuer))


async def _register(request: Request, provider: Provider) -> Response:
    await _throttle(request)
    return await RegistrationHandler(provider, ClientRegistrationOptions()).handle(request)


async def _authorize(request: Request, provider: Provider) -> Response:
    client_id = request.query_params.get("client_id", "")
    if is_document(client_id):
        await _throttle(request)
        provider.described = await described_client(client_id)
    response = await AuthorizationHandler(provider).handle(request)
    # A refusal goes back to the client, which must be told who refused (RFC 9207).
    location = response.headers.get("location", "")
    if location and not location.startswith(f"{provider.issuer}/accounts/"):
        response.headers["location"] = construct_redirect_uri(location, iss=provider.issuer)
    return response


async def _token(request: Request, provider: Provider) -> Response:
    provider.secret = await _client_secret(request)
    for resource in (await request.form()).getlist("resource"):
        if resource and not metadata.names_resource(str(resource), provider.issuer):
            return _error(400, "invalid_target", f"It is {metadata.resource_of(provider.issuer)}.")
    response: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)
    return response


async def _revoke(request: Request, provider: Provider) -> Response:
    provider.secret = await _client_secret(request)
    return await RevocationHandler(provider, ClientAuthenticator(provider)).handle(request)


ROUTES: dict[str, tuple[str, Callable[[Request, Provider], Awaitable[Response]]]] = {
    metadata.RESOURCE_METADATA: ("GET", _resource_metadata),
    f"{metadata.RESOURCE_METADATA}/mcp": ("GET", _resource_metadata),
    metadata.SERVER_METADATA: ("GET", _server_metadata),
    "/oauth/register": ("POST", _register),
    "/oauth/authorize": ("GET", _authorize),
    "/oauth/token": ("POST", _token),
    "/oauth/revoke": ("POST", _revoke),
}


async def _serve(scope: Scope, receive: Receive, send: Send) -> None:
    with suppress(ClientDisconnect):
        await (await _answer(Request(scope, receive)))(scope, receive, send)


async def _answer(request: Request) -> Response:
    method, handle = ROUTES[request.scope["path"]]
    if request.method != method:
        return _error(405, "invalid_request", f"Use {method}.", Allow=method)
    try:
        check_host(request)
        request = Request(request.scope, replaying(await read_body(request), request.receive))
        return await handle(request, Provider(metadata.issuer_for(request)))
    except FORESEEN as error:
        refusal = as_refusal(error)
        is_passing = refusal.status >= 429
        code = "temporarily_unavailable" if is_passing else "invalid_request"
        return _error(refusal.status, code, refusal.detail, **refusal.headers)


async def _client_secret(request: Request) -> str:
    try:
        form = await request.form(max_files=0)
    except MultiPartException:
        raise Invalid("Send a form, as application/x-www-form-urlencoded.") from None
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    with suppress(ValueError):  # The SDK says what is wrong with it.
        if scheme == "Basic" and (secret := b64decode(encoded).decode().partition(":")[2]):
            return unquote(secret)
    return str(form.get("client_secret", ""))


async def _throttle(request: Request) -> None:
    await in_thread(
        throttle,
        f"oauth:{request.client and request.client.host}",
        per_minute=STRANGERS_PER_MINUTE,
        refusal="Too many requests from this address; wait a minute.",
    )


def _error(status: int, code: str, detail: str, **headers: str) -> Response:
    body = {"error": code, "error_description": detail}
    return JSONResponse(body, status, {"Cache-Control": "no-store", **headers})


# A client may run in a browser, and nothing here is opened by a cookie.
application = CORSMiddleware(
    _serve, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"]
)
