"""Reading a feed, or a search tool's answer, as things that have a source. No database."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape
from io import BytesIO
from typing import Any, NamedTuple

from django.utils.html import strip_tags

from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import clipped

MOST_ENTRIES, TEXT_BYTES = 100, 600
_ADDRESS = re.compile(r"https?://[^\s<>\"'\x00-\x1f\ud800-\udfff]{1,1000}")


class Finding(NamedTuple):
    text: str
    url: str


def in_feed(content: bytes) -> list[Finding]:
    import feedparser  # Seldom needed.

    feed = feedparser.parse(BytesIO(content))
    if not feed.get("version"):
        raise Invalid("It is not an RSS or Atom feed.")
    entries = feed.entries[:MOST_ENTRIES]
    return [f for e in entries for f in _found(e.get("link"), e.get("title"), e.get("summary"))]


def in_results(text: str) -> list[Finding]:
    """Search tools answer in JSON, or with a paragraph for each result."""
    with suppress(RecursionError, ValueError):
        return list(_in_json(json.loads(text)))[:MOST_ENTRIES]
    if len(lines := text.splitlines()) > 1 and all(line.startswith("{") for line in lines):
        return [finding for line in lines[:MOST_ENTRIES] for finding in in_results(line)]
    blocks = ((block, _ADDRESS.search(block)) for block in re.split(r"\n\s*\n", text))
    return [
        finding
        for block, url in blocks
        if url
        for finding in _found(url[0].rstrip(").,"), block.replace(url[0], ""))
    ][:MOST_ENTRIES]


def _in_json(value: Any) -> Iterator[Finding]:
    if isinstance(value, dict) and (url := value.get("url") or value.get("link")):
        about = next(filter(None, map(value.get, ("description", "snippet", "content"))), "")
        yield from _found(url, value.get("title"), about)
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _in_json(inner)


def _found(url: object, *texts: object) -> Iterator[Finding]:
    plain = (
        " ".join(unescape(strip_tags(t[:10_000])).split()) for t in texts if isinstance(t, str)
    )
    text = clipped(": ".join(filter(None, plain)), TEXT_BYTES)
    if text and isinstance(url, str) and _ADDRESS.fullmatch(url):
        yield Finding(text, url)
