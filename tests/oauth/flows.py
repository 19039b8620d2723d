"""A client that takes each step by hand, so that a test can take one wrongly."""

from base64 import urlsafe_b64encode
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import httpx2

from tests.console.visitor import Visitor

BACK = "https://assistant.example/back"
VERIFIER = "v" * 50
CHALLENGE = urlsafe_b64encode(sha256(VERIFIER.encode()).digest()).decode().rstrip("=")

# One for all, as each new one loads the system's certificates.
http = httpx2.Client(timeout=90, trust_env=False, limits=httpx2.Limits(max_keepalive_connections=0))


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def consent_page(authorization_url):
    response = http.get(authorization_url)
    assert response.status_code == 302, response.text
    return "/" + response.headers["location"].split("/", 3)[3]


def decide(visitor, page, button="Allow", **edits):
    """Where the browser is sent, which is not followed."""
    form = visitor.open(page, button)
    response = visitor.client.post(page, form.fields | edits)
    assert response.status_code == 303, response.text
    return response["Location"]


@dataclass
class App:
    live: str
    client_id: str
    secret: str | None = None
    back: str = BACK

    @classmethod
    def registered(cls, live, back=BACK, method="none", name="Assistant"):
        asked = {"redirect_uris": [back], "token_endpoint_auth_method": method, "client_name": name}
        response = http.post(f"{live}/oauth/register", json=asked)
        assert response.status_code == 201, response.text
        return cls(live, response.json()["client_id"], response.json().get("client_secret"), back)

    def address(self, **edits):
        asked = {
            **{"response_type": "code", "client_id": self.client_id, "redirect_uri": self.back},
            **{"code_challenge": CHALLENGE, "code_challenge_method": "S256", "state": "s 1"},
            "resource": f"{self.live}/mcp",
        } | edits
        given = {name: value for name, value in asked.items() if value is not None}
        return str(httpx2.URL(f"{self.live}/oauth/authorize", params=given))

    def code(self, member, **choices):
        return query_of(decide(Visitor(member), consent_page(self.address()), **choices))["code"]

    def post(self, endpoint, **fields):
        own = {"client_id": self.client_id, "client_secret": self.secret or ""}
        return http.post(f"{self.live}/oauth/{endpoint}", data=own | fields)

    def trade(self, code, **edits):
        fields = {"code": code, "code_verifier": VERIFIER, "redirect_uri": self.back} | edits
        return self.post("token", grant_type="authorization_code", **fields).json()

    def connect(self, member, **choices):
        return self.trade(self.code(member, **choices))

    def refresh(self, tokens, **edits):
        fields = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
        return self.post("token", **fields | edits).json()

    def call(self, tokens, tool="list", at=None, **arguments):
        params = {"name": f"soul_{tool}", "arguments": arguments}
        return http.post(
            f"{at or self.live}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={
                "Authorization": f"Bearer {tokens['access_token']}",
                "Accept": "application/json, text/event-stream",
            },
        )

    def works(self, tokens):
        status = self.call(tokens).status_code
        assert status in {200, 401}
        return status == 200
