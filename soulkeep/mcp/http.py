"""`/mcp`, over Streamable HTTP, as an ASGI application.

No process keeps anything of a request, so any process can serve the next one.
"""

from uuid import uuid4

from django.conf import settings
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
from soulkeep.lib.errors import Forbidden, Refusal, Unauthenticated
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.hosts import check_host, is_ours
from soulkeep.mcp.callers import Caller, Options, SharedChoice, admit_at
from soulkeep.mcp.server import server_for
from soulkeep.mcp.tools import TOOLS
from soulkeep.oauth.metadata import challenge, issuer_for, resource_of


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
        check_host(request)
        _check_origin(request)
        caller = await _admit(request)
        body = await read_body(request)
        _check_scope(request, caller, body)
    except FORESEEN as error:
        await _refused(as_refusal(error))(request.scope, request.receive, send)
        return
    except ClientDisconnect:
        return

    if _is_initialize(body):
        send = _naming_session(send)
    manager = StreamableHTTPSessionManager(
        server_for(caller.options, lambda: caller, may_write=caller.may_write),
        stateless=True,
        json_response=True,
        max_request_body_size=settings.LIMITS.body_bytes,
    )
    async with manager.run():
        await manager.handle_request(request.scope, replaying(body, request.receive), send)


def _is_initialize(body: bytes) -> bool:
    """The protocol's revisions up to 2025 begin a session with it. Later ones have neither."""
    call = _parsed(body)
    return call is not None and call.method == "initialize"


def _parsed(body: bytes) -> JSONRPCRequest | None:
    try:
        return JSONRPCRequest.model_validate_json(body)
    except ValueError:
        return None


def _naming_session(send: Send) -> Send:
    """The SDK's own sessions live in one process. Ours is only a name, which any process takes."""

    async def send_named(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = uuid4().hex
        await send(message)

    return send_named


def _check_origin(request: Request) -> None:
    """The protocol requires this, against pages that rebind their name to a private address."""
    origin = request.headers.get("origin")
    if origin and not is_ours(origin.partition("://")[2]):
        raise Forbidden("A page from another site cannot call this server.")


async def _admit(request: Request) -> Caller:
    issuer = issuer_for(request)
    try:
        token, options = bearer_token(request), Options.parse(dict(request.query_params))
        client = options.client or request.headers.get(MCP_SESSION_ID_HEADER)
        choice = SharedChoice(client) if client else None
        return await in_thread(admit_at, resource_of(issuer), token, options, choice)
    except Unauthenticated as refusal:
        was_sent = "authorization" in request.headers
        refusal.headers = challenge(issuer, "invalid_token" if was_sent else None)
        raise


def _check_scope(request: Request, caller: Caller, body: bytes) -> None:
    """Such a tool is not on offer either; but this answer lets the client ask the member for it."""
    if caller.may_write or not (call := _parsed(body)) or call.method != "tools/call":
        return
    tool = TOOLS.get(str((call.params or {}).get("name")))
    if tool and tool.effect != "reads":
        refusal = Forbidden("This connection may only read; connect again, and allow writing.")
        refusal.headers = challenge(issuer_for(request), "insufficient_scope")
        raise refusal


def _refused(refusal: Refusal) -> Response:
    """As a JSON-RPC error, whose message MCP clients show, and not as a problem document."""
    code = INTERNAL_ERROR if refusal.status >= 500 else INVALID_REQUEST
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": refusal.detail}}
    return JSONResponse(body, refusal.status, refusal.headers)
