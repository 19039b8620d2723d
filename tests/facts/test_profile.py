import pytest

from memory.context.messages import tokens_in
from tests.cast import run_due_jobs
from tests.facts.conftest import Customer

VEGAN, SMS = "I'm vegan.", "Please stop sending me SMS."
BROKEN, CREDIT = (
    "Our CSV export has been broken since Monday.",
    "I'll send you a credit note by Friday.",
)


@pytest.fixture
def known(kim):
    kim.says(f"My name is Kim Osei. {VEGAN}", on="03-02")
    kim.says(f"Hi! {SMS}", "Thanks! Of course.", on="03-03")
    kim.says(f"{BROKEN} What is the status page?", f"Sorry! {CREDIT}", on="03-04")
    run_due_jobs()
    return kim


def test_it_says_who_they_are_what_they_ask_and_what_is_open(known):
    profile = known.get("profile")

    assert [
        (item["kind"], item["content"])
        for item in profile["items"]
        if item["kind"] != "circumstance"
    ] == [
        ("identity", "User is called Kim Osei."),
        ("request", SMS),
        ("promise", f"Agent promised: {CREDIT}"),
        ("problem", BROKEN),
        ("conversation", "What is the status page?"),
    ]
    assert f"- (2026-03-04, overdue since 2026-03-06) Agent promised: {CREDIT}" in profile["text"]
    for item in profile["items"]:
        assert known.get(f"memories/{item['memory_id']}")["sources"] == item["sources"]


@pytest.mark.parametrize("budget", [1, 30, 60])
def test_it_fits_its_budget(known, budget):
    profile, whole = known.get("profile", f"max_tokens={budget}"), known.get("profile")

    assert tokens_in(profile["text"]) <= budget
    assert 0 < profile["left_out"] == len(whole["items"]) - len(profile["items"])


def test_every_prompt_and_context_has_it_once_but_no_audience_does(known):
    assert f"> - (2026-03-02) {VEGAN}" in known.get("prompt")["prompt"]
    assert VEGAN in known.context("what shall I order?")["messages"][1]["content"]
    assert "Earlier exchanges" not in known.context("Hi!")["messages"][1]["content"]
    assert known.context("SMS?")["messages"][1]["content"].count(f") {SMS}") == 1
    assert VEGAN not in str(known.context("what shall I order?", audience=["lee"]))
    assert CREDIT in known.recall("What did we promise?")[0]


def test_episodes_come_in_order_of_time_with_no_pleasantries(kim):
    kim.says("Hi! Is the parcel insured?", "It is not. Happy to help!", on="03-01")
    kim.says("Where is the parcel now, parcel 7?", "The parcel is in Leeds. Thanks!", on="03-09")
    run_due_jobs()

    notes = kim.context("the parcel now")["messages"][1]["content"].partition("Earlier exchanges")[
        2
    ]

    assert notes.index("Agent: It is not.\n") < notes.index("Leeds.\n")
    assert not any(words in notes for words in ("Hi!", "Happy", "Thanks"))


def test_it_is_the_readers_alone_and_goes_with_an_erasure(acme, known, bot, soul):
    lee = Customer(bot, soul, "lee")
    bot.remember(soul, "Kim is on a warning.", user_id="kim", scope="org:hr")
    hr, sales = (
        Customer(acme.service(scope, outsider_scopes=[scope]), soul, "kim")
        for scope in ("org:hr", "org:sales")
    )
    assert lee.get("profile")["items"] == bot.get(f"{soul}/profile")["items"] == []
    assert "warning" in hr.get("profile")["text"]
    assert "warning" not in sales.get("profile")["text"]
    acme.owner.get(f"{soul}/profile?user_id=kim", 403)

    known.post("forget", query="vegan", apply=True)

    assert "vegan" not in str([known.get("profile"), known.get("prompt"), known.context("Hi")])


def test_a_companys_fields_and_facts_reach_its_people_only(acme, kim, bot, soul):
    acme.owner.put(
        f"{soul}/brief", fields=[{"name": "seats", "of_company": True}, {"name": "tier"}]
    )
    bot.patch(
        f"{soul}/fields", user_id="kim", company="Norvik", values={"seats": 55, "tier": "VIP"}
    )
    bot.remember(soul, "Norvik pays by invoice.", company="Norvik")
    lee, max_ = Customer(bot, soul, "lee"), Customer(bot, soul, "max")
    lee.says("Is the shop open?", company="Norvik")
    max_.says("Is the shop open?", company="Altura")

    def shown(profile):
        return {(i["kind"], i["content"]) for i in profile["items"] if i["kind"] != "conversation"}

    theirs = {
        ("identity", "Company: Norvik"),
        ("company_field", "seats: 55"),
        ("company", "Norvik pays by invoice."),
    }
    assert shown(lee.get("profile")) == shown(bot.get(f"{soul}/profile?company=Norvik")) == theirs
    assert shown(kim.get("profile")) == theirs | {("field", "tier: VIP")}
    assert shown(max_.get("profile")) == set()


def test_the_command_prints_it(known, command):
    assert SMS in command("soul", "profile", "Aria", "--user", "kim").out
    command(
        "soul", "observe", "Aria", "--user", "lee", "--user-input", VEGAN, "--agent-output", "Ok"
    )
    assert VEGAN in command("soul", "profile", "Aria", "--user", "lee").out


@pytest.mark.journey
def test_the_last_conversation_does_not_bring_back_a_fact_that_was_mended(kim):
    kim.says("We have 40 seats on the Team plan. I live in Oslo. What does the logo mean?")
    kim.says("Please stop sending me SMS.")
    ids = {text: memory["id"] for text, memory in kim.memories().items()}

    kim.post(
        f"memories/{ids['We have 40 seats on the Team plan.']}/supersede",
        201,
        content="Has 25 seats.",
    )
    kim.bot.patch(
        f"{kim.soul}/memories/{ids['User lives in Oslo.']}", user_id="kim", state="retired"
    )
    kim.post("forget", id=ids["Please stop sending me SMS."], apply=True)

    shown = [item["content"] for item in kim.get("profile")["items"]]
    assert shown == ["Has 25 seats.", "What does the logo mean?"]


def test_a_clients_own_status_closes_nothing(kim):
    kim.post("memories", 201, content="Finished the course.", metadata={"status": "done"})

    assert "Finished the course." in kim.get("profile")["text"]
