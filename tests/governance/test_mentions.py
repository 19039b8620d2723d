"""What others said of a person can be seen sentence by sentence, and redacted."""

import json

import pytest

from memory.mentions import Names
from memory.models import Memory
from tests.cast import run_due_jobs
from tests.console.visitor import Visitor
from tests.marks import rows_holding
from tests.memory.test_redaction import SECRET, draw, row
from tests.portability.files import download

WORDS = ["Becker", "becker", "surger"]
SENTENCES = {
    (SECRET, "memory", "personal"),
    ("Tom Becker signs their orders.", "memory", "company"),
    ("Ask Tom\nBecker about surgery\nor leave.", "memory", "shared"),
    ("Reports to Tom Becker.", "core", "personal"),
    ("Reports to Tom Becker.", "proposal", "personal"),
    ("Phone Tom Becker", "decision", "personal"),
}


@pytest.fixture
def ana(acme, soul):
    """A member who, like others, has spoken of Tom."""
    ana, bot = acme.member("ana", "org:hr"), acme.service("org:*")
    bot.remember(soul, "Tom Becker likes tea.", user_id="tom-7")
    acme.owner.post("aliases", user_id="tom-7", alias="Tom Becker")
    ana.observe(soul, f"I keep a quokka. {SECRET}")
    bot.remember(soul, "Tom Becker signs their orders.", company="norvik")
    text = "Be kind. Ask Tom\nBecker about surgery\nor leave."
    ana.post(f"{soul}/knowledge", title="Rules", text=text, scope="org:hr")
    [proposal] = ana.patch(f"{soul}/core", 202, human="Reports to Tom Becker. Likes tea.")[
        "proposals"
    ]
    acme.owner.post(f"mutations/{proposal['id']}/approve", 200)
    ana.post(f"{soul}/decisions", proposal_kind="call", summary="Phone Tom Becker", proposal={})
    return ana


def find(admin, **asked):
    return admin.post("mentions", 200, reason="Tom's request 41", **asked)["mentions"]


def actor_of(receipt):
    return json.loads(receipt["message"])["actor"]


@pytest.mark.journey
def test_an_admin_sees_just_those_sentences_and_their_owners_are_told(acme, ana):
    ana.post("mentions", 403, names=["Tom Becker"], reason="Curious")
    acme.owner.post("mentions", 400, names=["Tom Becker"], reason=" ")
    acme.owner.post("mentions", 400, names=["the"], reason="Everything")

    found = find(acme.owner, user_id="tom-7")

    assert {(m["sentence"], m["held_in"], m["space"]) for m in found} == SENTENCES
    assert ana.user_id not in json.dumps(found)
    [opening] = json.loads(download(ana, "exports", "POST", {}))["openings"]
    assert opening["reason"].endswith("someone else. [redacted]'s request 41")
    [entry] = acme.owner.get("journal?action=user.mentions")["results"]
    assert entry["payload"]["sentences"] == len(SENTENCES)

    asked = {"user_id": "tom-7", "reason": "An access request", "mentions": True}
    assert json.loads(download(acme.owner, "exports", "POST", asked))["mentions"] == found
    acme.service("org:*").post("exports", 403, **asked)


@pytest.mark.journey
def test_an_erasure_redacts_them_and_its_receipt_names_the_admin(acme, soul, ana, superuser):
    job = acme.owner.delete("people/tom-7?redact_mentions=true", 202)
    run_due_jobs()

    result = acme.owner.get(f"jobs/{job['job_id']}")["result"]
    assert (result["redacted"], result["mentions"]["in_personal_memories"]) == (len(SENTENCES), 0)
    assert rows_holding(superuser, WORDS) == set()
    assert "User: I keep a quokka. [redacted]\nAgent: Noted." in ana.recall(soul, "quokka")
    assert acme.owner.get(f"{soul}/verify")["valid"]
    assert acme.owner.get("journal/verify")["valid"]
    [asked] = acme.owner.get("journal?action=user.erasure_requested")["results"]
    assert actor_of(result["receipt"]) == asked["actor"] != "operator"

    job = acme.owner.delete("companies/norvik", 202)
    run_due_jobs()
    assert actor_of(acme.owner.get(f"jobs/{job['job_id']}")["result"]["receipt"]) == asked["actor"]


@pytest.mark.journey
def test_a_hold_keeps_its_sentences_and_the_others_can_be_chosen(acme, ana):
    acme.owner.post("holds", reason="A case", user_id=ana.user_id)
    acme.owner.delete("people/tom-7?redact_mentions=true", 409)
    acme.owner.post("mentions/redact", 409, user_id="tom-7")
    free = [m["id"] for m in find(acme.owner, user_id="tom-7") if not m["is_held"]]

    done = acme.owner.post("mentions/redact", 200, user_id="tom-7", ids=free)

    assert (done["sentences"], done["rewritten"], done["erased"]) == (2, 1, 1)
    assert {m["space"] for m in find(acme.owner, user_id="tom-7")} == {"personal"}
    acme.owner.post("mentions/redact", 409, user_id="tom-7", ids=free)
    assert acme.owner.post("mentions/redact", 200, user_id="tom-7", ids=[])["receipt"] is None


@pytest.mark.journey
def test_the_command_finds_them_after_an_erasure_that_left_them(ana, command, superuser):
    assert "soulkeep user mentions" in command("user", "erase", "tom-7", "--yes").out

    shown = command("user", "mentions", "--name", "tom becker", "--reason", "Left over", "--json")
    assert len(shown.json) == len(SENTENCES)
    assert command("user", "redact", "--name", "tom becker", "--yes").code == 0
    assert rows_holding(superuser, WORDS) == set()


@pytest.mark.journey
def test_the_page_redacts_what_is_ticked(acme, ana):
    admin = Visitor(acme.owner, acme)
    [chosen] = [m["id"] for m in find(acme.owner, user_id="tom-7") if m["sentence"] == SECRET]

    page = admin.post("people/mentions/", user_id="tom-7", reason="A request")
    assert SECRET in page
    assert "quokka" not in page
    assert "signed receipt" in admin.post("people/mentions/redact/", user_id="tom-7", chosen=chosen)
    assert len(find(acme.owner, user_id="tom-7")) == len(SENTENCES) - 1


@pytest.mark.journey
def test_labels_and_what_a_fact_quotes_are_mentions_too(acme, soul, superuser):
    said = acme.owner.observe(soul, "He had surgery. I like tea.")["memory_ids"][0]
    draw(acme, row(acme, said), "Tom Becker was operated on", quotation="had surgery")
    acme.owner.remember(soul, "A ticket is open.", metadata={"for": "Tom Becker"})
    acme.owner.post(f"{soul}/knowledge", title="On Tom Becker", text="Be kind.", scope="org:hr")

    acme.owner.post("mentions/redact", 200, names=["Tom Becker"])

    assert rows_holding(superuser, WORDS) == set()
    assert acme.owner.contents(soul) >= {"A ticket is open.", "Be kind."}
    assert acme.owner.get(f"{soul}/verify")["valid"]


@pytest.mark.parametrize(
    ("content", "speaker", "sentences"),
    [
        ("User: Hi.\nAgent: Tom Becker's away. Bye.", "", ["Tom Becker's away."]),
        ("Tom Beckerman left. Tom left.", "", []),
        ("Eggs\nTOM BÉCKER\nMilk", "", ["TOM BÉCKER"]),
        (
            "“Tom Becker” (another speaker): I am ill.\nAgent: Oh.",
            "Tom Becker",
            ["Tom Becker", "I am ill."],
        ),
    ],
)
def test_which_sentences_are_mentions(content, speaker, sentences):
    memory = Memory(content=content, speaker=speaker)

    assert Names(["Tom Becker"], "english").sentences_in(memory) == sentences
