"""A website's pages, as its sitemap lists them and its robots.txt allows."""

from email.message import Message
from http import HTTPStatus
from pathlib import PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit

from django.conf import settings
from protego import Protego

from governance.models import KnowledgeSource, SourceFile
from governance.sources.sitemaps import SITEMAP_BYTES, Sitemap, parse_sitemap
from governance.sources.syncing import Listing
from memory.reading.parts import is_address
from soulkeep.lib.documents import decode_named, decode_text
from soulkeep.lib.downloads import AGENT, Download, download
from soulkeep.lib.errors import BadGateway, Refusal, Throttled, TooLarge
from soulkeep.lib.file_names import DOCUMENTS, is_fit
from soulkeep.lib.progress import Progress, advance
from soulkeep.lib.uploads import Upload

MOST_PAGES, MOST_SITEMAPS, MOST_HOPS, LONGEST_PAUSE = 10_000, 100, 5, 60
ROBOTS_BYTES = 2**20
_REDIRECTS = {301, 302, 303, 307, 308}
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "text/csv": ".csv",
}


class Website:
    def __init__(self, source: KnowledgeSource) -> None:
        self._source, self._robots = source, Protego.parse(source.robots)

    @property
    def pause(self) -> float:
        return max(0, min(self._robots.crawl_delay(AGENT) or 0, LONGEST_PAUSE))

    def listing(self) -> Listing:
        """Whole or not at all: a sitemap that failed would pass for pages that had gone."""
        self._read_robots()
        address, under = self._source.address, ""
        sitemaps, path = [address], urlsplit(address).path
        if not (path.endswith((".xml", ".gz", ".txt")) or "sitemap" in address.lower()):
            named = list(filter(self._is_on_site, self._robots.sitemaps))
            sitemaps, under = named or [urljoin(address, "/sitemap.xml")], path.rstrip("/")
        pages, skipped = set[str](), 0
        for sitemap in sitemaps:  # It grows as indexes are read.
            is_index, urls = self._read_sitemap(sitemap)
            if is_index:
                sitemaps += [
                    url for url in dict.fromkeys(urls) if url not in sitemaps[:MOST_SITEMAPS]
                ]
            else:
                wanted = [url for url in urls if self._is_wanted(url, under)]
                pages, skipped = pages.union(wanted), skipped + len(urls) - len(wanted)
            if len(pages) > MOST_PAGES or len(sitemaps) > MOST_SITEMAPS:
                raise TooLarge(
                    f"It has over {MOST_PAGES:,} pages or {MOST_SITEMAPS} sitemaps; "
                    "connect one of its sitemaps."
                )
            advance(Progress("Listing", len(pages), None))
        # A `lastmod` is too often a bare date, or never changed, to be trusted.
        return Listing(dict.fromkeys(pages, ""), skipped)

    def fetch(self, file: SourceFile) -> Upload | None:
        """None if it has not changed, or is no kind of document."""
        answer = self._get(file.path, file.validators, settings.LIMITS.upload_bytes)
        if answer.status == HTTPStatus.NOT_MODIFIED and file.validators:
            return None
        _require_success(answer)
        told = Message()
        told["content-type"] = answer.headers.get("content-type", "text/html")
        address = urlsplit(file.path)
        page = PurePosixPath(unquote(address.path).replace("\0", ""))
        suffix = _SUFFIXES.get(told.get_content_type(), page.suffix.lower())
        if suffix not in DOCUMENTS:
            if file.document_id:
                raise BadGateway("Is no longer a kind of file that can be read.")
            return None
        file.validators = {
            ask: value
            for name, ask in _VALIDATORS.items()
            if (value := answer.headers.get(name, "")) and value.isascii()
        }
        content = answer.content
        if told.get_content_maintype() == "text" and (charset := told.get_content_charset()):
            text = decode_named(content, charset)
            content = content if text is None else text.encode(errors="replace")
        return Upload(f"{page.stem or address.hostname}{suffix}", content)

    def _read_robots(self) -> None:
        """As RFC 9309 has it: a missing one allows everything, and one that fails, nothing."""
        self._robots = Protego.parse("")
        try:
            answer = self._get(urljoin(self._source.address, "/robots.txt"), {}, ROBOTS_BYTES)
            is_missing = HTTPStatus.BAD_REQUEST <= answer.status < HTTPStatus.INTERNAL_SERVER_ERROR
            content = b"" if is_missing else _require_success(answer)
        except Refusal as refusal:
            raise BadGateway(f"robots.txt: {refusal.detail}") from None
        self._source.robots = _as_text(content)
        self._robots = Protego.parse(self._source.robots)

    def _read_sitemap(self, url: str) -> Sitemap:
        try:
            return parse_sitemap(_require_success(self._get(url, {}, SITEMAP_BYTES)))
        except Refusal as refusal:
            raise BadGateway(f"Sitemap {url[:200]}: {refusal.detail}") from None

    def _is_wanted(self, url: str, under: str) -> bool:
        return (
            self._is_on_site(url)
            and f"{urlsplit(url).path}/".startswith(f"{under}/")
            and self._robots.can_fetch(url, AGENT)
        )

    def _is_on_site(self, url: str) -> bool:
        try:
            return is_fit(url) and is_address(url) and _site(url) == _site(self._source.address)
        except ValueError:
            return False

    def _get(self, url: str, headers: dict[str, str], most_bytes: int) -> Download:
        for _ in range(MOST_HOPS + 1):
            if not self._is_on_site(url):
                raise BadGateway("Leads to another site.")
            if not self._robots.can_fetch(url, AGENT):
                raise BadGateway("The site's robots.txt forbids it.")
            answer = download(url, headers, most_bytes)
            if answer.status == HTTPStatus.TOO_MANY_REQUESTS:
                raise Throttled("The site asked for fewer requests (429).", retry_after=60)
            if answer.status not in _REDIRECTS:
                return answer
            try:
                url = urljoin(url, answer.headers.get("location", ""))
            except ValueError:
                raise BadGateway("Redirects to something that is no address.") from None
        raise BadGateway(f"Redirects over {MOST_HOPS} times.")


def _site(url: str) -> tuple[str, int | None]:
    parts = urlsplit(url)
    port = None if parts.port in {80, 443} else parts.port
    return (parts.hostname or "").removeprefix("www."), port


def _as_text(content: bytes) -> str:
    return (decode_text(content) or content.decode(errors="replace")).replace("\0", "")


def _require_success(answer: Download) -> bytes:
    if answer.status != HTTPStatus.OK:
        raise BadGateway(f"The site answered {answer.status}.")
    return answer.content
