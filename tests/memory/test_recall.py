import pytest

from tests.cast import run_due_jobs

FACTS = [
    "The quarterly budget is reviewed by Priya.",
    "Our office dog is a spaniel called Biscuit.",
    "Deployments are frozen every December.",
]


def test_words_find_a_memory_before_it_has_a_vector(acme, soul):
    acme.owner.load(soul, FACTS)

    assert acme.owner.get("status") == {"jobs_pending": 1, "memories_unembedded": 3}
    assert acme.owner.recall(soul, "who reviews budgets?") == [FACTS[0]]


def test_meaning_finds_a_memory_that_shares_no_word(acme, soul):
    acme.owner.load(soul, FACTS)
    assert acme.owner.recall(soul, "a puppy at work") == []

    run_due_jobs()

    assert acme.owner.get("status") == {"jobs_pending": 0, "memories_unembedded": 0}
    assert acme.owner.recall(soul, "a puppy at work")[0] == FACTS[1]


def test_a_rare_word_counts_for_more_than_a_common_one(acme, soul):
    acme.owner.load(soul, [*(f"Meeting number {n}" for n in range(9)), "Lunch with Norvik"])

    found = acme.owner.recalled(soul, "Norvik meeting", limit=4)

    assert found[0]["content"] == "Lunch with Norvik"
    assert len(found) == 4
    assert [m["score"] for m in found] == sorted((m["score"] for m in found), reverse=True)


def test_text_of_nothing_but_common_words_is_found(acme, soul):
    acme.owner.remember(soul, "To be or not to be")

    assert acme.owner.recall(soul, "not to be") == ["To be or not to be"]


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ({"layer": "rotation"}, {"layer": "rotation"}),
        ({"domain": "legal"}, {"domain": "legal"}),
        ({"importance": 9}, {"min_importance": 9}),
    ],
)
def test_filters_apply_before_the_cut(acme, soul, stored, asked):
    acme.owner.load(soul, [f"Contract {n}" for n in range(450)])
    wanted = [f"A long aside that names the contract only in passing, part {n}" for n in range(3)]
    acme.owner.load(soul, wanted, **stored)

    assert sorted(acme.owner.recall(soul, "contract", limit=3, **asked)) == wanted


def test_hidden_spaces_do_not_sway_a_score(acme, soul):
    ana = acme.member("ana")
    ana.load(soul, FACTS)
    run_due_jobs()
    before = ana.recalled(soul, "budget for the dog")

    acme.owner.load(soul, [f"The budget, draft {n}" for n in range(20)])
    acme.owner.remember(soul, "Budget cuts", scope="org:hr")
    run_due_jobs()

    after = ana.recalled(soul, "budget for the dog")
    assert [m["score"] for m in after] == pytest.approx([m["score"] for m in before], rel=1e-3)


@pytest.mark.parametrize("query", ["?!", "' OR 1=1 --", "%s {x} \\", "🍮", "x" * 8000])
def test_any_text_is_a_valid_query(acme, soul, query):
    acme.owner.remember(soul, "x" * 60_000)

    assert acme.owner.recall(soul, query) == []
