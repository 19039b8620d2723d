"""Replies are judged by a model or not at all, and no score reaches a prompt."""

import pytest

from memory.dreaming.services.reflecting import keep_insight
from memory.models import Space
from orgs.tenancy import org_transaction
from tests.cast import run_due_jobs
from tests.learning.test_context import added, context

SIDES = {"user_input": "Reset my password", "agent_output": "reset password wonderful " * 7}
CRITERIA = ["completeness", "relevance", "helpfulness", "specificity"]
FIGURES = "Strongest on relevance (1.00), weakest on specificity (0.49)."


@pytest.mark.journey
def test_with_no_model_nothing_is_scored_kept_or_proposed(acme, soul):
    owner = acme.owner
    for _ in range(6):
        owner.post(f"{soul}/observe", 200, **SIDES)
    evaluated, learned = (owner.post(f"{soul}/{v}", 200, **SIDES) for v in ("evaluate", "learn"))
    run_due_jobs()

    assert (evaluated["criteria"], evaluated["eval_history_size"]) == ([], 0)
    assert evaluated["unjudged"] == learned["unjudged"] == CRITERIA
    assert learned["learning_event"] is None
    assert "no language model" in learned["reason"]
    assert owner.get("mutations")["results"] == []
    assert owner.contents(soul, "layer=procedural") == set()


def test_a_model_judges_once_for_one_idempotency_key(acme, soul, model):
    scores = {"completeness": 0.1, "relevance": 0.3, "helpfulness": None, "charm": 1}
    model.answer = {"scores": scores, "learning": "Give the steps."}

    first, again = (
        acme.owner.expect(200, "POST", f"{soul}/learn", SIDES, {"Idempotency-Key": "k"})
        for _ in range(2)
    )

    assert (first, len(model.asked)) == (again, 1)
    assert (first["learning_event"]["score"], first["unjudged"]) == (0.2, CRITERIA[2:])
    assert acme.owner.contents(soul) == {
        "Failure pattern: as technical_helper, answering “Reset my password”. Give the steps."
    }
    evaluated = acme.owner.post(f"{soul}/evaluate", 200, **SIDES)
    assert [(c["name"], c["passed"]) for c in evaluated["criteria"]] == [
        (name, False) for name in CRITERIA[:2]
    ]
    assert evaluated["eval_history_size"] == 2


@pytest.mark.parametrize("answer", [500, {"scores": {"relevance": 7}}, {"scores": {}}])
def test_a_model_that_fails_judges_nothing(acme, soul, model, answer):
    model.answer = answer

    evaluated = acme.owner.post(f"{soul}/evaluate", 200, **SIDES)

    assert (evaluated["unjudged"], evaluated["eval_history_size"]) == (CRITERIA, 0)
    assert "model" in evaluated["learning"]


def test_a_refused_exchange_is_not_sent_to_the_model(acme, soul, model):
    acme.owner.post("pause", 200, paused=True)

    acme.owner.post(f"{soul}/evaluate", 409, **SIDES)

    assert model.asked == []


def test_the_scores_that_a_release_stored_reach_no_prompt(acme, soul):
    owner = acme.owner
    kept = [
        f"Scored 0.49 as technical_helper. {FIGURES}",
        f"Success pattern: as technical_helper, answering “Which relevance?”. {FIGURES}",
        "Check relevance and specificity first.",
    ]
    owner.load(soul, kept, layer="procedural")
    with org_transaction(acme.org.id):
        said = "I help. My replies do best on relevance (1.00) and worst on specificity (0.49)."
        keep_insight(Space.objects.get(owner__isnull=False), said, None)

    served = added(context(owner, soul, "relevance specificity"))
    prompt, seed = owner.get(f"{soul}/prompt")["prompt"], owner.get(f"{soul}/seed")["seed"]

    assert all(
        [kept[2] in served, "I help." in served, "I help." in prompt, "Check_relevance" in seed]
    )
    assert not any(word in served + prompt + seed for word in ("0.49", "Strongest"))
    assert owner.contents(soul) == set(kept)
