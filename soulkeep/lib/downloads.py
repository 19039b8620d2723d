"""One GET of a tenant's address, through the address guard, and bounded in size and time."""

import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import httpx2
from lxml import etree

from soulkeep.lib import outbound
from soulkeep.lib.errors import BadGateway, Invalid, TooLarge

AGENT = "Soulkeep"
SILENT_SECONDS, WHOLE_SECONDS = 20, 120


class Download(NamedTuple):
    status: int
    headers: httpx2.Headers
    content: bytes


def download(url: str, headers: Mapping[str, str], most_bytes: int) -> Download:
    """A redirect is returned, not followed, so that its caller brings each hop through here."""
    try:
        address = outbound.checked_address(url)
    except Invalid as refusal:
        raise Invalid(refusal.errors[0].message) from None
    deadline, content = time.monotonic() + WHOLE_SECONDS, bytearray()
    headers = {"User-Agent": AGENT, "Accept-Encoding": "gzip", **headers}
    try:
        with outbound.client(url, SILENT_SECONDS) as client:
            request = outbound.pinned(client.build_request("GET", url, headers=headers), address)
            with closing(client.send(request, stream=True)) as response:
                for block in response.iter_bytes():
                    content += block
                    if len(content) > most_bytes:
                        raise TooLarge(f"Is over {most_bytes:,} bytes.")
                    if time.monotonic() > deadline:
                        raise BadGateway(f"Took over {WHOLE_SECONDS} seconds to arrive.")
    except (httpx2.HTTPError, httpx2.InvalidURL, OverflowError, UnicodeError) as error:
        raise BadGateway(f"No answer ({outbound.cause_of(error)}).") from None
    return Download(response.status_code, response.headers, bytes(content))


def parse_xml(content: bytes) -> Any:
    """Its root, or None. It is never mended, since half of a listing would pass for all of it."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        return etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError:
        return None
