import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memory.models import Memory
from memory.read_log import store_reads
from orgs.models import Person
from orgs.tenancy import org_transaction
from souls.models import Relationship
from tests.cast import backlog, read, run_due_jobs
from tests.memory import office

FACTS = [
    "The quarterly budget is reviewed by Priya.",
    "Our office dog is a spaniel called Biscuit.",
    "Deployments are frozen every December.",
]


def test_words_find_a_memory_before_it_has_a_vector(acme, soul):
    acme.owner.load(soul, FACTS)

    assert acme.owner.get("status") == backlog(jobs_pending=1, memories_unembedded=3)
    assert acme.owner.recall(soul, "who reviews budgets?") == [FACTS[0]]


def test_meaning_finds_a_memory_that_shares_no_word(acme, soul):
    acme.owner.load(soul, FACTS)
    assert acme.owner.recall(soul, "a puppy at work") == []

    run_due_jobs()

    assert acme.owner.get("status") == backlog()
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


def test_related_queries_are_answered_and_unrelated_ones_are_not(acme, soul):
    acme.owner.load(soul, office.MEMORIES)
    run_due_jobs()

    missed = [q for q, a in office.ANSWERS.items() if a not in acme.owner.recall(soul, q, limit=3)]

    assert missed == []
    # Silence is the worse mistake, so a stray one may be answered; but it is marked as doubtful.
    strays = {query: acme.owner.recalled(soul, query) for query in office.UNRELATED}
    assert [query for query, found in strays.items() if found] == ["best opening moves in chess"]
    assert max(memory["relevance"] for memory in strays["best opening moves in chess"]) < 0.2


def test_a_query_that_says_next_to_nothing_finds_nothing_relevant(acme, soul):
    acme.owner.load(soul, [*office.MEMORIES, "Well, there we are then.", "Mi chiamo Ettore."])
    run_due_jobs()

    queries = ("hi", "ok", "zzz", "да", "好", "Qui a gagné la régate ?")

    found = [
        (q, m["content"], m["relevance"]) for q in queries for m in acme.owner.recalled(soul, q)
    ]

    # The bound that the docs give for keeping only real answers.
    assert [each for each in found if each[2] >= 0.4] == []


def test_a_long_text_is_found_by_the_meaning_of_its_end(acme, soul):
    minutes = "The committee went through the agenda and noted apologies. " * 200
    acme.owner.load(soul, [*office.MEMORIES, minutes + "\nThe ship sank in a storm off Norway."])
    run_due_jobs()

    assert acme.owner.recall(soul, "a boat lost at sea")[0].startswith("The committee")


def test_explain_gives_shares_that_make_up_the_score(acme, soul):
    acme.owner.remember(soul, FACTS[0], speaker="Omar", importance=9, emotion="worry")
    run_due_jobs()

    [plain] = acme.owner.recalled(soul, "What did Omar say about the budget?")
    [found] = acme.owner.recalled(soul, "What did Omar say about the budget?", explain=True)

    shares, multipliers = found["explain"]["shares"], found["explain"]["multipliers"]
    assert plain["explain"] is None
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares["words"], shares["meaning"], shares["named"]) > 0
    assert shares["date"] == shares["identifier"] == shares["conversation"] == 0
    assert min(multipliers["importance"], multipliers["emotion"]) > 1


def test_as_of_gives_what_had_been_recorded_and_counts_dates_from_then(acme, soul, time_machine):
    time_machine.move_to("2026-03-10T12:00:00Z")
    acme.owner.remember(soul, "Visit to Porto", occurred_at="2026-03-09T10:00")
    acme.owner.remember(soul, "Visit to Braga", occurred_at="2026-01-09T10:00")
    time_machine.move_to("2026-06-01T12:00:00Z")
    acme.owner.remember(soul, "Visit to Faro", occurred_at="2026-03-09T10:00")

    found = acme.owner.recall(soul, "visit yesterday", as_of="2026-03-10T13:00")

    assert found == ["Visit to Porto", "Visit to Braga"]
    assert acme.owner.recall(soul, "visit", as_of="2026-03-01") == []


def test_a_token_budget_stands_in_for_the_limit(acme, soul):
    acme.owner.load(soul, [f"Lease {n:02}" for n in range(40)])  # Two tokens each.
    acme.owner.remember(soul, "Lease " * 100, importance=10)

    assert len(acme.owner.recall(soul, "lease", max_tokens=61)) == 30
    assert len(acme.owner.recall(soul, "lease", max_tokens=61, limit=5)) == 5
    assert acme.owner.recall(soul, "lease", max_tokens=1) == []


class ShortestFirst:
    def rescore(self, query, memories):
        return [-len(memory.content) for memory in memories]


class Broken:
    def rescore(self, query, memories):
        raise ValueError(memories[0].content)


def test_a_rescorer_orders_more_than_the_limit_and_may_fail(acme, soul, settings, caplog):
    texts = ["Lease, lease and lease again", "The lease of the van", "Van lease"]
    acme.owner.load(soul, texts)

    settings.RESCORER = f"{__name__}.ShortestFirst"
    assert acme.owner.recall(soul, "lease", limit=1) == [texts[2]]

    settings.RESCORER = f"{__name__}.Broken"
    assert acme.owner.recall(soul, "lease", limit=1) == [texts[0]]
    assert "Broken failed with ValueError" in caplog.text
    assert "lease" not in caplog.text.lower()


def test_visibility_narrows_shared_memory_only(acme, soul):
    ana = acme.member("ana", read("org:sales"))
    for level in ("public", "bonded", "private"):
        turn = {"scope": "org:sales", "conversation": "call", "layer": "episodic"}
        acme.owner.remember(soul, f"Note {level}", visibility=level, **turn)
    ana.remember(soul, "Note mine", visibility="private")
    run_due_jobs()

    def served(caller):
        recalled = set(caller.recall(soul, "note"))
        assert recalled == caller.contents(soul)
        return {text.split()[1] for text in recalled}

    assert served(acme.owner) == {"public", "bonded", "private"}
    assert served(ana) == {"public", "mine"}
    for strength, expected in [(29, set()), (30, {"bonded"})]:
        with org_transaction(acme.org.id):
            person = Person.objects.get(user_id=ana.user_id)
            Relationship.objects.update_or_create(
                org=acme.org,
                soul_id=soul.removeprefix("souls/"),
                person=person,
                defaults={"bond_strength": strength},
            )
        assert served(ana) == {"public", "mine"} | expected


def test_use_breaks_a_tie_and_recalling_writes_nothing(acme, soul):
    now = timezone.now().isoformat()
    acme.owner.load(soul, ["Lease for the van", "Lease for the hut"], occurred_at=now)
    assert acme.owner.recall(soul, "lease", as_of="2999-01-01")[0] == "Lease for the hut"

    with CaptureQueriesContext(connection) as queries:
        acme.owner.recall(soul, "van")
    store_reads()

    assert not [q for q in queries if q["sql"].lstrip().startswith(("INSERT", "UPDATE"))]
    assert acme.owner.recall(soul, "lease")[0] == "Lease for the van"


def test_a_large_space_gives_the_exact_results(acme, soul, settings, monkeypatch):
    acme.owner.load(soul, [f"{text} (note {n})" for n in range(10) for text in office.MEMORIES])
    run_due_jobs()
    queries = list(office.ANSWERS)[:5]

    def best():  # The notes are a rounding error apart.
        return [acme.owner.recall(soul, query)[0].partition(" (")[0] for query in queries]

    exact = best()

    settings.EXACT_SEARCH_UP_TO = 100
    monkeypatch.setattr("memory.recall.index.SHORTLIST", 40)
    monkeypatch.setattr("memory.recall.ranking.SCORED_WHOLE", 100)

    with CaptureQueriesContext(connection) as statements:
        assert best() == exact
    assert any("<#>" in statement["sql"] for statement in statements)

    acme.owner.remember(soul, "The ship sank in a storm off Norway.")
    run_due_jobs()
    assert acme.owner.recall(soul, "a boat lost at sea")[0].startswith("The ship")
    with org_transaction(acme.org.id):
        Memory.ungated.filter(id=Memory.objects.latest("id").id).delete()
    assert acme.owner.recall(soul, "a boat lost at sea") == []


@pytest.mark.parametrize("query", ["budget meeting", "budget meeting in May 2023"])
def test_the_number_of_statements_does_not_grow_with_rows_or_spaces(acme, soul, query):
    agent = acme.service("org:*", outsider_scopes=["org:*"])

    def grow_and_count(spaces, rows):
        for number in spaces:
            scope = acme.owner.post("scopes", name=f"org:team-{number}")["name"]
            texts = [f"Budget meeting {number}.{row}" for row in range(rows)]
            agent.load(soul, texts, scope=scope, conversation="weekly", user_id=f"guest-{number}")
            agent.load(soul, texts, user_id="kim")
        run_due_jobs()
        with CaptureQueriesContext(connection) as statements:
            assert agent.recall(soul, query, user_id="kim", limit=200)
        return len(statements)

    assert grow_and_count(range(1), rows=1) == grow_and_count(range(1, 13), rows=8)


def test_scores_do_not_tell_the_words_of_a_withheld_memory(acme, soul):
    acme.owner.remember(soul, "Tea at noon", scope="org:hr")
    acme.owner.remember(soul, "We will acquire Initech", scope="org:hr", visibility="private")
    ana = acme.member("ana", "org:hr")

    hit, miss = (ana.recalled(soul, f"tea {name}")[0]["score"] for name in ("Initech", "Hooli"))

    assert hit == pytest.approx(miss)
