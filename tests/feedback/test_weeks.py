"""The weekly counts."""

from datetime import UTC, datetime

import pytest
import time_machine

from tests.cast import run_due_jobs
from tests.console.visitor import Visitor
from tests.feedback.test_feedback import rate
from tests.learning.test_context import context


def counted(caller, soul):
    weeks = caller.get(f"{soul}/weeks?weeks=3")["weeks"]
    return {week.pop("start"): {name: n for name, n in week.items() if n} for week in weeks}


@pytest.mark.journey
def test_an_admin_gets_everyones_counts_and_others_only_their_own(acme, soul):
    bot, ana = acme.service("org:*"), acme.member("ana", "org:*")
    acme.owner.patch("org", time_zone="Europe/Oslo")

    def ask(caller, rating, **named):
        receipt = context(caller, soul, "Where do I live?", **named)["receipt"]
        rate(caller, soul, rating, receipt=receipt["id"], **named)
        return receipt["tokens"]

    with time_machine.travel(datetime(2031, 3, 9, 22, 30, tzinfo=UTC)):
        first = ask(bot, "down", user_id="kim")
    with time_machine.travel(datetime(2031, 3, 9, 23, 30, tzinfo=UTC)):  # Monday, in Oslo.
        bot.observe(soul, "I live in Fernwick.", user_id="kim")
        run_due_jobs()
        second, hers = ask(bot, "up", user_id="kim"), ask(ana, "up")
        unrelated = context(bot, soul, "Quarterly VAT?", user_id="kim")["receipt"]["tokens"]
        [fact] = bot.get(f"{soul}/memories?user_id=kim&layer=semantic")["results"]
        bot.post(f"{soul}/memories/{fact['id']}/supersede", user_id="kim", content="In Oslo.")

        assert counted(acme.owner, soul) == {
            "2031-02-24": {},
            "2031-03-03": {
                **{"calls": 1, "found_nothing": 1, "down_without_memory": 1},
                "tokens_spent": first,
            },
            "2031-03-10": {
                **{"calls": 3, "calls_with_memory": 2, "found_nothing": 2},
                **{"up_with_memory": 1, "up_without_memory": 1},
                **{"facts_learnt": 1, "facts_corrected": 1},
                "tokens_spent": second + hers + unrelated,
            },
        }
        own = {"calls": 1, "found_nothing": 1, "up_without_memory": 1, "tokens_spent": hers}
        assert list(counted(ana, soul).values()) == [{}, {}, own]
        assert not any(counted(acme.service("org:*"), soul).values())
        acme.member("di", role="auditor").get(f"{soul}/weeks", 403)
        page = Visitor(acme.owner, acme).get(f"{soul}/")
        assert "Used memory, week of 10 Mar: 2" in page
        assert "Fernwick" not in page
