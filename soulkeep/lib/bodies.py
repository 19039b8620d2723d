from django.conf import settings
from starlette.requests import Request
from starlette.types import Message, Receive

from soulkeep.lib.errors import TooLarge


async def read_body(request: Request) -> bytes:
    body, most = bytearray(), settings.LIMITS.body_bytes
    async for block in request.stream():
        body += block
        if len(body) > most:
            raise TooLarge(f"The body is over {most:,} bytes (SOULKEEP_LIMIT_BODY_BYTES).")
    return bytes(body)


def replaying(body: bytes, receive: Receive) -> Receive:
    """For handing on a request whose body has been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again
