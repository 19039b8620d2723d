import pytest
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.testclient import TestClient

from soulkeep.proxies import behind_proxies

CLAIMS = {"X-Forwarded-For": "192.0.2.66, 192.0.2.7", "X-Forwarded-Proto": "https"}


async def echo(scope, receive, send):
    request = Request(scope)
    await JSONResponse([request.client.host, request.url.scheme])(scope, receive, send)


@pytest.mark.parametrize(
    ("trusted", "public_url", "peer", "seen"),
    [
        ([], "http://soul.example", "127.0.0.1", ["127.0.0.1", "http"]),
        ([], "https://soul.example", "127.0.0.1", ["127.0.0.1", "https"]),
        ([], "https://other.example", "127.0.0.1", ["127.0.0.1", "http"]),
        (["10.0.0.0/24"], "https://soul.example", "10.0.0.5", ["192.0.2.7", "https"]),
        (["10.0.0.0/24"], "https://soul.example", "10.0.1.5", ["10.0.1.5", "http"]),
    ],
)
def test_only_a_named_proxy_is_believed(settings, trusted, public_url, peer, seen):
    settings.TRUSTED_PROXIES, settings.PUBLIC_URL = trusted, public_url
    client = TestClient(behind_proxies(echo), "http://soul.example", client=(peer, 1))

    assert client.get("/", headers=CLAIMS).json() == seen
