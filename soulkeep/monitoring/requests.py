"""Each request's id, its line in the log, and its place in the latency histogram."""

import logging
import re
import time
from http import HTTPMethod, HTTPStatus
from uuid import uuid4

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from soulkeep.lib import logs
from soulkeep.monitoring.metrics import REQUEST_SECONDS
from soulkeep.monitoring.middleware import PROBES

logger = logging.getLogger(__name__)

# A proxy's id is kept, so that the two logs can be joined; anything else could be text or a key.
_RANDOM_ID = re.compile(r"[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_METHODS = {method.value for method in HTTPMethod}
# Anything served without a route, such as a static file or a 404. Its path is never logged.
NO_ROUTE = "other"
CLIENT_LEFT = 499  # As nginx logs it.


def observed(application: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await application(scope, receive, send)
        request_id, started = _request_id(scope), time.perf_counter()
        status, answered = CLIENT_LEFT, None

        async def watch(message: Message) -> None:
            nonlocal status, answered
            if message["type"] == "http.response.start":
                status, answered = message["status"], time.perf_counter()
                headers = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
                message = {**message, "headers": headers}
            await send(message)

        with logs.about(request_id=request_id, route=NO_ROUTE):
            try:
                await application(scope, receive, watch)
            except Exception:
                # Here, and not in the server, where the request's ids would be gone.
                logger.exception("A request failed.")
                if answered is None:
                    await watch({"type": "http.response.start", "status": 500})
                    await send({"type": "http.response.body"})
                status = HTTPStatus.INTERNAL_SERVER_ERROR
            finally:
                # Up to the first byte, or every stream would count as a slow request.
                _record(scope, int(status), (answered or time.perf_counter()) - started)

    return serve


def _request_id(scope: Scope) -> str:
    given = Headers(scope=scope).get("x-request-id", "")
    return given if _RANDOM_ID.fullmatch(given) else uuid4().hex


def _record(scope: Scope, status: int, seconds: float) -> None:
    if scope["path"] in PROBES:
        return
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    REQUEST_SECONDS.labels(logs.current_facts()["route"], method, status).observe(seconds)
    facts = {"method": method, "status": status, "ms": round(seconds * 1000, 1)}
    logger.info("request", extra={"facts": facts})
