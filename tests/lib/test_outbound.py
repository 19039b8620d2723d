"""A receiver with a private certificate, and a proxy that leads only to it, both on loopback."""

import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address, ip_network
from select import select
from threading import Thread

import httpcore2
import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memory.embedders.endpoint import EndpointEmbedder
from memory.llm.endpoints import Endpoint
from memory.llm.providers import ask
from orgs.services.jobs import Setback
from soulkeep.lib import outbound
from soulkeep.lib.errors import Invalid
from soulkeep.portability.stores import Kubo
from tests.cast import run_due_jobs
from tests.scripted_model import ScriptedModel, as_json, through_gateway

HOST = "inside.example"


def certify(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={HOST}"), timedelta(days=1)
    names = [x509.DNSName(HOST), x509.IPAddress(ip_address("127.0.0.1"))]
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = draft.add_extension(x509.SubjectAlternativeName(names), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)


@pytest.fixture
def server(tmp_path, names, settings, monkeypatch):
    certify(path := tmp_path / "inside.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    names[HOST] = names["other.example"] = ["127.0.0.1"]
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    # The suite keeps one context for speed, and these tests need it read afresh.
    monkeypatch.setattr(httpcore2, "default_ssl_context", httpcore2.default_ssl_context.__wrapped__)
    outbound.trust.cache_clear()
    with ScriptedModel.running(tls=context) as running:
        running.answer, running.address = "Noted.", f"https://{HOST}:{running.server_port}"
        yield running
    outbound.trust.cache_clear()


@pytest.fixture
def tunnels(server, monkeypatch):
    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.path)
            with socket.create_connection(server.server_address) as far, suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {far: self.connection, self.connection: far}
                while data := (ready := select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield asked
        proxy.shutdown()


def test_every_service_is_reached_by_the_proxy_and_trusted(acme, soul, server, tunnels, settings):
    checked = f"127.0.0.1:{server.server_port}"
    hook = acme.owner.post("webhooks", url=server.address, events=["webhook."])
    run_due_jobs()
    assert (
        acme.owner.get(f"webhooks/{hook['id']}/deliveries")["results"][0]["status"] == "delivered"
    )

    assert ask(Endpoint("openai", "m", server.address, ""), "Hi", max_tokens=5, seconds=30).text
    acme.owner.put("engine", provider="openai", model="m", url=server.address)
    chat = {"model": "Aria", "messages": [{"role": "user", "content": "Hi"}]}
    assert through_gateway(acme.operator, chat) == "Noted."
    server.answer = as_json({"data": [{"embedding": [1]}]})
    settings.IPFS_URL = f"https://{checked}"
    EndpointEmbedder("m", settings.IPFS_URL, None).load()
    assert Kubo().has("cid")

    assert tunnels == [checked] * 5


def test_the_guard_and_the_names_certificate_hold_behind_a_proxy(server, tunnels, settings):
    other = Endpoint("openai", "m", server.address.replace(HOST, "other.example"), "")
    with pytest.raises(Setback, match=r"certificate is not trusted.*SSL_CERT_FILE"):
        ask(other, "Hi", max_tokens=5, seconds=30)
    settings.ALLOWED_NETWORKS = []
    with pytest.raises(Invalid, match="private address"):
        outbound.post(server.address, b"{}", {})

    assert (len(tunnels), server.asked) == (1, [])


def test_no_proxy_is_matched_by_name(server, tunnels, monkeypatch):
    for exempt in ("a.example, .example", HOST, "*", "side.example"):
        monkeypatch.setenv("no_proxy", exempt)
        assert outbound.post(server.address, b"{}", {}).is_success
        assert bool(tunnels) == (exempt == "side.example")


def test_retry_after_is_seconds_or_a_date(time_machine):
    time_machine.move_to(datetime(2030, 1, 1, tzinfo=UTC), tick=False)
    told = {"90": 90, "Tue, 01 Jan 2030 00:02:00 GMT": 120, "-5": 1, "1e99": 86_400}

    for text, seconds in (told | dict.fromkeys(["", "soon", "nan"])).items():
        wait = outbound.retry_after(httpx2.Response(429, headers={"Retry-After": text}))
        assert wait == (seconds and timedelta(seconds=seconds))
