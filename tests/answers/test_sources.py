"""What an answer hangs from, and what each change to that does to it."""

from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from governance.erasure.retention import apply_retention
from memory.lifecycle import redact
from memory.models import Memory
from orgs.tenancy import org_transaction
from tests.answers.test_stories import BANDS, LEAVE, PAY, TOLD, all_shown, handbook
from tests.cast import all_rows, at_once, run_due_jobs
from tests.learning.test_context import added, assistant, context, user
from tests.portability.files import bring, export, path_of
from tests.portability.test_orgs import SURE

pytestmark = pytest.mark.journey

WHOLE, THEIRS = f"User: {PAY}\nAgent: {TOLD}", f"User: {PAY}\nAgent: "


@pytest.fixture
def ana(acme):
    return acme.member("ana", "org:sales:*", "org:hr:*")


@pytest.fixture
def source(acme, soul):
    return acme.owner.remember(soul, BANDS, scope="org:hr")["id"]


def revoke(acme, member):
    acme.owner.patch(f"members/{member.user_id}", scopes=["org:sales:*"])


def replies(caller, soul):
    return {text.partition("\nAgent: ")[2] for text in caller.contents(soul, "layer=episodic")}


def holding(superuser, word="quennell"):
    return [row for row in all_rows(superuser) if word in row.lower()]


def redact_source(acme, source, sentence):
    with org_transaction(acme.org.id):
        pk = Memory.objects.get(public_id=source).id
    redact(acme.operator, {pk: [sentence]})


def test_it_hangs_from_what_it_may_have_used_and_not_from_all_that_it_saw(
    acme, soul, ana, source, by_receipt
):
    acme.owner.patch(f"{soul}/memories/{source}", pinned=True)  # So it is in every context.
    unrelated = {
        "What is the capital of France?": "Paris is the capital.",
        "Help me name a puppy.": "How about Biscuit?",
        "My laptop will not start.": "Hold the power button for 10 seconds.",
    }
    drawn = {
        "Is the salary band for senior engineers above 90k?": "Yes.",
        "What do experienced developers earn here?": "Their pay is just about six figures.",
        "Give me any number.": "118,000",
        "Who should I thank?": "You might well want to write a kind note to Quennell today.",
    }
    for said, reply in (unrelated | drawn).items():
        by_receipt(ana, said, reply)
    assert replies(ana, soul) == {*unrelated.values(), *drawn.values()}

    revoke(acme, ana)

    assert replies(ana, soul) == {*unrelated.values(), ""}


def test_an_answer_that_quotes_an_answer_hangs_from_its_sources(
    acme, soul, ana, source, by_receipt, superuser
):
    first = by_receipt(ana, f"{PAY} Call it Zephyr.", TOLD)
    # Here the context has only the earlier answer; and then, only the client's own messages do.
    receipt = context(ana, soul, "Zephyr")["receipt"]
    assert [part["memory_id"] for part in receipt["included"] if part["memory_id"]] == [first]
    ana.observe(soul, "Zephyr", "Ask Quennell.", receipt=receipt["id"])
    by_receipt(ana, "Halve it", "59,000", earlier=[user("Zephyr"), assistant(TOLD)])
    revoke(acme, ana)
    ana.observe(soul, "Once more", "I said 118,000, from Quennell.")
    assert replies(ana, soul) == {""}

    forgotten = acme.owner.post(f"{soul}/forget", 200, id=source, apply=True)

    assert forgotten["count"] == 1
    assert holding(superuser) == holding(superuser, "59,000") == []
    assert len(ana.contents(soul, "layer=episodic")) == 4
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_it_is_current_only_while_its_source_is(acme, soul, ana, source, by_receipt):
    episode, path = by_receipt(ana, PAY, TOLD), f"{soul}/memories/{source}"
    before = timezone.now().isoformat()

    def shown():
        return ana.get(f"{soul}/memories/{episode}")["content"]

    for change, undoing, is_on_record in [
        ({"state": "retired"}, {"state": "active"}, True),
        ({"state": "quarantined"}, {"state": "active"}, False),
        ({"sensitivity": "private"}, {"sensitivity": "normal"}, False),
    ]:
        acme.owner.patch(path, **change)
        assert shown() == THEIRS
        assert (WHOLE in ana.contents(soul, "state=retired")) == is_on_record
        assert WHOLE not in ana.contents(soul, "state=quarantined")
        acme.owner.patch(path, **undoing)
        assert shown() == WHOLE

    acme.owner.post(f"{path}/supersede", content="Senior engineers get 99,000.", reason="A rise")
    assert "Quennell" not in added(context(ana, soul, PAY))
    assert WHOLE in ana.recall(soul, PAY, as_of=before)
    assert acme.owner.get(f"{soul}/verify")["valid"]
    revoke(acme, ana)
    assert ana.recall(soul, PAY, as_of=before) == [THEIRS]
    assert ana.contents(soul, "state=retired") == set()


def test_the_exchange_is_one_memory_to_its_owner(acme, soul, ana, source, by_receipt, superuser):
    episode = by_receipt(ana, PAY, TOLD)
    path = f"{soul}/memories/{episode}"
    assert [m["id"] for m in ana.recalled(soul, "Quennell", layer="episodic")] == [episode]
    assert ana.get(f"{soul}/layers")["layers"]["episodic"] == {"default": 1}
    ana.patch(path, pinned=True)
    assert TOLD in added(context(ana, soul, "Hello"))
    ana.post(f"{path}/share", 202, scope="org:sales")
    assert [r["memory"]["content"] for r in acme.owner.get("reviews")["results"]] == [THEIRS]
    ana.patch(path, state="retired")
    assert ana.contents(soul, "state=retired") == {WHOLE}

    ana.post(f"{soul}/forget", 200, id=episode, apply=True)

    assert holding(superuser, "agent: ") == []


@pytest.mark.parametrize("change", ["erased", "redacted", "retired"])
def test_a_source_that_changes_while_the_agent_answers(acme, soul, ana, superuser, change):
    source = acme.owner.remember(soul, f"Pay is reviewed. {BANDS}", scope="org:hr")["id"]
    receipt = context(ana, soul, "Who sets the salary band?")["receipt"]["id"]
    if change == "erased":
        acme.owner.post(f"{soul}/forget", 200, id=source, apply=True)
    elif change == "redacted":
        redact_source(acme, source, BANDS)
    else:
        acme.owner.patch(f"{soul}/memories/{source}", state="retired")

    ana.observe(soul, PAY, TOLD, receipt=receipt)

    assert ana.contents(soul, "layer=episodic") == {THEIRS}
    assert bool(holding(superuser)) == (change == "retired")


def test_an_erasure_and_an_answer_at_once_leave_nothing(acme, soul, ana, superuser):
    for _ in range(15):
        source = acme.owner.remember(soul, BANDS, scope="org:hr")["id"]
        receipt = context(ana, soul, PAY)["receipt"]["id"]
        at_once(
            lambda r=receipt: ana.observe(soul, PAY, TOLD, receipt=r),
            lambda s=source: acme.owner.post(f"{soul}/forget", 200, id=s, apply=True),
        )
        assert holding(superuser) == []


def test_a_receipt_must_be_theirs(acme, soul, ana):
    receipt = context(acme.owner, soul, PAY)["receipt"]["id"]

    assert ana.observe(soul, PAY, TOLD, 404, receipt=receipt)["errors"][0]["field"] == "receipt"
    ana.observe(soul, PAY, TOLD, 400, receipt="yesterday's")
    assert ana.contents(soul) == set()


def test_a_person_who_states_a_change_keeps_the_reply(acme, soul, ana, by_receipt):
    by_receipt(ana, "I live in Fernwick.", "Lovely.")
    by_receipt(ana, "I live in Oslo now.", "Your parcel goes to Oslo.")
    run_due_jobs()

    assert replies(ana, soul) == {"Lovely.", "Your parcel goes to Oslo."}


def test_a_conversations_message_hangs_too(acme, soul, ana, source):
    def found():
        return ana.post(f"{soul}/conversations/grep", 200, pattern="salary|Quennell")["count"]

    receipt = context(ana, soul, PAY)["receipt"]["id"]
    ana.post(f"{soul}/conversations/ingest", role="user", content=PAY)
    ana.post(f"{soul}/conversations/ingest", role="assistant", content=TOLD, receipt=receipt)
    assert found() == 2

    revoke(acme, ana)

    assert found() == 1
    assert "Quennell" not in str(ana.post(f"{soul}/conversations/assemble", 200))


def test_a_shared_exchange_tells_colleagues_only_what_they_could_read(acme, soul, ana, source):
    bo, lead = acme.member("bo", "org:sales:*"), acme.member("cy", "org:sales:*", role="reviewer")
    receipt = context(ana, soul, PAY)["receipt"]["id"]
    ana.observe(soul, PAY, TOLD, receipt=receipt, scope="org:sales")
    assert (replies(ana, soul), replies(bo, soul)) == ({TOLD}, {""})

    acme.owner.patch("policy", review_scopes=["org:sales:*"])
    ana.observe(soul, PAY, TOLD, receipt=receipt, scope="org:sales")
    assert "Quennell" not in str(lead.get("reviews"))
    assert "Quennell" in str(acme.owner.get("reviews"))


def test_an_approved_edition_and_a_legal_hold(acme, soul, ana, by_receipt):
    held = acme.member("bo", "org:sales:*")
    handbook(acme, soul, 28)
    for member in (ana, held):
        by_receipt(member, LEAVE, "You get 28 vacation days.")
        by_receipt(member, "Where do I park?", "In garage B7.")
    acme.owner.post("holds", reason="Case 7", user_id=held.user_id)
    acme.owner.patch("policy", review_scopes=["org:*"])
    handbook(acme, soul, 30, 200)
    assert "You get 28 vacation days." in replies(ana, soul)

    [review] = acme.owner.get("reviews")["results"]
    acme.owner.post(f"reviews/{review['id']}/approve", 200)

    assert replies(ana, soul) == replies(held, soul) == {"", "In garage B7."}
    assert [len(member.contents(soul, "state=retired")) for member in (ana, held)] == [0, 1]
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_retention_spares_the_source_of_a_held_answer(acme, soul, ana, source, by_receipt):
    by_receipt(ana, PAY, TOLD)
    acme.owner.remember(soul, "The canteen closes at three.", scope="org:hr")
    acme.owner.post("holds", reason="Case 7", user_id=ana.user_id)
    rule = {"kind": "scope", "scope": "org:hr:*", "days": 1, "then": "erase"}
    acme.owner.patch("policy", retention=[rule])

    with time_machine.travel(timezone.now() + timedelta(days=2)):
        apply_retention(acme.operator, acme.org.id)

    assert ana.contents(soul) == {BANDS, WHOLE}


def test_it_still_hangs_after_a_move(acme, soul, ana, source, by_receipt):
    by_receipt(ana, PAY, TOLD)
    file = export(acme.owner, soul)
    acme.owner.post(f"{soul}/retire", 200)
    acme.owner.delete(soul)

    moved = path_of(bring(acme.owner, file))

    assert ana.contents(moved, "layer=episodic") == {WHOLE}
    revoke(acme, ana)
    assert ana.contents(moved) == {THEIRS}


def test_an_answer_costs_a_recall_no_statement(acme, soul, ana, source, by_receipt):
    def recall():
        with CaptureQueriesContext(connection) as statements:
            return ana.recall(soul, PAY)[1], len(statements)

    ana.observe(soul, "Are senior engineers nice?", "Mostly.")
    run_due_jobs()
    _, before = recall()
    by_receipt(ana, PAY, TOLD)
    run_due_jobs()

    assert recall() == (WHOLE, before)


def test_a_promise_hangs_from_the_answer_only_if_it_tells_of_the_source(
    acme, soul, ana, source, by_receipt, superuser
):
    telling, plain = "I will email Quennell tomorrow.", "I will call you back on Friday."
    by_receipt(ana, PAY, f"{TOLD} {telling} {plain}")
    run_due_jobs()
    assert ana.facts(soul) == {BANDS, f"Agent promised: {telling}", f"Agent promised: {plain}"}
    checked = ana.post(f"{soul}/check-reply", 200, reply=f"I promised {plain}")
    assert [claim["verdict"] for claim in checked["claims"]] == ["unsupported"]

    revoke(acme, ana)

    assert ana.facts(soul) == {f"Agent promised: {plain}"}
    assert "Quennell" not in added(context(ana, soul, "Hello"))
    assert plain in added(context(ana, soul, "Hello"))
    acme.owner.post(f"{soul}/forget", 200, id=source, apply=True)
    assert (holding(superuser), len(ana.facts(soul))) == ([], 1)


def test_what_a_model_takes_from_an_answer_hangs_from_it(
    acme, soul, ana, source, by_receipt, model, superuser
):
    said = f"I collect old maps. I report to whoever set it. {PAY}"
    stated = {"line": 1, "kind": "circumstance", "importance": 2}
    model.answer = {
        "statements": [
            stated | {"text": "User collects old maps.", "quote": "I collect old maps"},
            stated | {"text": "User reports to Quennell.", "quote": "I report to whoever set it"},
            stated | {"text": "User earns 118,000.", "quote": TOLD, "line": 2},
        ]
    }
    episode = by_receipt(ana, said, TOLD)
    run_due_jobs()
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        run_due_jobs()
    assert "Quennell set it" in model.asked[-1].text
    assert ana.facts(soul) >= {"User collects old maps.", "User reports to Quennell."}
    assert "Quennell" in str(ana.get(f"{soul}/graph"))

    revoke(acme, ana)

    assert "User collects old maps." in ana.facts(soul)
    assert not [text for text in all_shown(ana, soul, episode) if "quennell" in text.lower()]
    assert ana.contents(soul, "state=rejected") == set()
    acme.owner.post(f"{soul}/forget", 200, id=source, apply=True)
    assert holding(superuser) == holding(superuser, "118,000") == []


def test_it_outlasts_a_source_that_was_only_a_repeat(acme, soul, ana, source, by_receipt):
    by_receipt(ana, PAY, TOLD)
    kept = acme.owner.remember(soul, BANDS.lower(), scope="org:hr", importance=9)["id"]

    assert acme.owner.run(soul, "dream")["deduplicated_count"] == 1

    [episode] = ana.get(f"{soul}/memories?layer=episodic")["results"]
    assert (episode["content"], episode["sources"]) == (WHOLE, [kept])


def test_a_redaction_of_their_words_reaches_the_answer(acme, soul, ana, source, by_receipt):
    episode = by_receipt(ana, f"Tom Becker is ill. {PAY}", TOLD)

    redact_source(acme, episode, "Tom Becker is ill.")

    assert ana.contents(soul, "layer=episodic") == {f"User: [redacted] {PAY}\nAgent: {TOLD}"}
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_it_still_hangs_in_a_restored_org(acme, soul, ana, source, by_receipt, command, tmp_path):
    by_receipt(ana, PAY, TOLD)
    destroyed = command("org", "destroy", *SURE, "--archives-dir", tmp_path, "--json").json

    assert command("org", "import", destroyed["path"]).code == 0

    assert ana.contents(soul, "layer=episodic") == {WHOLE}
    revoke(acme, ana)
    assert ana.contents(soul) == {THEIRS}
