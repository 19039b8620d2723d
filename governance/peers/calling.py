"""A follower's calls to its host, through the address guard."""

import time
from contextlib import closing
from http import HTTPStatus

import httpx2
from django.conf import settings

from soulkeep.lib import outbound
from soulkeep.lib.errors import BadGateway, Invalid, NotFound

MEDIA_TYPE = "application/octet-stream"
QUIET_SECONDS, LONGEST_SECONDS = 60, 600
_MEANINGS = {
    HTTPStatus.CONFLICT: "check that both run the same release, and that this clock is right",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "its SOULKEEP_LIMIT_BODY_BYTES is too low",
}


def call(url: str, body: bytes) -> bytes:
    """Nothing that it says in the clear is shown, since anyone on the way could have written it."""
    try:
        address = outbound.checked_address(url)
    except Invalid as refusal:
        raise Invalid.field("address", refusal.errors[0].message) from None
    headers = {"Content-Type": MEDIA_TYPE, "Accept-Encoding": "identity"}
    try:
        with outbound.client(url, QUIET_SECONDS) as sender:
            request = sender.build_request("POST", url, content=body, headers=headers)
            with closing(sender.send(outbound.pinned(request, address), stream=True)) as response:
                return _read(response)
    except httpx2.HTTPError as error:
        raise BadGateway(f"The peer cannot be reached ({outbound.cause_of(error)}).") from None


def _read(response: httpx2.Response) -> bytes:
    status, body = response.status_code, bytearray()
    if status == HTTPStatus.NOT_FOUND:
        raise NotFound(
            "The peer knows no such pairing: it has ended, or the address is wrong, or the phrase "
            "is wrong, used or expired."
        )
    if status != HTTPStatus.OK:
        meaning = next((f"; {text}" for each, text in _MEANINGS.items() if each == status), "")
        raise BadGateway(f"The peer answered {status}{meaning}.")
    deadline = time.monotonic() + LONGEST_SECONDS
    for block in response.iter_raw():
        body += block
        if len(body) > settings.LIMITS.body_bytes or time.monotonic() > deadline:
            raise BadGateway("The peer's answer is too slow, or over SOULKEEP_LIMIT_BODY_BYTES.")
    return bytes(body)
