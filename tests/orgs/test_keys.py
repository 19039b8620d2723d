from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import ANONYMOUS, Caller, all_rows, read


def test_a_key_is_shown_once_and_stored_nowhere(acme, superuser):
    body, once = {"name": "Bot", "kind": "service"}, {"Idempotency-Key": "a"}

    issued = acme.owner.expect(201, "POST", "keys", body, once)
    replayed = acme.owner.expect(201, "POST", "keys", body, once)

    assert Caller(issued["key"]).get("me")["key"]["id"] == issued["id"]
    assert (replayed["id"], replayed["key"]) == (issued["id"], None)
    assert "key" not in acme.owner.get(f"keys/{issued['id']}")
    secret = issued["key"].rpartition("_")[2]
    assert not [row for row in all_rows(superuser) if secret in row or secret.encode().hex() in row]


def test_a_key_works_only_for_the_org_that_it_names(acme, globex):
    prefix, _, secret = acme.owner.key.split("_")

    for key in (f"{prefix}_{globex.org.id.hex}_{secret}", acme.owner.key[:-1], "é"):
        assert Caller(key).get("me", 401)["detail"] == "The API key is not valid."
    assert ANONYMOUS.send("GET", "me")["WWW-Authenticate"] == "Bearer"


def test_a_key_expires(acme, time_machine):
    agent = acme.service(expires_at=(timezone.now() + timedelta(hours=1)).isoformat())
    agent.get("me")

    time_machine.move_to(timezone.now() + timedelta(hours=1))

    assert "expired" in agent.get("me", 401)["detail"]
    acme.owner.post("keys", 400, name="Late", kind="service", expires_at="2020-01-01")


def test_a_revoked_key_stops_at_once(acme):
    agent = acme.service()

    acme.owner.delete(f"keys/{agent.get('me')['key']['id']}")

    assert "revoked" in agent.get("me", 401)["detail"]


def test_a_rotated_key_overlaps_with_a_successor_of_equal_powers(acme, soul, time_machine):
    old = acme.service("org:sales", outsider_scopes=[read("org:hr")], members=True, souls=["Aria"])
    before = old.get("me")["key"]

    new = Caller(acme.owner.post(f"keys/{before['id']}/rotate", overlap_seconds=60)["key"])

    after = new.get("me")["key"]
    for power in ("name", "scopes", "outsider_scopes", "members", "souls", "expires_at"):
        assert after[power] == before[power]
    assert old.get("me")["key"]["scopes"] == before["scopes"]
    time_machine.move_to(timezone.now() + timedelta(seconds=61))
    old.get("me", 401)
    new.get("me")
    acme.owner.post(f"keys/{before['id']}/rotate", 409)


def test_a_service_key_outlives_the_admin_who_made_it(acme):
    admin = acme.member("ana", role="admin")
    agent = Caller(admin.post("keys", name="Bot", kind="service")["key"])

    acme.owner.delete(f"members/{admin.user_id}")

    assert agent.get("me")["user_id"] is None


def test_who_may_issue_which_key(acme):
    ana, agent = acme.member("ana", "org:sales"), acme.service("org:*")
    anas_key, agents_key = (caller.get("me")["key"]["id"] for caller in (ana, agent))

    assert ana.post("keys", name="Laptop", kind="member")["user_id"] == ana.user_id
    ana.post("keys", 403, name="Bot", kind="service")
    ana.post("keys", 404, name="Wider", kind="member", scopes=["org:hr"])
    ana.post("keys", 400, name="Wider", kind="member", members=True)
    agent.post("keys", 403, name="Child", kind="member")
    agent.post(f"keys/{agents_key}/rotate", 403)
    acme.owner.post(f"keys/{anas_key}/rotate", 403)  # It would open Ana's own memory.
    acme.owner.delete(f"keys/{anas_key}")


@pytest.mark.parametrize("limit", [{"scopes": [read("org:sales")]}, {"souls": ["Aria"]}])
def test_a_limited_key_cannot_lift_its_limit(acme, soul, limit):
    other = acme.soul("Other")
    for scope in ("org:sales", "org:hr"):
        acme.owner.remember(soul, scope, scope=scope)
    limited = Caller(acme.owner.post("keys", name="Editor", kind="member", **limit)["key"])

    if "souls" in limit:
        limited.get(other, 404)
    else:
        assert limited.contents(soul) == {"org:sales"}
    for kind in ("member", "service"):
        limited.post("keys", 403, name="Wider", kind=kind)
    limited.post(f"keys/{acme.owner.get('me')['key']['id']}/rotate", 404)


def test_requests_are_limited_for_each_key(acme, limits, time_machine):
    agent = acme.service()
    time_machine.move_to(timezone.now().replace(second=20) + timedelta(minutes=1), tick=False)
    limits(requests_per_minute=2)

    agent.get("me")
    agent.get("me")
    refused = agent.send("GET", "me")

    assert (refused.status_code, refused["Retry-After"]) == (429, "40")
    assert "SOULKEEP_LIMIT_REQUESTS_PER_MINUTE" in refused.json()["detail"]
    acme.owner.get("me")
    time_machine.shift(40)
    agent.get("me")


def test_an_expiring_member_key_cannot_outlive_itself(acme):
    soon = (timezone.now() + timedelta(minutes=5)).isoformat()
    issued = acme.owner.post("keys", name="Brief", kind="member", expires_at=soon)
    brief = Caller(issued["key"])

    child = brief.post("keys", name="Child", kind="member")
    successor = brief.post(f"keys/{issued['id']}/rotate", expires_at="2999-01-01")

    assert child["expires_at"] == successor["expires_at"] == issued["expires_at"]


def test_a_key_is_rotated_once(acme):
    path = f"keys/{acme.service().get('me')['key']['id']}/rotate"

    assert acme.owner.post(path)["expires_at"] is None
    acme.owner.post(path, 409)
