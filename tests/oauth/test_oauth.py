"""OAuth for MCP, against a running server."""

import asyncio
import json
import ssl
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from threading import Thread
from types import SimpleNamespace

import httpx2
import pytest
from django.contrib.auth.hashers import make_password
from django.utils import timezone
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from orgs.models import Account, ConnectionToken
from orgs.schemas import NewMember
from orgs.services.connections import prune_tokens
from orgs.services.members import add_member
from orgs.tenancy import org_transaction
from tests.cast import PASSWORD, Caller, at_once
from tests.console.visitor import Visitor
from tests.marks import rows_holding
from tests.oauth.flows import BACK, App, consent_page, decide, http, query_of

pytestmark = [pytest.mark.journey, pytest.mark.usefixtures("soul")]


class Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


def with_official_client(live, member, work, levels=("write",), **options):
    """The member consents once for each of `levels`."""
    visitor, answers, levels = Visitor(member), [], list(levels)

    async def browse(url):
        [back] = await asyncio.to_thread(
            at_once, lambda: decide(visitor, consent_page(url), level=levels.pop(0))
        )
        answers.append(AuthorizationCodeResult(**query_of(back)))

    async def come_back():
        return answers[-1]

    async def run():
        url = f"{live}/mcp?tools=everyday"
        metadata = OAuthClientMetadata(client_name="Official", redirect_uris=[BACK])
        auth = OAuthClientProvider(url, metadata, Storage(), browse, come_back, **options)
        async with (
            httpx2.AsyncClient(auth=auth, timeout=90) as sender,
            Client(streamable_http_client(url, http_client=sender)) as client,
        ):
            await work(client, auth)

    asyncio.run(run())
    assert levels == []


async def remember_and_refresh(client, auth):
    await client.call_tool("soul_remember", {"content": "Prefers green tea"})
    first, auth.context.token_expiry_time = auth.context.current_tokens, 1
    assert "green tea" in (await client.call_tool("soul_recall", {"query": "tea"})).content[0].text
    assert auth.context.current_tokens.refresh_token != first.refresh_token


def test_the_official_client_registers_connects_and_refreshes(live, acme, ana, soul):
    with_official_client(live, ana, remember_and_refresh)

    assert ana.contents(soul) == {"Prefers green tea"}
    assert acme.owner.contents(soul) == set()
    assert [c["client_name"] for c in ana.get("connections")["results"]] == ["Official"]


def test_the_official_client_asks_again_when_it_needs_to_write(live, ana, soul):
    async def work(client, auth):
        tools = (await client.list_tools()).tools
        assert {tool.annotations.read_only_hint for tool in tools} == {True}
        await client.call_tool("soul_remember", {"content": "Prefers green tea"})

    with_official_client(live, ana, work, levels=("read", "write"))

    assert ana.contents(soul) == {"Prefers green tea"}


@pytest.fixture
def site(certificate, names, settings, monkeypatch):
    """A client's own site, on loopback, which serves the `document` at `url`."""
    site = SimpleNamespace(status=200, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(site.status)
            self.send_header("Location", site.url)
            self.end_headers()
            self.wfile.write(json.dumps(site.document).encode())

    names["127.0.0.1"], settings.ALLOWED_NETWORKS = ["127.0.0.1"], [ip_network("127.0.0.1")]
    trusted = ssl.create_default_context(cafile=certificate.file)
    monkeypatch.setattr("soulkeep.lib.outbound.trust", lambda: trusted)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        site.url = f"https://127.0.0.1:{server.server_port}/client.json"
        site.document = {"client_id": site.url, "client_name": "Sited", "redirect_uris": [BACK]}
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield site
        server.shutdown()


def test_the_official_client_connects_by_its_metadata_document(live, ana, site):
    with_official_client(live, ana, remember_and_refresh, client_metadata_url=site.url)

    [connection] = ana.get("connections")["results"]
    assert (connection["client_id"], connection["client_name"]) == (site.url, "Sited")


def test_a_document_is_guarded_and_checked(live, site, settings):
    def refusal():
        response = http.get(App(live, site.url).address())
        assert response.status_code == 400
        return response.json()["error_description"]

    good, allowed, settings.ALLOWED_NETWORKS = site.document, settings.ALLOWED_NETWORKS, []
    assert ("private address" in refusal(), site.requests) == (True, 0)
    settings.ALLOWED_NETWORKS, site.status = allowed, 302
    assert ("answered 302" in refusal(), site.requests) == (True, 1)
    site.status = 200
    for document, reason in [
        (good | {"client_id": "https://other.example/a"}, "not its own address"),
        (good | {"client_secret": "s"}, "no secret"),
        (good | {"client_name": "x" * 20_000}, "over 16,384 bytes"),
        (good | {"redirect_uris": ["http://assistant.example/"]}, "must be https"),
        ([], "not a client's metadata"),
        (good | {"redirect_uris": [f"{BACK}/other"]}, "not registered"),
    ]:
        site.document = document
        assert reason in refusal()


def test_a_stranger_is_led_to_the_metadata(live):
    challenge = http.post(f"{live}/mcp", json={}).headers["www-authenticate"]

    resource = http.get(challenge.split('"')[1], headers={"Origin": "https://a.example"})

    assert "error" not in challenge
    assert resource.headers["access-control-allow-origin"] == "*"
    assert resource.json() == http.get(f"{live}/.well-known/oauth-protected-resource").json()
    assert resource.json()["resource"] == f"{live}/mcp"
    assert resource.json()["authorization_servers"] == [live]


def test_a_bad_request_goes_back_only_to_a_registered_address(app):
    for edits in [{"client_id": "nobody"}, {"client_id": "\0"}, {"redirect_uri": f"{BACK}/../x"}]:
        assert http.get(app.address(**edits)).status_code == 400
    for edits, error in [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ]:
        told = query_of(http.get(app.address(**edits)).headers["location"])
        assert (told["error"], told["state"], told["iss"]) == (error, "s 1", app.live)


def test_redirects_are_safe_and_loopback_takes_any_port(live, ana):
    for back in [
        "http://a.example/",
        "javascript:alert(1)",
        "https://a.example/#x",
        "https://u@a.b",
    ]:
        refused = http.post(f"{live}/oauth/register", json={"redirect_uris": [back]})
        assert refused.json()["error"] == "invalid_redirect_uri"
    local, native = App.registered(live, "http://127.0.0.1/back"), App.registered(live, "ed://a/b")
    local.back = "http://127.0.0.1:5123/back"

    assert local.works(local.connect(ana))
    assert native.works(native.connect(ana))
    assert http.get(local.address(redirect_uri="http://127.0.0.1:5123/other")).status_code == 400


def test_a_code_needs_its_verifier_client_and_resource_and_works_once(live, app, ana):
    code = app.code(ana)

    assert app.trade(code, code_verifier="w" * 50)["error"] == "invalid_grant"
    assert app.trade(code, redirect_uri=f"{BACK}2")["error"] == "invalid_request"
    assert app.trade(code, resource="https://other.example/mcp")["error"] == "invalid_target"
    assert App.registered(live).trade(code)["error"] == "invalid_grant"
    tokens = app.trade(code)
    assert app.works(tokens)
    assert app.trade(code)["error"] == "invalid_grant"
    assert not app.works(tokens)


def test_no_secret_is_stored_and_each_works_in_one_place(live, ana, superuser):
    app = App.registered(live, method="client_secret_post")
    code = app.code(ana)
    assert app.trade(code, client_secret="wrong")["error"] == "invalid_client"
    assert app.trade(code, client_secret="")["error"] == "invalid_client"

    tokens = app.trade(code)

    secrets = [app.secret, code, tokens["access_token"], tokens["refresh_token"]]
    assert rows_holding(superuser, [secret[-40:] for secret in secrets]) == set()
    assert [app.works({"access_token": s}) for s in secrets] == [False, False, True, False]
    assert app.call(tokens, at=live.replace("127.0.0.1", "localhost")).status_code == 401
    Caller(tokens["access_token"]).get("souls", 401)
    bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
    assert http.get(f"{live}/v1/models", headers=bearer).status_code == 401


def test_a_refresh_token_that_is_used_again_later_ends_the_connection(acme, app, ana, time_machine):
    first = app.connect(ana)
    second = app.refresh(first)
    time_machine.move_to(timezone.now() + timedelta(seconds=20), tick=False)
    assert app.works(app.refresh(first))
    time_machine.shift(timedelta(seconds=20))
    assert app.works(second)

    assert app.refresh(first)["error"] == "invalid_grant"

    assert not app.works(second)
    assert app.refresh(second)["error"] == "invalid_grant"
    entries = acme.owner.get("journal?action=connection.ended")["results"]
    assert [entry["payload"]["reason"] for entry in entries] == ["reused"]


def test_a_client_may_refresh_twice_at_once_and_keep_either_answer(app, ana):
    tokens = app.connect(ana)

    answers = at_once(*[lambda: app.refresh(tokens)] * 2)

    assert all(app.works(answer) and app.works(app.refresh(answer)) for answer in answers)


def test_tokens_expire(acme, app, ana, time_machine):
    tokens, code = app.connect(ana), app.code(ana)

    time_machine.move_to(timezone.now() + timedelta(minutes=16))
    assert 'error="invalid_token"' in app.call(tokens).headers["www-authenticate"]
    assert app.trade(code)["error"] == "invalid_grant"
    assert app.works(tokens := app.refresh(tokens))

    time_machine.move_to(timezone.now() + timedelta(days=31))
    assert app.refresh(tokens)["error"] == "invalid_grant"
    assert ana.get("connections")["results"] == []
    prune_tokens(acme.operator)
    with org_transaction(acme.org.id):
        assert not ConnectionToken.objects.exists()


def test_a_reader_cannot_write_or_refresh_into_a_writer(app, ana, soul):
    tokens = app.connect(ana, level="read")

    refused = app.call(tokens, "remember", content="Tea")

    assert (refused.status_code, tokens["scope"]) == (403, "memory:read")
    assert "insufficient_scope" in refused.headers["www-authenticate"]
    assert app.refresh(tokens, scope="memory:read memory:write")["error"] == "invalid_scope"
    assert app.refresh(tokens)["scope"] == "memory:read"
    page = consent_page(app.address(scope="memory:read"))
    code = query_of(decide(Visitor(ana), page, level="write"))["code"]
    assert app.trade(code)["scope"] == "memory:read"
    assert ana.contents(soul) == set()


def test_it_has_the_members_access_as_it_is_now_in_one_soul(acme, app, ana, soul):
    other = acme.soul("Other")
    acme.owner.remember(other, "The discount is ten percent", scope="org:sales")
    tokens = app.connect(ana, soul=other.removeprefix("souls/"))

    assert "ten percent" in app.call(tokens, "recall", query="discount").text
    assert "No such soul" in app.call(tokens, "recall", query="discount", soul="Aria").text
    acme.owner.patch(f"members/{ana.user_id}", scopes=[])
    assert "ten percent" not in app.call(tokens, "recall", query="discount").text
    assert "Only an admin" in app.call(app.connect(acme.owner), "birth", name="New").text


def test_signing_in_returns_to_a_choice_of_orgs_and_souls(acme, globex, app, ana):
    hidden = acme.soul("Hidden", scope="org:hr:*").removeprefix("souls/")
    theirs = globex.soul("Globe").removeprefix("souls/")
    add_member(globex.operator, NewMember.of(email=ana.user_id))
    Account.objects.filter(email=ana.user_id).update(password=make_password(PASSWORD))
    visitor, page = Visitor(), consent_page(app.address())

    form = visitor.open(page, "Sign in")
    text = form.send(login=ana.user_id, password=PASSWORD)

    assert ("Aria, in Acme" in text, "Globe, in Globex" in text) == (True, True)
    assert "Hidden" not in text
    assert "Choose one" in visitor.form("Allow").send(400, soul=hidden)
    denied = query_of(decide(visitor, page, "Cancel"))
    assert denied == {"error": "access_denied", "state": "s 1", "iss": app.live}
    assert "Globe" in app.call(app.trade(query_of(decide(visitor, page, soul=theirs))["code"])).text
    assert "expired" in visitor.get(f"{page}x", 400)


@pytest.mark.parametrize("how", ["member", "admin", "client", "offboarding", "policy"])
def test_a_connection_can_be_ended(acme, app, ana, how):
    tokens, others = app.connect(ana), App.registered(app.live, "https://other.example/")
    kept = others.connect(acme.owner)
    others.post("revoke", token=tokens["refresh_token"])
    assert app.works(tokens)

    match how:
        case "member":
            Visitor(ana, acme).open("connections/", "Revoke").send()
        case "admin":
            acme.owner.delete(f"connections/{ana.get('connections')['results'][0]['id']}")
        case "client":
            assert app.post("revoke", token=tokens["access_token"]).status_code == 200
        case "offboarding":
            acme.owner.delete(f"members/{ana.user_id}")
            add_member(acme.operator, NewMember.of(email=ana.user_id))
        case "policy":
            form = Visitor(acme.owner, acme).open("connections/clients/", "Save")
            form.send(clients="listed", allowed_clients="https://Other.example/\r\nlocalhost")
            assert "have not allowed" in Visitor(ana).get(consent_page(app.address()))

    assert not app.works(tokens)
    assert app.refresh(tokens)["error"] == "invalid_grant"
    assert others.works(kept)


def test_odd_input_is_no_fault(live, app):
    for endpoint in ("register", "token", "revoke"):
        for kind in (
            "application/json",
            "application/x-www-form-urlencoded",
            "multipart/form-data",
        ):
            for body in (b"", b"\xff\0", b"[]", b"client_id=%00&token=%00", b"client_id=https://["):
                headers = {"Content-Type": kind, "Authorization": "Basic /w=="}
                response = http.post(f"{live}/oauth/{endpoint}", content=body, headers=headers)
                assert response.status_code in {400, 401}, (endpoint, kind, body)
    assert App.registered(live, name="\0\u202e<b>").client_id
    assert http.get(app.address(client_id="https://[")).status_code == 400
