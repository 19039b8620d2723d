"""Review, changes of state and deletion reach all that they should, whichever way they come."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memory.lifecycle import Changing
from memory.models import Memory, Review
from memory.services.sources import drawn_from
from memory.write import Writing
from orgs import erasure_list
from orgs.services.reviews import settle
from orgs.tenancy import org_transaction
from soulkeep.tasks import tidy
from tests.cast import all_rows, judged, read, run_due_jobs
from tests.portability.files import bring, export, path_of, soul_file


@pytest.fixture(autouse=True)
def verified(acme, soul):
    yield
    assert acme.owner.get(f"{soul}/verify")["first_failure"] is None


def decide(caller, verdict="approve"):
    [review] = caller.get("reviews?status=pending")["results"]
    return caller.post(f"reviews/{review['id']}/{verdict}", 200)


@pytest.mark.parametrize(
    ("scope", "waits"),
    [
        ("org:*", True),
        ("org:hr:*", True),
        ("org:hr:pay", True),
        ("org", False),
        ("org:sales:*", False),
    ],
)
def test_whatever_a_reviewed_scopes_readers_would_be_served_waits(acme, soul, scope, waits):
    hana = acme.member("hana", read("org:hr:*"))
    acme.owner.patch("policy", review_scopes=["org:hr:*"])

    memory = acme.owner.remember(soul, "Everyone gets a rise.", scope=scope)

    assert (memory["state"] == "pending_review") == waits
    assert hana.recall(soul, "rise") == []
    if waits:
        decide(acme.owner)
        assert hana.recall(soul, "rise") == ["Everyone gets a rise."]


def test_an_edition_is_served_until_the_next_is_approved_whole(acme, soul):
    hana, reviewer = (
        acme.member("hana", read("org:hr")),
        acme.member("rex", "org:hr", role="reviewer"),
    )
    acme.owner.patch("policy", review_scopes=["org:hr:*"])

    def upload(days, status=200):
        text = f"# Leave\n{days} days.\n# Sickness\n{days} weeks.\n# Notice\n{days} months."
        return acme.owner.post(
            f"{soul}/knowledge", status, title="Rules", text=text, scope="org:hr"
        )

    def served():
        [document] = hana.get(f"{soul}/knowledge")["results"]
        numbers = [text.split()[1] for text in hana.contents(soul)]
        return numbers, document["version"], document["passage_count"]

    upload(28, 201)
    assert decide(reviewer)["passage_count"] == 3
    assert "the one before is recalled" in upload(29)["warnings"][0]
    assert served() == (["28"] * 3, 1, 3)
    decide(reviewer, "reject")
    upload(31)
    upload(30)
    assert served() == (["28"] * 3, 1, 3)

    decide(reviewer)

    assert served() == (["30"] * 3, 2, 3)
    assert acme.owner.get("usage")["memories"]["used"] == 3


def test_an_expired_episode_takes_its_facts_and_their_copies(acme, soul):
    ana, long_ago = acme.member("ana", "org:hr"), timezone.now() - timedelta(days=40)
    ana.observe(soul, "I live in Oslo.", occurred_at=long_ago.isoformat())
    ana.observe(soul, "I am allergic to shellfish.", occurred_at=long_ago.isoformat())
    allergy, home = ana.get(f"{soul}/memories?layer=semantic")["results"]
    ana.patch(f"{soul}/memories/{allergy['id']}", pinned=True)
    ana.post(f"{soul}/memories/{home['id']}/share", 202, scope="org:hr")
    decide(acme.owner)
    assert acme.owner.recall(soul, "Oslo")

    expire_episodes(acme)

    assert ana.facts(soul) == {allergy["content"]}
    assert not any("Oslo" in text for text in ana.contents(soul) | acme.owner.contents(soul))


def test_a_repeat_that_a_dream_drops_takes_what_was_drawn_from_it(acme, soul):
    repeat = acme.owner.remember(soul, "The office closes at five.", importance=3)
    acme.owner.remember(soul, "The office closes at five!", importance=8)
    with org_transaction(acme.org.id):
        source = Memory.objects.get(public_id=repeat["id"])
        drawn = drawn_from(
            source, content="Leave early.", layer="procedural", importance=5, confidence=1
        )
        with Writing(acme.operator, source.space.soul) as writing:
            writing.derive(drawn, needed=[source])

    acme.owner.run(soul, "dream")

    assert acme.owner.contents(soul) == {"The office closes at five!"}


def test_a_repeat_that_has_been_shared_is_kept(acme, soul):
    repeat = acme.owner.remember(soul, "The office closes at five.", importance=3)
    acme.owner.remember(soul, "The office closes at five!", importance=8)
    assert acme.owner.post(f"{soul}/cleanup", 200)["total_items"] == 1
    acme.owner.post(f"{soul}/memories/{repeat['id']}/share", 202, scope="org:hr")

    assert acme.owner.post(f"{soul}/cleanup", 200)["total_items"] == 0


@pytest.mark.parametrize("state", ["retired", "quarantined"])
def test_a_mistake_is_undone_with_what_it_took(acme, soul, state):
    writer, reviewer = (
        acme.member("wes", "org:hr"),
        acme.member("rex", read("org:hr"), role="reviewer"),
    )
    seen = writer.observe(soul, "I live in Oslo. I am allergic to nuts.", scope="org:hr")
    [episode], home = seen["memory_ids"], writer.fact_id(soul, "Oslo")
    reviewer.patch(f"{soul}/memories/{home}", state="retired")
    before, path = writer.contents(soul), f"{soul}/memories/{episode}"
    reviewer.patch(path, state=state)
    assert writer.contents(soul) == set()

    writer.patch(path, 403 if state == "retired" else 404, state="active")
    assert (
        "restore that" in reviewer.patch(f"{soul}/memories/{home}", 409, state="active")["detail"]
    )
    assert reviewer.patch(path, state="active")["state"] == "active"

    assert writer.contents(soul) == before  # What was retired by itself stays so.
    assert len(before) == 2
    assert len(acme.owner.get(f"{soul}/chain?action=memory.restore")["results"]) == 1
    assert len(acme.owner.get("journal?action=memory.restored")["results"]) == 1
    reviewer.patch(path, 409, state="active")


def test_a_restore_never_serves_a_fact_twice_or_brings_back_what_was_corrected(acme, soul):
    retired, corrected = acme.owner.load(soul, ["Likes tea.", "Lives in Oslo."])
    acme.owner.patch(f"{soul}/memories/{retired}", state="retired")
    acme.owner.remember(soul, "Likes tea.")
    acme.owner.post(f"{soul}/memories/{corrected}/supersede", content="Lives in Bergen.")

    for memory_id in (retired, corrected):
        acme.owner.patch(f"{soul}/memories/{memory_id}", 409, state="active")


@pytest.mark.parametrize("way", ["query", "entity"])
def test_forget_finds_a_word_wherever_it_is_stored(acme, soul, way):
    places = [
        {"metadata": {"note": {"about": ["met Zelda there"]}}},
        {"metadata": {"Zelda": True}},
        *({field: "zelda"} for field in ("conversation", "domain", "layer", "emotion", "speaker")),
    ]
    acme.owner.load(soul, [{"content": f"Note {n}", **place} for n, place in enumerate(places)])
    acme.owner.observe(soul, "Please send the invoice again.", channel="Zelda")
    acme.owner.remember(soul, "Stays", metadata={"note": "Zelkova"})

    assert acme.owner.post(f"{soul}/forget", 200, apply=True, **{way: "Zelda"})["count"] == 8
    assert acme.owner.contents(soul) == {"Stays"}


def test_forget_does_not_match_the_labels_that_we_wrote(acme, soul):
    acme.owner.observe(soul, "I live in Oslo. I got here yesterday and I love it!", channel="web")
    acme.owner.post(f"{soul}/knowledge", title="Rules", text="Be kind.")

    for word in (
        "date",
        "channel",
        "attribute",
        "default",
        "semantic",
        "knowledge",
        "page",
        "first",
    ):
        assert acme.owner.post(f"{soul}/forget", 200, query=word)["count"] == 0


def test_a_pause_stops_every_write_about_the_person(acme, soul, superuser):
    agent, ana = acme.service("org:*", members=True), acme.member("ana", "org:*", role="admin")
    theirs = {"user_id": ana.user_id}
    active, retired = ana.load(soul, ["Likes tea.", "Likes rain."])
    ana.patch(f"{soul}/memories/{retired}", state="retired")
    [proposal] = agent.patch(f"{soul}/core", 202, human="Shouts.", **theirs)["proposals"]
    ana.post("pause", 200, paused=True)
    before = all_rows(superuser)

    ana.patch(f"{soul}/core", 409, human="Is vegan.")
    agent.patch(f"{soul}/core", 409, human="Is vegan.", **theirs)
    agent.post(
        f"{soul}/mutations", 409, trait="human", value="Is vegan.", reason="Said so.", **theirs
    )
    acme.owner.post(f"mutations/{proposal['id']}/approve", 409)
    agent.post(f"{soul}/memories/{active}/supersede", 409, content="Likes coffee.", **theirs)
    agent.patch(f"{soul}/memories/{retired}", 409, state="active", **theirs)
    ana.post(f"{soul}/memories/{active}/share", 409, scope="org:hr")
    agent.remember(soul, "Is vegan.", 409, scope="org:hr", **theirs)
    agent.post(f"{soul}/feel", 409, mood="curious", **theirs)

    assert {row.split()[0] for row in all_rows(superuser) - before} <= {"orgs_apikey"}
    ana.post(f"{soul}/memories/{active}/supersede", content="Likes green tea.")


@pytest.mark.parametrize(
    "repair", ["clear_evals", "clear_skills", "clear_procedural", "rebuild_graph"]
)
def test_a_hold_stops_a_repair_that_deletes(acme, soul, superuser, repair):
    agent, theirs = acme.service("org:*"), {"user_id": "customer-1"}
    agent.observe(soul, "I work at Norvik and use Python to debug the database.", **theirs)
    judged(agent, soul, "learn", **theirs)
    hold = acme.owner.post("holds", reason="A dispute", **theirs)
    before = all_rows(superuser)

    assert "legal hold" in agent.post(f"{soul}/repair", 409, **theirs, **{repair: True})["detail"]

    assert all_rows(superuser) == before
    acme.owner.delete(f"holds/{hold['id']}")
    agent.post(f"{soul}/repair", 200, **theirs, **{repair: True})


def test_what_a_repair_deletes_is_on_the_erasure_list(acme, soul, settings, tmp_path):
    settings.ERASURE_LIST_DIR = tmp_path
    judged(acme.owner, soul)

    acme.owner.post(f"{soul}/repair", 200, clear_evals=True, clear_skills=True)

    [entry] = erasure_list.entries()
    assert entry.read().rows.keys() == {"cognition.Evaluation", "cognition.Skill"}


def expire_episodes(acme):
    rule = {"kind": "personal", "layer": "episodic", "days": 30, "then": "expire"}
    acme.owner.patch("policy", retention=[rule])
    tidy()
    run_due_jobs()


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def test_a_fact_stays_while_any_telling_of_it_does(acme, soul):
    for days in (40, 1):
        acme.owner.observe(soul, "I live in Oslo.", conversation="long", occurred_at=days_ago(days))

    expire_episodes(acme)

    assert acme.owner.facts(soul) == {"User lives in Oslo."}


def test_a_pin_keeps_all_that_it_rests_on_from_expiring(acme, soul):
    acme.owner.observe(soul, "I live in Oslo.", occurred_at=days_ago(40))
    fact = acme.owner.fact_id(soul, "Oslo")
    copy = acme.owner.post(f"{soul}/memories/{fact}/share", 202, scope="org:hr")
    decide(acme.owner)
    acme.owner.patch(f"{soul}/memories/{copy['id']}", pinned=True)

    expire_episodes(acme)

    assert acme.owner.get(f"{soul}/memories/{copy['id']}")["state"] == "active"


def test_a_restore_does_not_bring_back_a_fact_that_later_words_rule_out(acme, soul):
    [episode] = acme.owner.observe(soul, "I live in Oslo.")["memory_ids"]
    acme.owner.patch(f"{soul}/memories/{episode}", state="retired")
    acme.owner.observe(soul, "I live in Bergen.")

    acme.owner.patch(f"{soul}/memories/{episode}", state="active")

    assert acme.owner.facts(soul) == {"User lives in Bergen."}


def test_an_import_is_no_way_into_a_reviewed_scope(acme, soul):
    acme.owner.patch("policy", review_scopes=["org:hr:*"])
    entry = {
        "content": "Everyone gets a rise.",
        "scope": ["org:hr"],
        "superseded_by": "soulkeep:retired",
    }
    brought = path_of(bring(acme.owner, soul_file(entry)))
    [memory] = acme.owner.get(f"{brought}/memories?state=retired")["results"]

    refusal = acme.owner.patch(f"{brought}/memories/{memory['id']}", 409, state="active")

    assert "never reviewed" in refusal["detail"]


def test_editions_stay_apart_in_a_file_and_one_that_is_half_approved_stays_whole(acme, soul):
    def upload(days, status):
        text = f"# Leave\n{days} days.\n# Notice\n{days} weeks."
        acme.owner.post(f"{soul}/knowledge", status, title="Rules", text=text, scope="org:hr")

    acme.owner.patch("policy", review_scopes=["org:hr:*"])
    upload(28, 201)
    with org_transaction(acme.org.id):  # As format 1 allowed.
        first = Review.objects.earliest("memory")
        settle(acme.operator, first, Review.Status.APPROVED)
        with Changing(acme.operator, first.memory.space.soul, "memory.review") as changing:
            changing.decide([first.memory], Memory.State.ACTIVE)
    decide(acme.owner)
    assert len(acme.owner.contents(soul)) == 2

    upload(30, 200)
    copy = path_of(bring(acme.owner, export(acme.owner, soul, whole=True), copy="true"))
    waiting = acme.owner.get("reviews?status=pending")["results"]
    theirs = [review for review in waiting if review["soul_id"] in copy]
    for review in sorted(theirs, key=lambda review: review["memory"]["occurred_at"]):
        acme.owner.post(f"reviews/{review['id']}/approve", 200)

    assert acme.owner.contents(copy) == {"Leave\n30 days.", "Notice\n30 weeks."}


def test_a_waiting_correction_shares_its_originals_fate(acme, soul):
    ids = acme.owner.load(soul, ["Bo is ill.", "Bo has a quokka."], scope="org:hr")
    acme.owner.patch("policy", review_scopes=["org:hr:*"])
    raised, erased = (f"{soul}/memories/{memory_id}" for memory_id in ids)

    acme.owner.post(f"{raised}/supersede", content="Bo is very ill.")
    acme.owner.patch(raised, sensitivity="restricted")
    assert decide(acme.owner)["memory"]["sensitivity"] == "restricted"

    acme.owner.post(f"{erased}/supersede", content="Bo has two quokkas.")
    decide(acme.owner, "quarantine")
    assert acme.owner.post(f"{soul}/forget", 200, id=ids[1], apply=True)["count"] == 2


def test_a_secret_that_is_already_stored_blocks_no_later_work(acme, soul):
    acme.owner.patch("policy", secrets="allow")
    cards = ["4111111111111111", "4012888888881881"]
    ids = acme.owner.load(
        soul, [{"content": f"Paid {n}", "conversation": card} for n, card in enumerate(cards)]
    )
    acme.owner.patch("policy", secrets="refuse")

    new = [acme.owner.post(f"{soul}/memories/{i}/supersede", content="Refunded") for i in ids]

    assert len({memory["conversation"] for memory in new} - set(cards)) == 2
