"""Feedback: its lessons, its bounded effect on rank, and its proposals."""

import json
import re
from uuid import UUID, uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.feedback.comments import wishes_in
from memory.feedback.services import feedback
from memory.models import Memory
from orgs.services.jobs import enqueue
from orgs.services.keys import authenticate
from orgs.tenancy import org_transaction
from tests.cast import all_rows, at_once, run_due_jobs
from tests.console.visitor import Visitor
from tests.learning.test_context import added, context


def rate(caller, soul, rating, status=201, **fields):
    return caller.post(f"{soul}/feedback", status, rating=rating, **fields)


def receipt(caller, soul, question, **fields):
    return context(caller, soul, question, **fields)["receipt"]["id"]


def factor(caller, soul, query, **fields):
    [found] = caller.recalled(soul, query, explain=True, layer="semantic", **fields)
    return round(found["explain"]["multipliers"]["feedback"], 4)


@pytest.fixture
def agent(acme):
    return acme.service("org:*", outsider_scopes=["org:*"])


def test_it_needs_one_thing_that_this_person_may_rate(acme, soul, agent):
    kims = agent.remember(soul, "Has 40 seats", user_id="kim")["id"]
    asked = receipt(agent, soul, "Seats?", user_id="kim")

    for named in ({"memory_id": kims}, {"receipt": asked}):
        rate(agent, soul, "up", user_id="kim", **named)
        missing = rate(agent, soul, "up", 404, user_id="lee", **dict.fromkeys(named, str(uuid4())))
        assert rate(agent, soul, "up", 404, user_id="lee", **named) == missing
        assert rate(acme.owner, soul, "up", 404, **named) == missing
    assert rate(agent, soul, "up", receipt=asked)["user_id"] == "kim"
    rate(agent, soul, "up", 400, user_id="kim")
    rate(agent, soul, "up", 400, user_id="kim", memory_id=kims, receipt=asked)
    rate(agent, soul, "meh", 400, user_id="kim", memory_id=kims)
    nobodys = receipt(agent, soul, "Seats?")
    rate(agent, soul, "up", 400, receipt=nobodys, comment="Whose?")
    rate(agent, soul, "up", receipt=nobodys)
    agent.post("pause", 200, user_id="kim", paused=True)
    rate(agent, soul, "up", 409, user_id="kim", memory_id=kims)
    assert [f["user_id"] for f in acme.owner.get("feedback")["results"]] == [None, "kim", "kim"]
    assert len(acme.owner.get("feedback?user_id=kim&rating=up")["results"]) == 2
    assert acme.service("org:*").get("feedback?user_id=kim")["results"] == []
    assert acme.owner.post(f"{soul}/verify", 200)["valid"]


def test_a_comment_is_its_writers_lesson_and_goes_with_its_evidence(acme, soul, agent, superuser):
    fact = agent.remember(soul, "Has 40 seats", user_id="kim")["id"]

    given = rate(agent, soul, "down", user_id="kim", memory_id=fact, comment="25 seats, quokka")

    lesson = agent.get(f"{soul}/memories/{given['lesson_id']}?user_id=kim")
    assert (lesson["sources"], lesson["user_id"], lesson["scope"]) == ([fact], "kim", [])
    assert "quokka" in added(context(agent, soul, "How many seats?", user_id="kim"))
    assert "quokka" not in added(context(agent, soul, "How many seats?", user_id="lee"))
    assert "quokka" not in json.dumps(acme.owner.get("feedback"))
    assert rate(agent, soul, "down", user_id="kim", memory_id=fact)["has_comment"]
    assert not rate(agent, soul, "up", user_id="kim", memory_id=fact)["has_comment"]
    assert "quokka" not in added(context(agent, soul, "How many seats?", user_id="kim"))
    agent.post(f"{soul}/forget", 200, user_id="kim", id=fact, apply=True)
    assert not [row for row in all_rows(superuser) if "quokka" in row]


def test_a_rating_breaks_a_tie_and_costs_recall_no_statement(soul, agent):
    ids = agent.load(soul, ["The kettle is red.", "The kettle is tan."], user_id="kim")

    def recall():
        with CaptureQueriesContext(connection) as statements:
            return agent.recalled(soul, "kettle", user_id="kim")[0]["id"], len(statements)

    recall()
    first, before = recall()
    rate(agent, soul, "down", user_id="kim", memory_id=first)

    assert recall() == (*set(ids) - {first}, before)


def test_one_person_or_one_key_moves_a_shared_memory_only_so_far(acme, soul, agent):
    shared = acme.owner.remember(soul, "Leave is 30 days.", scope="org:*")["id"]
    ana = acme.member("ana", "org:*")

    for _ in range(3):
        rate(ana, soul, "down", receipt=receipt(ana, soul, "How much leave?"))
        rate(ana, soul, "down", memory_id=shared)
    assert factor(ana, soul, "leave") == 0.98

    at_once(
        *(lambda n=n: rate(agent, soul, "down", user_id=f"u{n}", memory_id=shared) for n in "1234")
    )
    assert factor(ana, soul, "leave") == 0.96

    for key in [acme.service("org:*") for _ in range(3)]:
        rate(key, soul, "down", memory_id=shared)
    assert factor(ana, soul, "leave") == 0.92


@pytest.mark.journey
def test_an_erased_persons_votes_stop_counting(acme, soul, agent):
    shared = acme.owner.remember(soul, "Leave is 30 days.", scope="org:*")["id"]
    rate(agent, soul, "up", user_id="kim", memory_id=shared)
    assert factor(acme.owner, soul, "leave") == 1.02
    download = json.loads(agent.send("POST", "exports", {"user_id": "kim"}).getvalue())
    assert [given["rating"] for given in download["feedback"]] == ["up"]

    acme.owner.delete("people/kim", 202)
    run_due_jobs()

    assert (factor(acme.owner, soul, "leave"), acme.owner.get("feedback")["results"]) == (1, [])


@pytest.mark.journey
def test_three_peoples_complaints_propose_a_change_and_quote_nobody(acme, soul, agent):
    acme.owner.patch(f"{soul}/evolution", mode="autonomous")

    def complain(name):
        asked = {"user_id": name, "receipt": receipt(agent, soul, "Hello", user_id=name)}
        lesson = rate(agent, soul, "down", comment="Far too long, quokka", **asked)["lesson_id"]
        run_due_jobs()
        return lesson

    lessons = {name: complain(name) for name in ("kim", "kim", "kim", "lee")}
    assert acme.owner.get("mutations")["results"] == []
    lessons["mo"] = complain("mo")

    [proposal] = acme.owner.get("mutations")["results"]
    assert (proposal["trait"], proposal["new_value"]) == ("communication.verbosity", "low")
    assert (proposal["status"], set(proposal["evidence"])) == ("pending", set(lessons.values()))
    page = Visitor(acme.owner, acme).get("reviews/")
    assert "3 people found answers too long. Members and keys that sent it: 1." in page
    assert "quokka" not in page


@pytest.mark.parametrize(
    "comment", ["Not too long, but wrong", "It took too long", "The refund period is wrong"]
)
def test_other_complaints_ask_for_no_change_of_style(comment):
    assert wishes_in(comment) == []


@pytest.mark.journey
def test_the_chats_buttons(acme, soul, model):
    visitor, model.answer = Visitor(acme.owner, acme), "You have 40 seats."
    page = visitor.post(f"{soul}/chat/", message="How many seats?")
    earlier = json.dumps([{"role": "assistant", "content": model.answer}])
    sent = {"receipt": re.search('name="receipt" value="(.*?)"', page)[1], "earlier": earlier}

    refused = visitor.post(f"{soul}/chat/", 400, rating="down", comment="x" * 2001, **sent)
    page = visitor.post(f"{soul}/chat/", rating="down", comment="We have 25.", **sent)

    assert all(text in refused for text in (model.answer, "at most 2000"))
    assert all(text in page for text in (model.answer, "You marked it as not helpful."))
    assert acme.owner.contents(soul, "layer=procedural") == {
        "This person found the answer to “How many seats?” unhelpful.\nTheir comment: We have 25."
    }


@pytest.mark.journey
def test_the_command(acme, soul, agent, command):
    fact = agent.remember(soul, "Has 40 seats", user_id="kim")["id"]
    verb = ("soul", "feedback", "Aria", "--org", "acme", "--user", "kim")

    assert "Rated down." in command(*verb, "down", "--memory", fact, "--comment", "25").out
    assert "exactly one" in command(*verb, "down").sentence
    assert factor(agent, soul, "seats", user_id="kim") == 0.92


def test_a_proposal_by_scores_that_a_release_queued_is_dropped(acme, soul, superuser):
    enqueue(acme.operator, "propose_warmth", UUID(soul.rpartition("/")[2]))

    run_due_jobs()

    left = superuser.execute("SELECT status FROM orgs_job WHERE kind = 'propose_warmth'")
    assert left.fetchall() == [("done",)]
    assert acme.owner.get(f"{soul}/mutations")["results"] == []


@pytest.mark.journey
def test_a_reply_is_kept_while_someone_else_votes_on_its_source(acme, soul):
    told = "Leave is 30 days."
    shared = acme.owner.remember(soul, told, scope="org:*")["id"]
    ana, bo = acme.member("ana", "org:*"), acme.member("bo", "org:*")
    call = receipt(ana, soul, "How much leave?")
    voter = authenticate(bo.key)

    with org_transaction(acme.org.id):
        source = Memory.objects.get(public_id=shared)
        feedback._kept(voter, source.space.soul, "up", None, [source])
        at_once(
            lambda: ana.post(
                f"{soul}/observe",
                200,
                user_input="How much leave?",
                agent_output=told,
                receipt=call,
            )
        )

    [episode] = ana.get(f"{soul}/memories?layer=episodic")["results"]
    assert episode["content"].endswith(told)
