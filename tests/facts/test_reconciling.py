import pytest

from memory.embedders import EmbedderUnavailable
from tests.cast import all_rows, run_due_jobs


def test_observing_only_queues_the_reading(acme, kim):
    kim.post("observe", user_input="Please stop sending me SMS.", agent_output="Of course.")
    assert (kim.facts(), acme.owner.get("status")["jobs_pending"]) == (set(), 2)

    run_due_jobs()

    [fact] = kim.memories().values()
    assert fact["metadata"] == {"kind": "request", "read_by": "classifier"}
    assert acme.owner.get("status")["jobs_pending"] == 0


def test_reading_waits_for_its_model_and_says_so(acme, kim, monkeypatch, time_machine):
    def unavailable():
        raise EmbedderUnavailable("it", "offline", "no facts are drawn")

    with monkeypatch.context() as patch:
        patch.setattr("memory.facts.comparing.encoder", unavailable)
        kim.says("I live in Oslo.")
    assert "no facts are drawn" in str(acme.owner.get("jobs"))

    time_machine.move_to("2099-01-01")
    run_due_jobs()
    assert kim.facts() == {"User lives in Oslo."}


@pytest.mark.parametrize("order", [1, -1])
def test_a_new_number_replaces_the_old_in_the_order_it_was_said(acme, kim, order):
    old, new = "We have 65 seats.", "Please reduce us to 55 seats."
    for said, day in [(old, "01-10"), (new, "03-10")][::order]:
        kim.says(said, on=day)
    run_due_jobs()

    assert (kim.facts(), kim.facts("superseded")) == ({new}, {old})
    assert kim.recall("How many seats do they have?")[0] == new
    assert "65" not in kim.get("profile")["text"]
    assert acme.owner.get(f"{kim.soul}/verify")["valid"]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("Please call me on my mobile.", "Email only from now on.", "Should I call them?"),
        (
            "We're on the Enterprise plan with 140 seats, renewal is in May.",
            "Please reduce us to 55 seats.",
            "How many seats?",
        ),
    ],
)
def test_in_doubt_both_stay_and_the_newer_leads(kim, old, new, query):
    kim.says(old, on="01-10")
    kim.says(new, on="03-10")
    run_due_jobs()

    assert kim.facts() == {old, new}
    assert kim.recall(query)[0] == new
    text = kim.get("profile")["text"]
    assert text.index(new) < text.index(old)


def test_saying_the_older_again_gives_it_back_the_lead(kim):
    calls, mails = "Please call me on my mobile.", "Email only from now on."
    for said, day in [(calls, "01-10"), (mails, "02-10"), (calls, "03-10")]:
        kim.says(said, on=day)
    run_due_jobs()

    assert kim.recall("How do I contact them, by email?")[0] == calls
    assert (
        kim.get("profile")["items"][0].items()
        >= {"content": calls, "said_on": "2026-03-10"}.items()
    )


@pytest.mark.parametrize(
    "said",
    [
        ["Mira is a buyer at Norvik.", "Mira runs Norvik's book club."],
        ["I'm allergic to peanuts.", "I'm allergic to shellfish."],
        ["The pilot starts on 4 March.", "The full rollout starts on 1 July."],
        ["The sales team needs 25 seats.", "The support team needs 40 seats."],
    ],
)
def test_what_can_both_be_true_stays(kim, said):
    for each in said:
        kim.says(each)

    assert kim.facts() == set(said)


def test_what_was_remembered_on_purpose_is_never_retired(kim):
    kim.post("memories", 201, content="We have 65 seats.", occurred_at="2026-01-10T10:00:00Z")
    kim.says("Please reduce us to 55 seats.")
    run_due_jobs()

    assert len(kim.facts()) == 2
    assert "55" in kim.recall("How many seats do they have?")[0]


def test_a_correction_keeps_the_kind_and_a_forgotten_word_is_nowhere(kim, superuser):
    kim.says("Please never write to my Quillmoor address.")
    [fact] = kim.memories().values()
    new = kim.post(f"memories/{fact['id']}/supersede", 201, content="No post.", reason="Shorter")
    assert new["metadata"] == {"kind": "request"}
    assert kim.post("forget", query="request classifier")["count"] == 0

    kim.post("forget", query="Quillmoor", apply=True)

    rows = all_rows(superuser)
    assert not [row for row in rows if "quillmoor" in row.lower() or "cognition_meaning" in row]


def test_a_look_alike_does_not_lead_what_the_query_singles_out(kim):
    kim.says("The sales team needs 25 seats.", on="01-10")
    kim.says("The support team needs 40 seats.", on="03-10")
    run_due_jobs()

    assert "25 seats" in kim.recall("How many seats does the sales team need?")[0]
