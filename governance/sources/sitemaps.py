"""Reading a sitemap: XML or a list of addresses, gzipped or not. No network."""

import zlib
from contextlib import suppress
from typing import NamedTuple

from memory.reading.parts import is_address
from soulkeep.lib.documents import decode_text
from soulkeep.lib.downloads import parse_xml
from soulkeep.lib.errors import BadGateway

SITEMAP_BYTES = 20 * 2**20


class Sitemap(NamedTuple):
    # Its addresses are then those of other sitemaps.
    is_index: bool
    urls: list[str]


def parse_sitemap(content: bytes) -> Sitemap:
    content = _unpacked(content)
    root = parse_xml(content)
    if root is not None and root.tag.endswith(("urlset", "sitemapindex")):
        urls = [_plain(loc.text or "") for loc in root.iterfind("*/{*}loc")]
        return Sitemap(root.tag.endswith("index"), urls)
    lines = (decode_text(content) or "").split()
    if lines and all(map(is_address, lines)):
        return Sitemap(is_index=False, urls=list(map(_plain, lines)))
    raise BadGateway("Is not a sitemap, or is cut short.")


def _plain(url: str) -> str:
    return url.strip().partition("#")[0].replace(" ", "%20")


def _unpacked(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    unpacker = zlib.decompressobj(wbits=31)
    with suppress(zlib.error):
        content = unpacker.decompress(content, SITEMAP_BYTES)
    if not unpacker.eof:
        raise BadGateway(f"Is damaged, or unpacks to over {SITEMAP_BYTES:,} bytes.")
    return content
