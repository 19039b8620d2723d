"""What the operator lets an org hold and ask, by each way in."""

import json
from datetime import timedelta
from functools import partial

import httpx2
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orgs.services.keys import authenticate
from orgs.services.quotas import set_quota
from soulkeep.lib.errors import Forbidden
from soulkeep.tasks import tidy
from tests.cast import ANONYMOUS, PASSWORD, at_once, run_due_jobs
from tests.console.visitor import Visitor
from tests.portability.files import bring, soul_file
from tests.portability.test_orgs import SURE, tarball, untarred


def limit(company, **quota):
    set_quota(company.operator, quota)


def used(company, resource):
    return company.owner.get("usage")[resource]["used"]


def call_tool(live, caller, name, /, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    message["params"] = {"name": name, "arguments": arguments}
    headers = {"Authorization": f"Bearer {caller.key}", "Accept": "application/json"}
    return httpx2.post(f"{live}/mcp", json=message, headers=headers)


def chat(live, caller):
    body = {"model": "Aria", "user": "kim", "messages": [{"role": "user", "content": "I like tea"}]}
    headers = {"Authorization": f"Bearer {caller.key}"}
    return httpx2.post(f"{live}/v1/chat/completions", json=body, headers=headers)


def test_the_operator_sets_shows_and_lifts_quotas(acme, globex, soul, command):
    quota = partial(command, "org", "quota", "--org", "acme")
    acme.owner.load(soul, ["a", "b"])

    quota("--memories", 10, "--souls", 3)
    kept = quota("--souls", "none", "--requests-per-minute", 500, "--json").json

    assert kept == {
        "memories": 10,
        "souls": None,
        "people": None,
        "media_bytes": None,
        "requests_per_minute": 500,
    }
    assert "Must be a whole number" in quota("--people", "-1").sentence
    assert "people" in quota("--people", 10**30).sentence
    ours, theirs = command("org", "usage", "--all", "--json").json
    assert (ours["memories"], ours["souls"]["used"]) == ({"used": 2, "quota": 10}, 1)
    assert theirs["memories"] == {"used": 0, "quota": None}
    assert "2 of 10" in command("org", "usage", "--org", "acme").out
    actions = [entry["action"] for entry in acme.owner.get("journal")["results"]]
    assert actions.count("quota.changed") == 2


def test_admins_see_usage_and_only_the_operator_sets_a_quota(acme, soul):
    ana = acme.member("ana")
    limit(acme, people=2, memories=7654)

    assert acme.owner.get("usage")["people"] == {"used": 2, "quota": 2}
    page = Visitor(acme.owner, acme).get("usage/")
    assert ("7,654" in page, page.count("Full")) == (True, 1)
    ana.get("usage", 403)
    Visitor(ana, acme).get("usage/", 403)
    acme.owner.patch("org", 400, quota={})
    with pytest.raises(Forbidden):
        set_quota(authenticate(acme.owner.key), {"people": None})


def test_every_way_of_adding_a_memory_is_refused_by_name(acme, globex, soul, live, command):
    owner, rows = acme.owner, json.dumps({"content": "b"}).encode()
    first = owner.remember(soul, "Likes quokkas")
    limit(acme, memories=1)

    refusals = [
        owner.remember(soul, "b", 409),
        owner.post(f"{soul}/memories/batch", 409, memories=[{"content": "b"}]),
        owner.observe(soul, "I live in Lisbon.", status=409),
        owner.post(f"{soul}/knowledge", 409, title="Playbook", text="Be kind."),
        owner.upload(f"{soul}/memories/import", "a.jsonl", rows, 409, scope="org:*"),
        bring(owner, soul_file({"content": "b"}), 409),
        call_tool(live, owner, "soul_remember", content="b").json(),
        command("soul", "remember", "Aria", "b", "--org", "acme").sentence,
    ]

    for refusal in refusals:
        assert "quota of memories, which is 1," in str(refusal)
    assert (used(acme, "memories"), used(acme, "souls")) == (1, 1)
    assert owner.remember(soul, "Likes quokkas", 200)["id"] == first["id"]
    assert owner.recall(soul, "quokkas") == ["Likes quokkas"]
    globex.owner.load(globex.soul(), ["a", "b"])


def test_a_full_orgs_gateway_answers_and_stores_nothing(acme, soul, live, model):
    model.answer, agent = "Noted.", acme.service("org:*")
    limit(acme, memories=0)

    assert chat(live, agent).status_code == 200

    [call] = acme.owner.get("calls")["results"]
    assert (call["observation"], used(acme, "memories")) == ("over_quota", 0)


def test_a_dream_waits_for_room(acme, soul, time_machine):
    turns = [f"User: Plan milestone {n}\nAgent: Start with the critical path." for n in range(10)]
    acme.owner.load(soul, turns, layer="episodic")
    limit(acme, memories=10)
    job = f"jobs/{acme.owner.post(f'{soul}/dream', 202)['job_id']}"

    run_due_jobs()
    waiting = acme.owner.get(job)
    limit(acme, memories=11)
    time_machine.move_to(timezone.now() + timedelta(minutes=10))
    run_due_jobs()

    assert (waiting["status"], "quota of memories" in waiting["error"]) == ("queued", True)
    assert (acme.owner.get(job)["status"], used(acme, "memories")) == ("done", 11)


def test_a_batch_fits_whole_or_not_at_all_and_deleting_makes_room(acme, soul):
    limit(acme, memories=3)
    first, _ = acme.owner.load(soul, ["a", "b"])

    acme.owner.post(f"{soul}/memories/batch", 409, memories=[{"content": "c"}, {"content": "d"}])
    acme.owner.post(f"{soul}/forget", 200, id=first, apply=True)
    acme.owner.load(soul, ["c", "d"])

    acme.owner.remember(soul, "e", 409)
    assert acme.owner.contents(soul) == {"b", "c", "d"}


def test_writers_to_different_souls_cannot_pass_it_together(acme):
    souls = [acme.soul(f"Soul {n}") for n in range(8)]
    limit(acme, memories=3)

    answers = at_once(
        *(partial(acme.owner.send, "POST", f"{s}/memories", {"content": "a"}) for s in souls)
    )

    assert sorted(answer.status_code for answer in answers) == [201] * 3 + [409] * 5
    assert used(acme, "memories") == 3


def test_a_write_counts_no_rows_and_without_a_quota_asks_nothing(acme, soul):
    def statements(content):
        with CaptureQueriesContext(connection) as captured:
            acme.owner.remember(soul, content)
        return [query["sql"] for query in captured]

    statements("a")
    free = statements("b")
    limit(acme, memories=100)
    first, later = statements("c"), statements("d")

    assert not any("orgs_tally" in sql for sql in free)
    assert any("SUM(" in sql for sql in first)
    assert (len(later), any("SUM(" in sql for sql in later)) == (len(free) + 2, False)


def test_what_was_written_while_a_quota_was_lifted_counts(acme, soul):
    limit(acme, memories=3)
    acme.owner.remember(soul, "a")
    limit(acme, memories=None)
    acme.owner.load(soul, ["b", "c"])

    limit(acme, memories=3)

    acme.owner.remember(soul, "d", 409)


def test_tidying_corrects_a_tally_that_missed_a_write(acme, soul, superuser):
    limit(acme, memories=2)
    acme.owner.load(soul, ["a", "b"])
    superuser.execute("UPDATE orgs_tally SET memories = 0")

    tidy()

    acme.owner.remember(soul, "c", 409)


def test_souls_are_limited_whether_born_or_imported(acme, soul, live):
    limit(acme, souls=2)
    acme.soul("Bea")

    refusals = [
        acme.owner.post("souls", 409, name="Cy"),
        bring(acme.owner, soul_file(), 409),
        call_tool(live, acme.owner, "soul_birth", name="Cy").json(),
    ]

    for refusal in refusals:
        assert "quota of souls, which is 2," in str(refusal)
    acme.owner.delete(soul)
    bring(acme.owner, soul_file(), {200, 201}, dry_run="true")
    bring(acme.owner, soul_file())


def test_people_are_limited_whether_met_or_invited(acme, soul):
    agent = acme.service("org:*")
    token = acme.owner.post("invites", email="ana@acme.example")["token"]
    limit(acme, people=2)
    agent.remember(soul, "a", user_id="kim")

    refusals = [
        agent.remember(soul, "a", 409, user_id="lee"),
        ANONYMOUS.post("invites/accept", 409, token=token, name="Ana", password=PASSWORD),
    ]

    for refusal in refusals:
        assert "quota of people, which is 2," in refusal["detail"]
    agent.remember(soul, "b", user_id="kim")
    limit(acme, people=3)
    ANONYMOUS.post("invites/accept", token=token, name="Ana", password=PASSWORD)


def test_an_orgs_keys_share_its_requests(acme, globex, soul, live, limits, time_machine):
    one, other = acme.service("org:*"), acme.service("org:*")
    time_machine.move_to(timezone.now() + timedelta(minutes=1), tick=False)
    limits(requests_per_minute=2, org_requests_per_minute=1)
    limit(acme, requests_per_minute=3)

    assert [one.send("GET", "souls").status_code for _ in range(4)] == [200, 200, 429, 429]
    other.get("souls")  # What the first key was refused did not count for the org.

    for refused in other.send("GET", "souls"), call_tool(live, other, "x"), chat(live, other):
        assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
        assert "quota is 3 requests a minute" in refused.text
    globex.owner.get("souls")
    assert "ORG_REQUESTS_PER_MINUTE" in globex.owner.get("souls", 429)["detail"]
    time_machine.shift(60)
    assert used(acme, "requests_per_minute") == 1


def test_a_file_neither_carries_nor_lifts_a_quota(acme, soul, command, tmp_path):
    limit(acme, memories=5)
    acme.owner.remember(soul, "a")
    command("org", "export", "--output", (file := tmp_path / "acme.tar.gz"))
    members = untarred(file.read_bytes())
    [name] = [name for name in members if name.endswith("/manifest.json")]
    manifest = json.loads(members[name])
    assert "quota" not in manifest["org"]
    manifest["org"]["quota"] = {"requests_per_minute": 10**9}
    file.write_bytes(tarball(members | {name: json.dumps(manifest).encode()}))

    assert "already on this server" in command("org", "import", file).sentence
    assert command("org", "quota", "--json").json["memories"] == 5
    assert command("org", "destroy", *SURE).code == command("org", "import", file).code == 0
    assert not any(command("org", "quota", "--json").json.values())
