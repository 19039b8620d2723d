"""A reviewer tries a change out before approving it."""

import pytest

from tests.cast import all_rows
from tests.console.visitor import Visitor

QUESTION = "What is the refund policy?"


@pytest.fixture
def rehearsal(acme, soul):
    change = {"trait": "persona", "value": "I am a pirate.", "reason": "For fun."}
    return f"mutations/{acme.owner.post(f'{soul}/mutations', **change)['id']}/rehearsal"


@pytest.fixture
def actor(model):
    model.answer = lambda asked: "Arr." if "pirate" in asked.text else "Hello."
    return model


def test_without_a_model_a_reviewer_sees_the_prompt_that_approval_would_give(acme, soul, rehearsal):
    before = acme.owner.get(f"{soul}/prompt")["prompt"]
    acme.member("ana", "org:hr").get(rehearsal, 404)

    result = acme.owner.post(rehearsal, 200, questions=[QUESTION])

    assert (result["answers"], result["unanswered"]) == ([], [QUESTION])
    assert "no language model" in result["problem"]
    assert acme.owner.get(rehearsal).items() <= result.items()
    acme.owner.post(rehearsal.replace("rehearsal", "approve"), 200)
    after = acme.owner.get(f"{soul}/prompt")["prompt"]
    assert (result["prompt_before"], result["prompt_after"]) == (before, after) != (after, after)
    acme.owner.get(rehearsal, 409)


def test_both_answers_have_the_same_shared_memory_and_nobodys_own(acme, actor, superuser):
    soul = acme.soul(scope="org:sales:*")
    rita, bot = acme.member("rita", "org:sales:*", role="reviewer"), acme.service("org:*")
    shared = acme.owner.remember(soul, "The refund policy is 30 days.", scope="org:sales")
    acme.owner.remember(soul, "The refund policy for staff is a quokka.", scope="org:hr")
    rita.remember(soul, "My refund policy is a quokka.")
    about_her = {"scope": "org:sales", "user_id": rita.user_id, "sensitivity": "private"}
    rita.remember(soul, "Her refund policy is a quokka.", **about_her)
    bot.remember(soul, "Their refund policy is a quokka.", company="norvik")
    bot.remember(soul, "Kim's refund policy is a quokka.", user_id="kim")
    rita.put(f"{soul}/questions", questions=[QUESTION])
    mutation = bot.post(f"{soul}/mutations", trait="persona", value="I am a pirate.", reason="Fun.")
    rehearsal, before = f"mutations/{mutation['id']}/rehearsal", all_rows(superuser)

    [answer] = rita.post(rehearsal, 200)["answers"]

    assert answer == {
        "question": QUESTION,
        "before": "Hello.",
        "after": "Arr.",
        "memory_ids": [shared["id"]],
    }
    assert [("30 days" in a.text, "quokka" in a.text) for a in actor.asked] == [(True, False)] * 2
    changed = {row.split()[0] for row in all_rows(superuser) - before}
    assert {t for t in changed if t.startswith(("memory_", "souls_"))} <= {"memory_read"}
    bot.post(rehearsal, 403)
    bot.get(f"{soul}/questions", 403)


def test_a_model_that_fails_leaves_the_answers_so_far(acme, rehearsal, model):
    model.answer = lambda asked: 500 if "second" in asked.text else "Fine."

    result = acme.owner.post(rehearsal, 200, questions=["The first?", "The second?", "The third?"])

    assert (len(result["answers"]), len(result["unanswered"])) == (1, 2)
    assert "500" in result["problem"]
    acme.owner.post(rehearsal, 400, questions=["Why?"] * 6)


def test_a_rollback_is_rehearsed_and_a_persons_own_text_is_not(acme, soul):
    acme.owner.patch(f"{soul}/core", persona="I am a pirate.")
    acme.owner.patch("policy", separate_approver=True)
    ana = acme.member("ana", "org:hr")
    [own] = ana.patch(f"{soul}/core", 202, human="Keeps a quokka.")["proposals"]
    rollback = acme.owner.post(f"{soul}/rollback", version=1)

    prompts = acme.owner.get(f"mutations/{rollback['id']}/rehearsal")

    assert ["pirate" in prompt for prompt in prompts.values()] == [True, False]
    acme.owner.post(f"mutations/{own['id']}/rehearsal", 409)


@pytest.mark.journey
def test_the_page_and_the_commands(acme, soul, rehearsal, actor, command):
    admin, mutation_id = Visitor(acme.owner, acme), rehearsal.split("/")[1]
    page = f"reviews/{mutation_id}/rehearsal/"
    assert page in admin.get("reviews/")
    assert "<mark>I am a pirate.</mark>" in admin.get(page)

    assert "Arr." in admin.post(page, questions=f"{QUESTION}\nWho is Tom Becker?", save="on")

    acme.owner.post(f"{soul}/forget", 200, entity="Tom Becker", apply=True)
    assert command("soul", "questions", "Aria").out.strip() == QUESTION
    shown = command("soul", "rehearse", "Aria", mutation_id).out
    assert "+I am a pirate." in shown
    assert "Arr." in shown
