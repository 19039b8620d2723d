"""Tasks, through the Python client."""

import pytest
from soulkeep_client import Soulkeep

from tests.agency.conftest import calling
from tests.cast import run_due_jobs

pytestmark = pytest.mark.journey


def test_a_task_is_given_approved_and_cancelled(live, acme, soul, crm, grant, model):
    grant("look_up", mode="ask", for_outsiders=True)
    model.answer = calling("crm__look_up", "They owe a little.", customer="Kestrel")
    with Soulkeep(live, acme.service("org:*").key) as keep:
        given = keep.soul("Aria").give_task("Look up Kestrel.", user_id="maya")
        weekly = keep.soul("Aria").give_task("Sum up.", user_id="maya", cron="0 9 * * 1")
        run_due_jobs()

        step = keep.task(given.id, user_id="maya").waiting
        assert (step.arguments, crm.calls) == ({"customer": "Kestrel"}, [])
        keep.decide(given.id, step.number, approve=True, user_id="maya")
        run_due_jobs()

        done = keep.task(given.id, user_id="maya")
        assert (done.status, done.result, done.waiting) == ("done", "They owe a little.", None)
        assert keep.cancel_task(weekly.id, user_id="maya").status == "cancelled"
