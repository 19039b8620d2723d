"""The one way out to a service, which each library is made to use: through the address guard."""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

import httpx2
from django.conf import settings

from soulkeep.channels.adapters.base import Refused, ServiceError
from soulkeep.lib import outbound
from soulkeep.lib.errors import Invalid

SECONDS = 10


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


def checked_address(url: str) -> str:
    try:
        return outbound.checked_address(url)
    except Invalid as refusal:
        raise ServiceError(f"Its address cannot be used. {refusal.errors[0].message}") from None


def exchange(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    *,
    seconds: float = SECONDS,
) -> Answer:
    """Redirects are not followed."""
    address, most, content = checked_address(url), settings.LIMITS.upload_bytes, bytearray()
    try:
        with outbound.client(url, seconds) as client:
            request = client.build_request(method, url, content=body, headers=headers)
            with closing(client.send(outbound.pinned(request, address), stream=True)) as response:
                for block in response.iter_bytes():
                    content += block
                    if len(content) > most:
                        raise Refused(f"It is over {most:,} bytes (SOULKEEP_LIMIT_UPLOAD_BYTES).")
    except (httpx2.HTTPError, OverflowError) as error:
        raise ServiceError(f"The service did not answer ({outbound.cause_of(error)}).") from None
    if response.is_server_error:
        raise ServiceError(f"The service answered {response.status_code}.")
    return Answer(response.status_code, dict(response.headers), bytes(content))


def download(url: str, token: str | None = None) -> bytes:
    answer = exchange("GET", url, {"Authorization": f"Bearer {token}"} if token else None)
    if answer.status != httpx2.codes.OK:
        raise Refused(f"The service answered {answer.status}.")
    return answer.body
