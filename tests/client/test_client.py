"""Both clients, against a running server."""

import io
import json
import runpy
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from soulkeep_client import Conflict, Forbidden, Invalid, NotFound, Unauthenticated

EXAMPLE = Path(__file__).parents[2] / "client" / "examples" / "support_bot.py"
QUESTION = [{"role": "user", "content": "Which tea should I have?"}]


@pytest.fixture
def keep(client, live, acme):
    return client(live, acme.owner.key)


@pytest.fixture
def aria(client, live, acme, soul):
    """As an agent that serves customers sees her."""
    return client(live, acme.service("org:*").key).soul("Aria")


def test_a_soul_is_born_and_remembers(keep):
    soul = keep.birth("Zoë & Co?", persona="I brew tea.", values=["patience"])
    when = datetime(2025, 3, 1, 9, tzinfo=UTC)

    memory = soul.remember("Prefers green tea.", importance=8, occurred_at=when, speaker="Sam")
    [found] = soul.recall("tea")

    assert (found.id, found.importance, found.occurred_at) == (memory.id, 8, when)
    assert found.score > 0
    assert 0 < found.relevance <= 1
    assert soul.recall("tea", until=when.date(), where={"x": {"exists": False}}) != []
    assert soul.recall("tea", conversation="other") == []
    assert found.speaker == "Sam"  # The client declares neither the argument nor the field.
    assert "I brew tea." in soul.prompt()
    assert [keep.soul(name).id for name in (soul.name, soul.id, soul.did)] == [soul.id] * 3


def test_each_person_has_their_own_memory(aria):
    observed = aria.observe("I always drink jasmine tea.", "Noted.", user_id="maya")

    assert {m.id for m in aria.recall("jasmine", user_id="maya")} == set(observed.memory_ids)
    assert observed.memory_ids
    assert aria.recall("jasmine", user_id="omar") == []
    assert aria.recall("jasmine", user_id="maya", audience=["omar"]) == []


def test_context_is_ready_to_send(aria):
    aria.remember("Likes jasmine tea.", user_id="maya")

    alone = aria.context(QUESTION, user_id="maya", max_tokens=2000, mode="work")
    overheard = aria.context(QUESTION, user_id="maya", audience=["omar"])

    assert "jasmine" in json.dumps(alone.messages)
    assert QUESTION[0]["content"] in alone.messages[-1]["content"]
    assert alone.receipt["mode"] == "work"
    assert "jasmine" not in json.dumps(overheard.messages)


def test_feedback_takes_a_contexts_receipt(aria):
    receipt = aria.context(QUESTION, user_id="maya").receipt["id"]

    given = aria.feedback("down", receipt=receipt, user_id="maya", comment="I drink oolong.")

    assert [memory.id for memory in aria.recall("oolong", user_id="maya")] == [given.lesson_id]


def test_the_seed_is_the_readers_and_the_card_is_nobodys(aria):
    aria.remember("Likes jasmine tea.", user_id="maya")

    assert "jasmine" in aria.seed(user_id="maya")
    assert "jasmine" not in aria.seed(user_id="omar") + aria.card()
    assert "Aria" in aria.card()


def test_a_reply_is_held_to_its_readers_memory(aria):
    memory = aria.remember("Likes jasmine tea.", user_id="maya")
    reply = "You told me that you like jasmine tea."

    [hers], [his] = (aria.check_reply(reply, user_id=name).claims for name in ("maya", "omar"))

    assert (hers.verdict, hers.memory_ids) == ("supported", [memory.id])
    assert (his.verdict, his.memory_ids) == ("unsupported", [])


def test_fields_are_set_cleared_and_read(client, live, acme, aria):
    managed, soul = client(live, acme.owner.key).soul("Aria"), aria
    managed.set_brief(never_keep="Health.", fields=[{"name": "seats"}, {"name": "plan"}])
    managed.set_brief(fields=soul.brief().fields)

    assert soul.set_fields({"seats": 55, "plan": "Team"}, user_id="maya")["seats"].value == "55"
    soul.set_fields({"plan": None}, user_id="maya")

    plan = soul.fields(user_id="maya", history=True)["plan"]
    assert (plan.value, [past.value for past in plan.history]) == (None, ["Team"])


def test_forgetting_previews_until_applied(aria):
    aria.remember("Likes jasmine tea.", user_id="maya")

    assert aria.forget("jasmine", user_id="maya").count == 1
    assert aria.recall("jasmine", user_id="maya")
    assert aria.forget("jasmine", user_id="maya", apply=True).applied
    assert aria.recall("jasmine", user_id="maya") == []


def test_an_export_awakens_in_another_org(keep, client, live, globex, tmp_path):
    soul, path = keep.birth("Aria"), tmp_path / "aria.soul"
    soul.remember("The office closes at six.", scope="org:*")

    content = soul.export(path)
    moved = client(live, globex.owner.key).awaken(path)
    copied = keep.awaken(content, copy=True, name="Twin")

    assert list(tmp_path.iterdir()) == [path]
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (content, 0o600)
    assert moved.did == soul.did != copied.did
    assert [m.content for m in moved.recall("office")] == ["The office closes at six."]
    with pytest.raises(Conflict):
        keep.awaken(path)


def test_a_refused_export_leaves_the_old_file(aria, tmp_path):
    path = tmp_path / "aria.soul"
    path.write_text("earlier")

    with pytest.raises(Invalid):
        aria.export(path, format="papyrus")

    assert path.read_text() == "earlier"


def test_refusals_have_types(client, live, acme, aria, keep):
    with pytest.raises(Invalid) as refused:
        aria.remember("Tea.", user_id="maya", importance=11)
    assert (refused.value.status, list(refused.value.fields)) == (400, ["importance"])
    with pytest.raises(NotFound, match="No such soul"):
        keep.soul("Nobody")
    with pytest.raises(Forbidden):
        client(live, acme.service().key).birth("Mine")
    with pytest.raises(Unauthenticated):
        client(live, "wrong").soul("Aria")


def test_other_routes_and_their_pages(keep):
    born = {keep.birth(name).id for name in ("Aria", "Sage")}

    pages = [keep.request("GET", "souls", limit=1)]
    while pages[-1]["next"]:
        pages.append(keep.request("GET", pages[-1]["next"]))

    assert born <= {page["results"][0]["id"] for page in pages}
    assert keep.request("DELETE", f"souls/{born.pop()}") is None


def test_a_write_whose_answer_is_lost_happens_once(client, live, acme, soul, pauses):
    replays = []

    def lose_two_answers(request):
        answer = httpx.request(
            request.method, request.url, headers=request.headers, content=request.content
        )
        if request.method == "POST":
            replays.append(answer.headers.get("Idempotent-Replayed"))
            if len(replays) <= 2:
                raise httpx.ReadTimeout("Lost on the way back.")
        return httpx.Response(answer.status_code, content=answer.content)

    aria = client(live, acme.owner.key, through=lose_two_answers).soul("Aria")
    memory = aria.remember("We met at the fair.", layer="episodic")

    assert replays == [None, "true", "true"]
    assert [m["id"] for m in acme.owner.get(f"{soul}/memories")["results"]] == [memory.id]


def test_a_callers_own_key_outlasts_the_call(aria):
    def remember(**options):
        return aria.remember("We met.", user_id="maya", layer="episodic", **options).id

    assert remember(idempotency_key="ticket-7") == remember(idempotency_key="ticket-7")
    assert remember() != remember()


def test_the_support_bot_remembers_each_customer(live, acme, soul, monkeypatch, capsys):
    monkeypatch.setenv("SOULKEEP_URL", live)
    monkeypatch.setenv("SOULKEEP_KEY", acme.service().key)
    main, sent = runpy.run_path(str(EXAMPLE))["main"], []

    def model(messages):
        sent.append(json.dumps(messages))
        return "Let me look."

    def talk(customer, line):
        monkeypatch.setattr(sys, "stdin", io.StringIO(line))
        main("Aria", customer, model)
        return sent[-1]

    talk("maya", "My router is a Nimbus X200 and it drops the connection every night.")

    assert "Nimbus X200" in talk("maya", "My router is failing again.")
    assert "Nimbus X200" not in talk("omar", "My router is failing again.")
    assert capsys.readouterr().out == "Let me look.\n" * 3


@pytest.mark.journey
def test_the_client_loads_nothing_of_the_server():
    program = "import sys, soulkeep_client; print(*{name.split('.')[0] for name in sys.modules})"
    ran = subprocess.run(
        [sys.executable, "-E", "-c", program],
        cwd=EXAMPLE.parents[1],
        capture_output=True,
        text=True,
        check=True,
    )

    loaded = set(ran.stdout.split())
    assert "soulkeep_client" in loaded
    assert not loaded & {"django", "rest_framework", "soulkeep", "common", "psycopg"}


def test_a_document_is_added_cited_and_removed(aria, tmp_path):
    (file := tmp_path / "Caps.csv").write_text("City,Cap\nLyon,120")

    document = aria.add_document(file, external_id="caps", url="https://wiki.example/caps")

    [found] = aria.recall("Lyon")
    assert (found.source.document_id, found.source.url) == (document.id, document.url)
    aria.remove_document(document.id)
    assert aria.recall("Lyon") == []
