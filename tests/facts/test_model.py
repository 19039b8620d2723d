import pytest
from django.utils import timezone

from memory.facts.waiting import MODEL_JOB, resume_reading, unread_by_model
from orgs.models import Job, Org, Person
from orgs.tenancy import org_transaction
from tests.cast import all_rows, pause_and_run, run_due_jobs
from tests.scripted_model import data_in

GERMAN = "Ich wohne seit März in Köln und arbeite bei Norvik."


def said(line, quote, text, kind="circumstance", **more):
    return {"line": line, "quote": quote, "text": text, "kind": kind, **more}


@pytest.fixture
def read(model, time_machine):
    """The model gives this answer, whose `replaces` name facts by their text."""

    def answer(*statements, **rest):
        def reply(asked):
            facts = data_in(asked).get("facts", {})
            numbers = {text.partition(") ")[2]: int(number) for number, text in facts.items()}
            numbered = [
                s | {"replaces": [numbers[t] for t in s.get("replaces", [])]} for s in statements
            ]
            return {"statements": numbered} | {
                k: v(numbers) if callable(v) else v for k, v in rest.items()
            }

        model.answer = reply
        pause_and_run(time_machine)

    return answer


def test_its_statements_take_over_from_the_sentence_in_any_language(acme, kim, read):
    episode = kim.says(GERMAN, on="04-02")
    home = said(
        1, "Ich wohne seit März in Köln", "Der User wohnt seit 2026-03 in Köln.", when="seit März"
    )

    read(home | {"from": "2026-03-01"}, said(1, "arbeite bei Norvik", "User arbeitet bei Norvik."))

    assert kim.facts() == {home["text"], "User arbeitet bei Norvik."}
    assert kim.facts("superseded") == {GERMAN}
    fact = kim.memories()[home["text"]]
    assert fact["sources"] == [episode]
    assert fact["metadata"] == {
        "kind": "circumstance",
        "read_by": "model",
        "quotation": home["quote"],
        "holds_from": "2026-03-01",
    }
    assert acme.owner.get(f"{kim.soul}/verify")["valid"]


def test_a_german_noun_is_no_invented_name(kim, read):
    quote = "Wir haben 320 Beschäftigte."
    kim.says(quote)
    texts = [
        f"{subject} hat 320 Beschäftigte."
        for subject in ("Die Firma von User", "Die Norvik GmbH", "Norvik")
    ]

    read(*(said(1, quote, text) for text in texts))

    assert (kim.facts(), kim.facts("rejected")) == (set(texts[:1]), set(texts[1:]))


def test_a_sentence_stays_beside_statements_that_say_less(kim, read):
    sentence = "We're on the Enterprise plan with 140 seats, renewal is in May."
    kim.says(sentence)

    read(said(1, sentence, "User has 140 seats."))

    assert kim.facts() == {sentence, "User has 140 seats."}


def test_what_is_turned_down_is_counted_and_shown_with_the_reason(acme, kim, read):
    kim.says("What is our plan?", "You are on the Team plan with 40 seats.")

    read(
        said(1, "We have 40 seats", "User has 40 seats."),
        said(2, "You are on the Team plan", "User is on the Team plan."),
        said(1, "our plan", "User is on the Platinum plan."),
        said(1, "our plan", "User's plan has 90 seats."),
        said(1, "our plan", "User's plan ends on 2027-01-01."),
        said(9, "our plan", "User has a plan."),
        {"line": 1},
    )

    assert kim.facts() == set()
    counts = {"not_quoted": 2, "wrong_speaker": 1, "invented": 3, "malformed": 1}
    assert acme.owner.get("engine")["engine"]["statements"] == counts
    refused = kim.memories("rejected")
    assert "name or a number" in refused["User is on the Platinum plan."]["metadata"]["turned_down"]
    assert "Platinum" not in str([kim.get("profile"), kim.recall("Platinum plan")])


def test_a_name_from_another_line_makes_that_a_source(kim, read, superuser):
    first = kim.says("Do you know Quillon?", "Not yet.")
    second = kim.says("She signs all our contracts.")
    read(
        said(
            3,
            "She signs all our contracts",
            "Quillon signs all of User's contracts.",
            about="Quillon",
        )
    )
    [fact] = kim.memories().values()
    assert (fact["sources"], fact["metadata"]["about"]) == ([second, first], "Quillon")

    kim.post("forget", id=first, apply=True)

    assert not [row for row in all_rows(superuser) if "quillon" in row.lower()]


@pytest.mark.parametrize(
    ("old", "new", "is_replaced"),
    [
        ("Please call me on my mobile.", "Email only from now on.", True),
        ("Mira is a buyer at Norvik.", "Mira runs Norvik's book club.", False),
        ("I'm allergic to peanuts.", "I'm allergic to shellfish.", False),
    ],
)
def test_its_word_alone_retires_nothing(kim, read, old, new, is_replaced):
    kim.says(old, on="01-10")
    read()
    kim.says(new, on="03-10")

    read(said(1, new, new, replaces=[old]))

    assert kim.facts("superseded") == ({old} if is_replaced else set())
    assert new in kim.facts()


def test_it_confirms_closes_and_drops(kim, read):
    kim.says("I'm vegan.", "I'll send you the menu by Friday.", on="03-04")
    read()
    joke = "My dog has applied to be my deputy."
    kim.says(f"Plants only for me, as ever. All received. {joke}", on="03-09")
    assert joke in kim.facts()

    def citing(fact, quote):
        return lambda numbers: [{"fact": numbers[fact], "line": 1, "quote": quote}]

    read(
        confirmed=citing("I'm vegan.", "Plants only for me, as ever."),
        closed=citing("Agent promised: I'll send you the menu by Friday.", "All received"),
        not_lasting=lambda numbers: [numbers[joke], numbers["I'm vegan."]],
    )

    assert kim.memories()["I'm vegan."]["confidence"] == pytest.approx(0.85)
    assert (kim.get("open-items")["results"], kim.facts("retired")) == ([], {joke})


@pytest.mark.parametrize("removal", ["forget", "retire"])
def test_it_brings_back_no_fact_that_someone_removed(kim, read, removal):
    kim.says("I'm vegan.")
    fact = kim.memories()["I'm vegan."]["id"]
    if removal == "forget":
        kim.post("forget", id=fact, apply=True)
    else:
        kim.bot.patch(f"{kim.soul}/memories/{fact}", user_id="kim", state="retired")

    read(said(1, "I'm vegan", "User is vegan."))

    assert kim.facts() == set()


def test_twenty_turns_at_a_persons_pace_take_at_most_three_calls(acme, kim, model, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    for turn, gap in enumerate([30, 20, 55, 15, 40] * 4):
        kim.says(f"What does setting {turn} do?")
        time_machine.shift(gap)
        run_due_jobs()
    pause_and_run(time_machine)

    lines = [line for asked in model.asked for line in data_in(asked)["lines"].values()]
    assert (len(model.asked) <= 3, len(lines)) == (True, 40)


def test_the_wait_for_a_pause_is_pending_work(acme, kim, model, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    kim.says("I'm vegan.")
    run_due_jobs()

    assert (model.asked, acme.owner.get("status")["jobs_pending"]) == ([], 1)


def test_earlier_conversations_are_read_only_on_request(acme, kim, model, read):
    engine = {"provider": "openai", "model": "scripted", "url": model.url}
    acme.owner.delete("engine")
    kim.says(GERMAN)
    acme.owner.post("engine/read-earlier", 409)
    assert acme.owner.put("engine", **engine)["engine"]["exchanges_unread"] == 1
    read()
    assert model.asked == []

    kim.bot.post("engine/read-earlier", 403)
    assert acme.owner.post("engine/read-earlier", 202) == {"exchanges": 1}
    read()

    assert (len(model.asked), acme.owner.get("engine")["engine"]["exchanges_unread"]) == (1, 0)


def test_it_fills_fields_from_the_person_and_not_from_the_agent(acme, kim, read):
    fields = [{"name": "seats", "of_company": True}, {"name": "plan"}]
    acme.owner.put(f"{kim.soul}/brief", fields=fields)
    kim.says("Please reduce us to 55 seats.", "You are on the Team plan.", company="Norvik")

    read(
        fields=[
            {"name": "seats", "value": 55, "line": 1, "quote": "55 seats"},
            {"name": "plan", "value": "Team", "line": 2, "quote": "Team plan"},
        ]
    )

    assert kim.bot.contents(kim.soul, "company=Norvik") == {"seats: 55"}
    assert [field["value"] for field in kim.get("fields")["fields"]] == ["55", None]


def test_what_must_never_be_kept_is_taken_out_of_the_episode_too(
    acme, kim, model, superuser, time_machine
):
    acme.owner.put(f"{kim.soul}/brief", never_keep="Health", worth_remembering="Seats")
    kim.says("I have Crohn's disease. We have 55 seats.")

    def answer(asked):
        never = [{"line": 1, "quote": "Crohn's disease"}] * ("Crohn" in asked.text)
        return {"statements": [said(1, "We have 55 seats", "User has 55 seats.")], "never": never}

    model.answer = answer
    pause_and_run(time_machine)

    assert (
        data_in(model.asked[0]).items()
        >= {"never_keep": "Health", "worth_remembering": "Seats"}.items()
    )
    assert kim.facts() == {"User has 55 seats."}
    assert not [row for row in all_rows(superuser) if "crohn" in row.lower()]


@pytest.mark.journey
def test_an_answer_that_the_quota_has_no_room_for_is_not_bought_again(acme, kim, read):
    kim.says(GERMAN)
    Org.objects.filter(id=acme.org.id).update(quota={"memories": 2})

    read(said(1, "arbeite bei Norvik", "User arbeitet bei Norvik."))

    assert kim.facts() == {GERMAN}
    with org_transaction(acme.org.id):
        assert not Job.objects.filter(kind=MODEL_JOB, finished_at=None).exists()
        assert unread_by_model().count() == 1


@pytest.mark.journey
def test_the_model_reads_what_was_left_during_a_pause(acme, kim, read):
    statement = said(1, "arbeite bei Norvik", "User arbeitet bei Norvik.")
    kim.says(GERMAN)
    with org_transaction(acme.org.id):
        Person.objects.filter(user_id="kim").update(is_paused=True)
    read(statement)
    with org_transaction(acme.org.id):
        Person.objects.filter(user_id="kim").update(is_paused=False)
    assert kim.facts() == {GERMAN}

    resume_reading(acme.operator)
    read(statement)

    assert statement["text"] in kim.facts()


@pytest.mark.journey
def test_a_statement_with_no_words_is_not_kept(kim, read):
    kim.says("I collect old maps.")

    read(said(1, "I collect old maps.", "..."))

    assert (kim.facts(), kim.facts("rejected")) == ({"I collect old maps."}, set())
