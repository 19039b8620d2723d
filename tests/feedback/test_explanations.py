"""From a call or feedback to the memory at fault, by API."""

import json
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest
import time_machine
from django.utils import timezone

from tests.cast import all_rows
from tests.console.visitor import Visitor
from tests.feedback.test_feedback import rate, receipt
from tests.learning.test_context import added, context

SEATS = "How many seats?"


@pytest.fixture
def story(acme, soul):
    """Kim was told of 40 seats by the bot, and said that it is wrong."""
    bot = acme.service("org:*", outsider_scopes=["org:sales"])
    fact = bot.remember(soul, "Has 40 seats.", user_id="kim")["id"]
    call = receipt(bot, soul, SEATS, user_id="kim", conversation="c1")
    given = rate(bot, soul, "down", user_id="kim", receipt=call, comment="We have 25, quokka.")
    return SimpleNamespace(bot=bot, fact=fact, call=call, path=f"explanations/{given['id']}")


def texts(parts):
    return [part["memory"]["content"] for part in parts if part["memory"]]


@pytest.mark.journey
def test_an_admin_opens_corrects_and_sees_the_context_anew(acme, soul, story):
    owner, path = acme.owner, story.path
    owner.remember(soul, "Seats cost 9 a month.", scope="org:sales")
    owner.remember(soul, "Seats for staff are free.", scope="org:hr")
    owner.remember(soul, "I want more seats.")
    mending, remedy = f"{path}/memories/{story.fact}", {"action": "correct", "content": "25 seats."}
    owner.get(path, 403)
    owner.post(mending, 403, **remedy)
    owner.post(f"{path}/context", 403, question=SEATS)
    owner.post(path, 400, reason=" ")

    opened = owner.post(path, 200, reason="Ticket 7")
    owner.post(mending, 200, **remedy)

    assert (texts(opened["included"]), opened["comment"]) == (
        ["Has 40 seats."],
        "We have 25, quokka.",
    )
    [part] = [p for p in owner.get(f"explanations/{story.call}")["included"] if p["memory"]]
    assert (part["memory"]["state"], part["successor"]["content"]) == ("superseded", "25 seats.")
    owner.post(f"{path}/context", 400)
    now = owner.post(f"{path}/context", 200, question=SEATS)
    assert {"25 seats.", "Seats cost 9 a month."} <= set(texts(now["included"]))
    assert added(now) == added(context(story.bot, soul, SEATS, user_id="kim"))
    download = json.loads(story.bot.send("POST", "exports", {"user_id": "kim"}).getvalue())
    assert [o["reason"] for o in download["openings"]] == [
        "Ticket 7 (and corrected a memory)",
        "Ticket 7",
    ]
    actions = {entry["action"] for entry in owner.get("journal?limit=200")["results"]}
    assert {"memory.opened", "memory.mended"} <= actions
    assert owner.post(f"{soul}/verify", 200)["valid"]


@pytest.mark.journey
def test_an_exchange_observed_by_receipt_is_shown_even_once_it_is_out_of_date(acme, soul):
    bot, owner = acme.service("org:*", outsider_scopes=["org:*"]), acme.owner
    fact = owner.remember(soul, "A team plan has 40 seats.", scope="org:*")["id"]
    call = receipt(bot, soul, SEATS, user_id="newcomer")
    bot.observe(soul, SEATS, "A team plan has 40 seats.", user_id="newcomer", receipt=call)
    path = f"explanations/{call}"
    owner.get(path, 403)
    assert "40 seats" in owner.post(path, 200, reason="Ticket 7")["exchange"]["content"]

    owner.post(f"{path}/memories/{fact}", 200, action="correct", content="It has 25 seats.")

    assert "40 seats" in owner.get(path)["exchange"]["content"]
    now = added(owner.post(f"{path}/context", 200))
    assert ("25 seats" in now, "40 seats" in now) == (True, False)


def test_an_opening_is_one_admins_for_one_case_and_one_hour(acme, soul, story):
    owner, other = acme.owner, receipt(story.bot, soul, SEATS, user_id="kim")
    lees = story.bot.remember(soul, "Has 3 seats.", user_id="lee")["id"]
    owner.post(story.path, 200, reason="Ticket 7")

    owner.get(story.path)
    owner.get(f"explanations/{other}", 403)
    owner.post(f"{story.path}/memories/{lees}", 404, action="retire")
    owner.post(f"{soul}/memories/{story.fact}/supersede", 404, content="25 seats.")
    acme.member("cy", role="admin").get(story.path, 403)
    acme.member("di", role="auditor").post(story.path, 403, reason="Audit")
    story.bot.get(story.path, 403)
    bo = acme.member("bo", "org:*")
    assert bo.post(story.path, 404, reason="Why") == bo.post(f"explanations/{uuid4()}", 404)
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        owner.get(story.path, 403)


@pytest.mark.journey
def test_a_rated_memory_is_retired_or_forgotten_under_the_usual_rules(acme, soul, story, superuser):
    given = rate(story.bot, soul, "down", user_id="kim", memory_id=story.fact)
    owner, path = acme.owner, f"explanations/{given['id']}"
    assert texts(owner.post(path, 200, reason="Ticket 7")["included"]) == ["Has 40 seats."]
    mending = f"{path}/memories/{story.fact}"

    owner.post(mending, 400, action="correct")
    assert owner.post(mending, 200, action="retire")["memory"]["state"] == "retired"
    hold = owner.post("holds", reason="A dispute", user_id="kim")
    owner.post(mending, 409, action="forget")
    owner.delete(f"holds/{hold['id']}")
    assert owner.post(mending, 200, action="forget")["receipt"]
    assert not [row for row in all_rows(superuser) if "40 seats" in row]


@pytest.mark.journey
def test_a_members_own_needs_no_reason_and_follows_their_grants(acme, soul):
    ana = acme.member("ana", {"scope": "org:hr", "level": "read"}, "org:sales")
    band = acme.owner.remember(soul, "The salary band is 70k.", scope="org:hr")["id"]
    path = f"explanations/{receipt(ana, soul, 'Which salary band?')}"

    assert texts(ana.get(path)["included"]) == ["The salary band is 70k."]
    ana.post(f"{path}/memories/{band}", 403, action="retire")
    acme.owner.patch(f"members/{ana.user_id}", scopes=["org:sales"])
    now = ana.post(f"{path}/context", 200, question="Which salary band?")
    assert "70k" not in json.dumps([ana.get(path), now])


@pytest.mark.journey
def test_a_companys_memory_is_shown_and_changed_only_with_a_grant(acme, soul):
    bot, owner = acme.service("org:*"), acme.owner
    bot.remember(soul, "Says hello.", user_id="kim", company="norvik")
    fact = bot.remember(soul, "Has 40 seats.", company="norvik")["id"]
    path = f"explanations/{receipt(bot, soul, SEATS, user_id='kim')}"

    seen = [
        owner.post(path, 200, reason="Ticket 7"),
        owner.post(f"{path}/context", 200, question=SEATS),
    ]
    assert ("Says hello." in json.dumps(seen), "40 seats" in json.dumps(seen)) == (True, False)
    page, visitor = path.replace("explanations", "why") + "/", Visitor(owner, acme)
    assert "Grant yourself one" in visitor.get(page)
    owner.put("company-grants", company="norvik", user_id=owner.user_id, level="read")
    assert "Has 40 seats." in texts(owner.get(path)["included"])
    assert "Grant yourself one" not in visitor.get(page)
    owner.post(f"{path}/memories/{fact}", 403, action="retire")
    owner.put("company-grants", company="norvik", user_id=owner.user_id, level="write")
    owner.post(f"{path}/memories/{fact}", 200, action="retire")


@pytest.mark.journey
def test_calls_are_found_by_person_conversation_and_time(acme, soul, story):
    with time_machine.travel(timezone.now() + timedelta(days=2)):
        later = receipt(story.bot, soul, SEATS, user_id="newcomer", conversation="c2")
    tomorrow, auditor = timezone.now().date() + timedelta(days=1), acme.member("di", role="auditor")

    for query, found in {
        "user_id=kim": [story.call],
        "user_id=newcomer": [later],
        "user_id=nobody": [],
        "conversation=c2&soul=Aria": [later],
        f"since={tomorrow}": [later],
        f"until={tomorrow}": [story.call],
    }.items():
        assert [call["id"] for call in acme.owner.get(f"calls?{query}")["results"]] == found, query
    assert [call["user_id"] for call in acme.owner.get("calls")["results"]] == [None, "kim"]
    assert [call["user_id"] for call in auditor.get("calls")["results"]] == [None, None]
    auditor.get("calls?conversation=c1", 403)
    acme.member("bo").get("calls?user_id=kim", 403)
    page = Visitor(acme.owner, acme).get("calls/", user_id="kim", until=timezone.now().date())
    assert (story.call in page, later in page) == (True, False)
