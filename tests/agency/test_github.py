"""GitHub's webhook, with events as its documentation gives them."""

import hmac
import json
from urllib.parse import urlencode, urlsplit

import pytest
from django.test import Client

from tests.console.visitor import Visitor
from tests.marks import rows_holding

pytestmark = pytest.mark.journey


def event(action, minute, kind="issue", **fields):
    item = {
        **{"number": 7, "title": "Login loops on Safari", "body": "Seen on the quetzal build."},
        **{"state": "open", "html_url": "https://github.example/acme/app/issues/7"},
        **{"updated_at": f"2026-01-05T10:{minute:02}:00Z", "user": {"login": "octo"}},
        **{"labels": [{"name": "bug"}], "assignees": [], "state_reason": None},
    }
    repository = {"id": 1, "full_name": "acme/app"}
    return {"action": action, kind: item | fields, "repository": repository}


@pytest.fixture
def deliver(acme, soul):
    return deliverer(acme, soul)


def deliverer(acme, soul):
    hook = acme.owner.post(f"{soul}/github", scope="org:hr")

    def post(payload, kind="issues", secret=hook["secret"], as_form=False):
        body = json.dumps(payload)
        body = (urlencode({"payload": body}) if as_form else body).encode()
        signature = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
        return (
            Client(HTTP_HOST="localhost")
            .post(
                urlsplit(hook["webhook_url"]).path,
                body,
                "application/x-www-form-urlencoded" if as_form else "application/json",
                headers={"X-GitHub-Event": kind, "X-Hub-Signature-256": signature},
            )
            .status_code
        )

    return post


def test_an_issue_stays_current_in_whatever_order_events_come(acme, soul, deliver, superuser):
    opened = event("opened", 1)
    closed = event("closed", 9, state="closed", state_reason="not_planned")

    assert deliver({"zen": "Hi"}, "ping") == 204
    assert [deliver(opened, as_form=True), deliver(closed), deliver(opened)] == [204] * 3

    [found] = acme.owner.recalled(soul, "Safari login")
    assert "This issue is closed as not planned. Opened by octo. Labels: bug." in found["content"]
    assert found["source"]["url"] == opened["issue"]["html_url"]
    assert acme.member("bo", "org:sales:*").recall(soul, "Safari login") == []
    assert [deliver(event("deleted", 9)), deliver(closed)] == [204] * 2
    assert rows_holding(superuser, ["quetzal"]) == set()


def test_a_merged_pull_request_loses_its_secrets(acme, soul, deliver):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    merged = {"state": "closed", "merged_at": "2026-01-05T10:03:00Z", "body": f"Uses {token}"}

    assert deliver(event("closed", 3, "pull_request", **merged), "pull_request") == 204

    [found] = acme.owner.recall(soul, "Safari login")
    assert "This pull request is merged." in found
    assert token not in found


def test_only_a_signed_event_is_taken(acme, soul, deliver):
    assert deliver(event("opened", 1), secret="guess") == 404
    assert deliver({"action": "opened"}) == 400
    assert acme.owner.recall(soul, "Safari login") == []


def test_the_page_shows_the_secret_once(acme, soul):
    visitor = Visitor(acme.owner)

    assert "/hooks/github/" in visitor.open(f"{soul}/github/", "Add a webhook").send()
    assert "Payload URL" not in visitor.get(f"{soul}/github/")


def test_a_second_hook_for_the_scope_follows_the_same_document(acme, soul, deliver):
    deliver(event("opened", 1))

    deliverer(acme, soul)(event("closed", 2, state="closed"))

    [found] = acme.owner.recall(soul, "Safari login")
    assert "is closed" in found
