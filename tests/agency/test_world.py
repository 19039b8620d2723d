"""The world check, against a feed and a search tool on loopback."""

import json
from datetime import timedelta
from http.server import BaseHTTPRequestHandler

import pytest
from django.utils import timezone

from memory.agency.findings import in_results
from soulkeep.tasks import tidy
from tests.cast import run_due_jobs
from tests.console.visitor import Visitor
from tests.inner_life.conftest import beat
from tests.servers import serving

FEED = """<?xml version="1.0" encoding="windows-1252"?><rss version="2.0"><channel>
<item><title>Kubernetes upgrade is out</title><link>https://news.example/k8s</link>
<description>&lt;p&gt;Caf\xe9-grade &amp;amp; stable.&lt;/p&gt;</description></item>
<item><title>Sourdough, attempt 2</title><link>https://news.example/bread</link></item>
<item><title>Kubernetes upgrade, with no source</title><link>javascript:alert(1)</link></item>
</channel></rss>""".encode("cp1252")


class Feed(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response({"/old": 301, "/feed": 200, "/page": 200}.get(self.path, 404))
        if self.path == "/old":
            self.send_header("Location", "/feed")
        self.end_headers()
        self.wfile.write(FEED if self.path == "/feed" else b"<html>Hello</html>")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def interested(acme, soul):
    """In Kubernetes as an org, and in sourdough for one person and for HR."""
    acme.owner.patch(f"{soul}/features", heartbeat=True)
    for scope, topic in [
        ("org:*", "Kubernetes upgrade"),
        (None, "Sourdough"),
        ("org:hr", "Sourdough"),
    ]:
        for number in range(3):
            acme.owner.observe(
                soul, f"{topic}, attempt {number}.", f"{topic} is hard.", scope=scope
            )
    acme.owner.post(f"{soul}/dream", 202)
    run_due_jobs()
    beat(acme, soul)
    labels = " ".join(i["label"] for i in acme.owner.get(f"{soul}/interests")["active"]).lower()
    assert "kubernetes" in labels
    assert "sourdough" in labels


def offered(acme):
    return [review["memory"]["content"] for review in acme.owner.get("reviews")["results"]]


@pytest.mark.journey
def test_news_of_a_shared_interest_is_offered_once_for_review(
    acme, soul, model, interested, time_machine
):
    with serving(Feed) as url:
        feeds = "\n".join(f"{url}/{path}" for path in ("old", "page", "gone"))
        feeds = feeds.replace("127.0.0.1", "model.example")
        Visitor(acme.owner).open(f"{soul}/world/", "Save, and check now").send(feeds=feeds)
        run_due_jobs()
        first = acme.owner.get(f"{soul}/world-check")
        time_machine.move_to(timezone.now() + timedelta(days=1))
        tidy()
        run_due_jobs("check_world")

    assert offered(acme) == [
        "Kubernetes upgrade is out: Café-grade & stable.\nSource: https://news.example/k8s"
    ]
    assert not any(
        "is out" in text for text in acme.owner.recall(soul, "Kubernetes upgrade is out")
    )
    assert first["errors"] == ["Feed 2: It is not an RSS or Atom feed.", "Feed 3: It answered 404."]
    second = acme.owner.get(f"{soul}/world-check")
    assert (first["offered"], second["offered"]) == (1, 0)
    assert second["checked_at"] > first["checked_at"]


@pytest.mark.journey
def test_a_search_tool_is_told_only_the_shared_interests(acme, soul, crm, grant, interested):
    asked = []

    @crm.server.tool()
    def search(query: str) -> str:
        asked.append(query)
        return json.dumps({"results": [{"title": "Pods", "url": "https://a.example/pods"}]})

    tools = acme.owner.post(f"{grant.server}/check", 200)["tools"]
    [tool_id] = [tool["id"] for tool in tools if tool["name"] == "search"]
    acme.owner.put(f"{soul}/world-check", tool_id=tool_id)
    run_due_jobs()

    assert "kubernetes" in " ".join(asked).lower()
    assert "sourdough" not in " ".join(asked).lower()
    assert offered(acme) == ["Pods\nSource: https://a.example/pods"]


@pytest.mark.parametrize(
    "answer",
    [
        '{"url":"https://a.example/1","title":"A"}\n{"url":"https://a.example/2","title":"B"}',
        "Results:\n\nTitle: One\nURL: https://a.example/1\n\nTwo (https://a.example/2).",
    ],
)
def test_a_result_needs_a_source(answer):
    assert [found.url for found in in_results(answer)] == [f"https://a.example/{n}" for n in (1, 2)]
