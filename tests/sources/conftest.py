import gzip
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from ipaddress import ip_network

import pytest

from tests.servers import serving


class Site:
    """`pages` has a body, a status, or a status and headers, by path."""

    def __init__(self):
        self.pages, self.answered, self.url = {}, [], ""

    def page(self, path, words):
        self.pages[path] = f"<html><title>On {path[1:]}</title><p>{words}</p></html>".encode()

    def sitemap(self, path, *paths, kind=("urlset", "url")):
        urls = [p if p.startswith("http") else self.url + p for p in paths]
        entries = "".join(f"<{kind[1]}><loc> {url} </loc></{kind[1]}>" for url in urls)
        space = "http://www.sitemaps.org/schemas/sitemap/0.9"
        body = f'<{kind[0]} xmlns="{space}">{entries}</{kind[0]}>'.encode()
        self.pages[path] = gzip.compress(body) if path.endswith(".gz") else body


def _served():
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found, body, headers = site.pages.get(self.path, 404), b"", {}
            if isinstance(found, bytes):
                headers = {"ETag": sha256(found).hexdigest(), "Content-Type": "text/html"}
                is_known = self.headers["If-None-Match"] == headers["ETag"]
                status, body = (304, b"") if is_known else (200, found)
            else:
                status, headers = found if isinstance(found, tuple) else (found, {})
            site.answered.append((self.path, status))
            self.send_response(status)
            for header in (headers | {"Content-Length": len(body)}).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with serving(Handler) as site.url:
        yield site


@pytest.fixture
def loopback(settings, names):
    names["127.0.0.1"] = ["127.0.0.1"]
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]


@pytest.fixture
def site(loopback):
    yield from _served()


@pytest.fixture
def other_site():
    yield from _served()


def documents(caller, soul):
    found = caller.get(f"{soul}/knowledge")["results"]
    return {(d["external_id"] or d["title"]).split("/", 1)[-1]: d for d in found}


def counts(source):
    return {name: count for name, count in source["counts"].items() if count}
