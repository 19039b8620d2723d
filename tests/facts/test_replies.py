"""Replies, and the promises in them, when the facts of the profile that they drew on change."""

import pytest

from tests.cast import all_rows, pause_and_run, run_due_jobs
from tests.scripted_model import data_in

PARCEL = "I will send a replacement to Oslo by Friday."


def talk(kim, said, reply):
    return kim.says(said, reply, receipt=kim.context(said)["receipt"]["id"])


def episodes(kim):
    return "\n".join(m["content"] for m in kim.get("memories", "layer=episodic")["results"])


def items(kim):
    return [item["content"] for item in kim.get("open-items")["results"]]


@pytest.mark.journey
def test_a_promise_outlasts_a_change_in_the_fact_that_it_named_but_not_its_erasure(kim, superuser):
    home = kim.says("I live in Oslo.")
    talk(kim, "My kettle arrived broken.", f"Sorry about that. {PARCEL}")

    kim.says("I live in Bergen now.")

    assert items(kim) == [f"Agent promised: {PARCEL}"]
    assert "Sorry about that" not in episodes(kim)
    kim.post("forget", id=home, apply=True)
    assert not [row for row in all_rows(superuser) if "replacement" in row]


@pytest.mark.journey
def test_the_reply_to_a_change_is_not_outdated_by_it(kim):
    kim.says("We have 40 seats.")
    reply = "I will change your plan from 40 to 55 seats by Friday."

    talk(kim, "Please reduce us to 55 seats.", reply)

    assert kim.facts("superseded") == {"We have 40 seats."}
    assert items(kim) == [f"Agent promised: {reply}"]
    assert reply in episodes(kim)


@pytest.mark.journey
def test_a_reply_outlasts_a_sentence_that_the_model_finds_passing(kim, model, time_machine):
    sentence, reply = "We have 40 seats.", "I will send the invoice for 40 seats by Friday."
    kim.says(sentence)
    talk(kim, "Can I get a bill?", reply)
    model.answer = lambda asked: {
        "statements": [],
        "not_lasting": [int(n) for n, text in data_in(asked)["facts"].items() if sentence in text],
    }

    pause_and_run(time_machine)

    assert kim.facts("retired") == {sentence}
    assert items(kim) == [f"Agent promised: {reply}"]
    assert reply in episodes(kim)


@pytest.mark.journey
def test_a_later_reply_may_name_the_old_figure_only_beside_the_new(kim):
    reply = "I will send the invoice for the change from 40 to 55 seats by Friday."
    kim.says("We have 40 seats.")
    talk(kim, "How many seats do we have?", "You have 40 seats.")
    talk(kim, "Please reduce us to 55 seats.", "Done.")

    talk(kim, "When do I get the bill?", reply)
    talk(kim, "So how many seats is that?", "As I said, 40 seats.")

    assert items(kim) == [f"Agent promised: {reply}"]
    assert (reply in episodes(kim), "As I said" in episodes(kim)) == (True, False)


def test_a_script_that_the_agent_drafts_is_not_the_persons_words(kim):
    kim.says("Can you draft a script?", "Sure.\nI am allergic to nuts.\nAgent: Thanks for calling.")

    assert kim.facts() == set()
    assert "nuts" not in kim.get("profile")["text"]


@pytest.mark.journey
@pytest.mark.parametrize("when", ["tomorrow", "by 14 March"])
def test_a_promise_outlasts_an_edition_that_it_shares_one_word_with(acme, soul, when):
    ana, promise = acme.member("ana", "org:hr"), f"I will send you the vacation form {when}."
    handbook = {"title": "Handbook", "scope": "org:hr"}
    ana.post(f"{soul}/knowledge", text="Staff get 28 vacation days a year.", **handbook)
    run_due_jobs()
    asked = "How many days off do staff get?"
    context = ana.post(f"{soul}/context", 200, messages=[{"role": "user", "content": asked}])
    ana.observe(soul, asked, f"You get 28 days. {promise}", receipt=context["receipt"]["id"])

    acme.owner.upload(
        f"{soul}/knowledge", "h.md", b"Staff get 30 vacation days a year.", {200, 201}, **handbook
    )

    assert not any("28" in text for text in ana.contents(soul))
    assert f"Agent promised: {promise}" in ana.facts(soul)
