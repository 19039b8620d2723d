"""A soul's activity as server-sent events. Between looks it holds no thread or transaction."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from memory.inner_life.feed import HEADERS, MEDIA_TYPE, OPENING, as_message
from memory.inner_life.schemas.people import ActivityQuery, Event
from memory.inner_life.selectors.activity import recent_activity
from soulkeep.api.authentication import admit, bearer_token
from soulkeep.api.problems import refused
from soulkeep.lib.bridge import in_thread
from soulkeep.lib.errors import NotFound
from soulkeep.lib.failures import FORESEEN, as_refusal
from soulkeep.lib.schemas import is_storable

PATH = re.compile("/api/v1/souls/([^/]+)/activity/stream")
LOOK_SECONDS = 2
LOOKS = 300
# An event is dated when its transaction makes it, and may be committed this much later.
LATE = timedelta(minutes=1)


async def application(scope: Scope, receive: Receive, send: Send) -> None:
    try:
        response = await _opened(Request(scope))
    except FORESEEN as error:
        document = refused(as_refusal(error))
        response = Response(document.content, document.status_code, dict(document.headers))
    await response(scope, receive, send)


async def _opened(request: Request) -> Response:
    token, [soul] = bearer_token(request), PATH.findall(request.scope["path"])
    if request.method != "GET" or not is_storable(soul):
        raise NotFound("No such route.")
    resumed = {"since": last} if (last := request.headers.get("Last-Event-ID")) else {}
    asked = ActivityQuery.parse(dict(request.query_params) | resumed)
    onwards = asked.model_copy(update={"since": timezone.now() - LATE})

    def look(query: ActivityQuery) -> list[Event]:
        """With the key checked each time, so that revoking it, or a grant, holds at once."""
        return recent_activity(admit(token), soul, query)[::-1]

    earlier = await in_thread(look, onwards) if asked.since else []
    first = await in_thread(look, asked)

    async def events() -> AsyncIterator[str]:
        yield OPENING + "".join(map(as_message, first))
        seen = {event.id for event in [*earlier, *first]}
        with suppress(*FORESEEN):  # A reconnection is told why.
            for _ in range(LOOKS):
                await asyncio.sleep(LOOK_SECONDS)
                news = [event for event in await in_thread(look, onwards) if event.id not in seen]
                seen.update(event.id for event in news)
                yield "".join(map(as_message, news)) or ":\n\n"

    return StreamingResponse(events(), headers=HEADERS, media_type=MEDIA_TYPE)
