from django.conf import settings
from starlette.requests import Request

from soulkeep.lib.errors import TooLarge


async def read_body(request: Request) -> bytes:
    body, most = bytearray(), settings.LIMITS.body_bytes
    async for block in request.stream():
        body += block
        if len(body) > most:
            raise TooLarge(f"The body is over {most:,} bytes (SOULKEEP_LIMIT_BODY_BYTES).")
    return bytes(body)
