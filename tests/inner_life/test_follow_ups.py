import json
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memory.inner_life.models import Outreach
from memory.inner_life.services.follow_ups import raise_follow_up
from memory.read_log import store_reads
from orgs.tenancy import org_transaction
from tests.cast import all_rows, run_due_jobs
from tests.console.visitor import Visitor
from tests.inner_life.conftest import beat, checks, tick

OLD = {"confidence": 0.6, "occurred_at": "2030-01-01T00:00:00Z"}


def inbox(caller, query=""):
    return caller.get(f"follow-ups?limit=200&{query}")["results"]


def wait(acme, clock, caller, soul, query=""):
    """Until the next follow-up is due, and the scheduler has come round."""
    planned = caller.get(f"{soul}/follow-ups?{query}")["next_at"]
    clock.until(datetime.fromisoformat(planned))
    clock.shift(minutes=10)
    tick(acme)


@pytest.fixture
def ana(acme, tern):
    ana = acme.member("ana")
    ana.load(
        tern, [f"Keeps {animal}." for animal in ("bees", "hens", "goats", "ducks", "carp")], **OLD
    )
    tick(acme)
    return ana


def test_only_those_who_opt_in_hear_and_only_in_their_working_hours(clock, acme, tern, ana):
    bo = acme.member("bo")
    bo.remember(tern, "Rows.", **OLD)
    acme.owner.patch(f"{tern}/follow-ups", 403, enabled=True, user_id=bo.user_id)
    ana.patch(f"{acme.soul()}/follow-ups", 409, enabled=True)
    ana.patch(f"{tern}/follow-ups", 400, from_hour=17, until_hour=9)
    ana.patch(
        f"{tern}/follow-ups", enabled=True, time_zone="Asia/Tokyo", from_hour=8, until_hour=20
    )

    while len(inbox(ana)) < 5:
        wait(acme, clock, ana, tern)

    times = [
        datetime.fromisoformat(f["created_at"]).astimezone(ZoneInfo("Asia/Tokyo"))
        for f in inbox(ana)
    ]
    assert all(8 <= moment.hour < 20 and moment.weekday() < 5 for moment in times)
    assert max(Counter(moment.date() for moment in times).values()) <= 3
    assert len({follow_up["text"] for follow_up in inbox(ana)}) == 5
    assert inbox(bo) == inbox(acme.owner) == []
    assert inbox(ana)[0]["text"] in Visitor(ana, acme).get("my-memory/")
    assert ana.get(f"{tern}/follow-ups")["back_off"] == 2
    ana.observe(tern, "Sorry, I was away.")
    assert ana.get(f"{tern}/follow-ups")["back_off"] == 1


def test_a_webhook_names_it_and_only_a_key_that_may_serve_the_person_reads_it(clock, acme, tern):
    bot, hook = (
        acme.service(),
        acme.owner.post("webhooks", url="https://hooks.example/", events=["follow_up.raised"]),
    )
    bot.observe(tern, "I have my driving test tomorrow.", user_id="customer-1")
    bot.patch(f"{tern}/follow-ups", user_id="customer-1", enabled=True)
    clock.go(2, 10)

    raise_follow_up(acme.operator, outreach_id(acme))

    [delivery] = acme.owner.get(f"webhooks/{hook['id']}/deliveries")["results"]
    [entry] = acme.owner.get("journal?action=follow_up.raised")["results"]
    assert delivery["status"] == "pending"
    path = f"follow-ups/{entry['payload']['follow_up']}"
    told = bot.get(path)
    assert (told["user_id"], told["kind"]) == ("customer-1", "ask_question")
    assert (
        told["text"] == "On 2031-03-03 you said “I have my driving test tomorrow.” How did that go?"
    )
    bot.get("follow-ups?user_id=customer-1")
    store_reads()
    reads = acme.owner.get("reads?user_id=customer-1")["results"]
    assert [read["memory_ids"] for read in reads] == [told["memory_ids"]] * 2
    acme.owner.get(path, 404)
    bot.get(f"{path}?user_id=customer-2", 404)
    acme.service(souls=[acme.soul()[6:]]).get(path, 404)


def outreach_id(acme):
    with org_transaction(acme.org.id):
        return Outreach.objects.get().id


def test_a_rating_tunes_its_kind_once_and_leaves_the_memory_alone(clock, acme, tern, ana):
    ana.patch(f"{tern}/follow-ups", enabled=True)
    wait(acme, clock, ana, tern)
    [follow_up] = inbox(ana)

    def weight(rating):
        ana.post(f"follow-ups/{follow_up['id']}/feedback", 200, rating=rating)
        return ana.get(f"{tern}/follow-ups")["weights"]["memory_reflect"]

    assert [weight(r) for r in ("helpful", "helpful", "unhelpful")] == [1.1, 1.1, 0.9]
    assert ana.get(f"{tern}/memories/{follow_up['memory_ids'][0]}")["confidence"] == 0.6


def test_a_pause_stops_them_and_a_heartbeat_finds_the_next_thing(clock, acme, tern, ana):
    ana.patch(f"{tern}/follow-ups", enabled=True)
    ana.post("pause", 200, paused=True)
    wait(acme, clock, ana, tern)
    assert (inbox(ana), ana.get(f"{tern}/follow-ups")["next_at"]) == ([], None)

    ana.post("pause", 200, paused=False)
    beat(acme, tern)

    assert checks(ana, tern)["relationship"]["outcome"] == "contact"
    wait(acme, clock, ana, tern)
    assert len(inbox(ana)) == 1


def test_without_a_heartbeat_a_quiet_person_is_still_asked_how_it_went(clock, acme, tern):
    ana = acme.member("ana")
    acme.owner.patch(f"{tern}/features", heartbeat=False)
    tick(acme)
    ana.observe(tern, "I have my driving test tomorrow.")
    ana.patch(f"{tern}/follow-ups", enabled=True)

    for _ in range(3):  # Monday, the day itself, and Wednesday.
        assert inbox(ana) == []
        wait(acme, clock, ana, tern)

    assert "How did that go?" in inbox(ana)[0]["text"]


def test_a_model_rewords_one_unless_it_invents(clock, acme, tern, ana, model):
    ana.patch(f"{tern}/follow-ups", enabled=True)
    for text in ("Do you still keep bees?", "Congratulations on winning the lottery!"):
        model.answer = {"text": text, "themes": [], "pairs": []}
        wait(acme, clock, ana, tern)

    assert [follow_up["text"] for follow_up in inbox(ana)] == [
        "A while ago I noted “Keeps hens.” Is that still right?",
        "Do you still keep bees?",
    ]


def test_a_persons_download_has_it_all_and_erasing_them_leaves_none(
    clock, acme, tern, ana, superuser
):
    ana.load(tern, ["The quokka needs a permit.", "The quokka needs no permit."])
    for _ in range(3):
        ana.observe(tern, "My quokka enclosure leaks.")
    ana.run(tern, "dream")
    beat(acme, tern)
    ana.patch(f"{tern}/follow-ups", enabled=True)
    wait(acme, clock, ana, tern)
    ana.post(f"{tern}/check-reply", 200, reply="You said that you keep no bees.")
    download = json.loads(ana.send("POST", "exports").getvalue())
    kinds = {"topic", "contradiction", "follow_up", "follow_up_settings", "reply_check"}
    assert {row["type"] for row in download["inner_life"]} == kinds

    acme.owner.delete(f"people/{ana.user_id}", 202)
    run_due_jobs()

    tables = {row.split()[0] for row in all_rows(superuser) if row.startswith("continuity_")}
    assert tables == {"continuity_pulse", "continuity_beat", "continuity_growthreport"}
    assert [row for row in all_rows(superuser) if "quokka" in row or "bees" in row] == []


def test_a_key_sees_nothing_of_a_soul_outside_its_scopes_or_of_another_person(acme, tern):
    hr, sales, soul = (
        acme.service("org:hr"),
        acme.service("org:sales"),
        acme.soul("Pay", scope="org:hr"),
    )
    hr.remember(soul, "Is owed a bonus.", user_id="customer-1")
    hr.patch(f"{soul}/core", 202, user_id="customer-1", human="Is owed a bonus.")

    def types(user_id):
        return {event["type"] for event in hr.get(f"{soul}/activity?user_id={user_id}")["results"]}

    assert types("customer-1") - types("customer-2") == {"memory.written", "proposal.made"}
    assert hr.post("openings", 200, user_id="customer-1")["memories"] != []
    assert sales.post("openings", 200, user_id="customer-1")["memories"] == []


def test_a_key_shows_no_person_what_it_offered_for_another(acme, tern):
    acme.owner.patch("policy", review_scopes=["org:*"])
    bot = acme.service("org:*", outsider_scopes=["org:*"])
    bot.remember(tern, "The lift is out of order.", user_id="customer-1", scope="org:*")
    bot.remember(tern, "Keeps bees.", user_id="customer-2")

    def types(query):
        return {event["type"] for event in bot.get(f"{tern}/activity?{query}")["results"]}

    assert types("") - types("user_id=customer-2") == {"proposal.made"}
