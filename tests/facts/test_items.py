import pytest

from tests.cast import run_due_jobs
from tests.facts.conftest import Customer
from workers.schedules import start_due_runs

CREDIT, CALL = (
    "I'll send you a credit note by Friday.",
    "I'll call you on Monday about the migration.",
)


def items(customer, query=""):
    return {
        i["content"].removeprefix("Agent promised: "): i
        for i in customer.get("open-items", query)["results"]
    }


@pytest.mark.parametrize(
    "sides",
    [("The credit note arrived, thanks.", "Good."), ("Any news?", "I have sent the credit note.")],
)
def test_a_later_turn_closes_only_the_item_that_it_means(acme, kim, sides):
    kim.says("We were charged twice?", f"{CREDIT} {CALL}", on="03-04")
    kim.says(
        "Where is the credit note?", "I'm sorry, the credit note has not gone out yet.", on="03-05"
    )
    assert {text: item["due"] for text, item in items(kim).items()} == {
        CREDIT: "2026-03-06",
        CALL: "2026-03-09",
    }

    kim.says(*sides, on="03-07")

    assert list(items(kim)) == [CALL]
    assert items(kim, "status=done")[CREDIT]["closed_on"] == "2026-03-07"
    assert CREDIT not in kim.get("profile")["text"]
    assert acme.owner.get(f"{kim.soul}/verify")["valid"]


def test_the_api_adds_moves_closes_and_reopens_one(acme, kim, bot, soul):
    item = kim.post("open-items", 201, content="Send the PO.", owner="person", due="2020-01-31")
    route = f"{soul}/open-items/{item['id']}"
    assert list(items(kim, "overdue=true")) == ["Send the PO."]
    assert "theirs to do, overdue since 2020-01-31" in kim.get("profile")["text"]

    assert not bot.patch(route, user_id="kim", due="")["is_overdue"]
    assert items(kim, "overdue=true") == {}
    assert bot.patch(route, user_id="kim", status="dropped")["closed_on"]
    assert items(kim) == {}
    assert bot.patch(route, user_id="kim", status="open")["closed_on"] is None

    Customer(bot, soul, "lee").says("I live in Oslo.")
    bot.patch(route, 404, user_id="lee", status="done")
    bot.patch(route, 400, user_id="kim", status="finished")
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_metadata_that_only_looks_like_an_items_breaks_nothing(kim):
    odd = {"kind": "promise", "status": "open", "due": ["soon"], "owner": 7, "quotation": {}}
    kim.post("memories", 201, content="Odd.", metadata=odd)

    assert items(kim)["Odd."].items() >= {"due": None, "owner": "agent"}.items()
    assert "Odd." in kim.get("profile")["text"]


def test_an_overdue_one_starts_a_follow_up(acme, bot, kim, time_machine):
    acme.owner.patch(f"{kim.soul}/features", follow_ups=True)
    time_machine.move_to("2026-03-04T10:00:00Z")
    kim.says("ok", CREDIT)
    kim.bot.patch(f"{kim.soul}/follow-ups", user_id="kim", enabled=True)

    for day in range(5, 14):
        time_machine.move_to(f"2026-03-{day:02}T12:00:00Z")
        start_due_runs(acme.operator)
        run_due_jobs()

    [raised] = bot.get("follow-ups?user_id=kim")["results"]
    assert (raised["kind"], raised["created_at"] > "2026-03-07") == ("overdue_item", True)
    assert CREDIT in raised["text"]


def test_a_fix_closes_both_the_problem_and_the_promise(kim):
    kim.says("Our CSV export is broken.", "I'll get the export fixed by Friday.", on="03-04")
    assert len(items(kim)) == 2

    kim.says("The export is fixed now, thanks.", on="03-06")

    assert items(kim) == {}
