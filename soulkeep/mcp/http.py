"""`/mcp`, over Streamable HTTP, as an ASGI application.

No process keeps anything of a request, so any process can serve the next one.
"""

from uuid import uuid4

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INTERNAL_ERROR, INVALID_REQUEST, JSONRPCRequest
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Receive, Scope, Send

from soulkeep.api.authentication import bearer_token
from soulkeep.lib.bodies import read_body, replaying
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.errors import Forbidden, Invalid, Refusal
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.mcp.callers import Options, SharedChoice, admit
from soulkeep.mcp.server import server_for


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "lifespan":
        for stage in ("startup", "shutdown"):
            await receive()
            await send({"type": f"lifespan.{stage}.complete"})
    elif scope["type"] == "http":
        await _serve(Request(scope, receive), send)
    else:
        await send({"type": "websocket.close"})


async def _serve(request: Request, send: Send) -> None:
    try:
        _check_host(request)
        token, options = bearer_token(request), Options.parse(dict(request.query_params))
        client = options.client or request.headers.get(MCP_SESSION_ID_HEADER)
        caller = await in_thread(admit, token, options, SharedChoice(client) if client else None)
        body = await read_body(request)
    except FORESEEN as error:
        await _refused(as_refusal(error))(request.scope, request.receive, send)
        return
    except ClientDisconnect:
        return

    if _is_initialize(body):
        send = _naming_session(send)
    manager = StreamableHTTPSessionManager(
        server_for(options, lambda: caller),
        stateless=True,
        json_response=True,
        max_request_body_size=settings.LIMITS.body_bytes,
    )
    async with manager.run():
        await manager.handle_request(request.scope, replaying(body, request.receive), send)


def _is_initialize(body: bytes) -> bool:
    """The protocol's revisions up to 2025 begin a session with it. Later ones have neither."""
    try:
        return JSONRPCRequest.model_validate_json(body).method == "initialize"
    except ValueError:
        return False


def _naming_session(send: Send) -> Send:
    """The SDK's own sessions live in one process. Ours is only a name, which any process takes."""

    async def send_named(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = uuid4().hex
        await send(message)

    return send_named


def _check_host(request: Request) -> None:
    if not _is_ours(request.headers.get("host", "")):
        raise Invalid("The request's Host is not in SOULKEEP_PUBLIC_URL.")
    # The protocol requires this, against pages that rebind their name to a private address.
    origin = request.headers.get("origin")
    if origin and not _is_ours(origin.partition("://")[2]):
        raise Forbidden("A page from another site cannot call this server.")


def _is_ours(host: str) -> bool:
    domain, _ = split_domain_port(host)
    return bool(domain) and validate_host(domain, filter(None, settings.ALLOWED_HOSTS))


def _refused(refusal: Refusal) -> Response:
    """As a JSON-RPC error, whose message MCP clients show, and not as a problem document."""
    code = INTERNAL_ERROR if refusal.status >= 500 else INVALID_REQUEST
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": refusal.detail}}
    return JSONResponse(body, refusal.status, refusal.headers)
