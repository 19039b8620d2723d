import pytest

from orgs.services.keys import authenticate
from tests.cast import run_due_jobs
from tests.learning.test_context import context, user
from tests.scripted_model import through_gateway


@pytest.fixture
def by_receipt(soul):
    """Have an agent answer from a context, and observe it. Gives the episode's id."""

    def talk(caller, said, reply, *, earlier=(), **whom):
        run_due_jobs()
        receipt = context(caller, soul, *earlier, said, **whom)["receipt"]["id"]
        return caller.observe(soul, said, reply, receipt=receipt, **whom)["memory_ids"][0]

    return talk


@pytest.fixture
def by_gateway(soul, model):
    def talk(caller, said, reply, *, earlier=(), user_id=None):
        run_due_jobs()
        usual, model.answer = model.answer, reply
        body = {"model": "Aria", "messages": [*earlier, user(said)], "user": user_id}
        through_gateway(authenticate(caller.key), body)
        model.answer = usual
        whose = f"&user_id={user_id}" if user_id else ""
        return caller.get(f"{soul}/memories?layer=episodic{whose}")["results"][0]["id"]

    return talk


@pytest.fixture(params=["by_gateway", "by_receipt"])
def talk(request):
    return request.getfixturevalue(request.param)
