from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from tests.cast import run_due_jobs
from workers.schedules import start_due_runs

MONDAY = datetime(2031, 3, 3, 6, tzinfo=UTC)
AXIOMS = [
    "Purpose: Help the team ship releases safely.",
    "Priority: Accuracy comes before speed.",
    "Disagreement: Say so once, with reasons.",
    "Trust: Ask before deleting anything.",
    "Hard limits: Never promise refunds to customers.",
]


class Clock:
    def __init__(self, traveller):
        self._traveller = traveller

    def shift(self, **by):
        self._traveller.shift(timedelta(**by))

    def until(self, moment):
        self._traveller.move_to(moment)

    def go(self, day, hour, minute=0):
        self._traveller.move_to(MONDAY.replace(hour=hour, minute=minute) + timedelta(days=day))


@pytest.fixture
def clock(database):
    """Ask for it before any org, so that the org is born on its Monday."""
    with time_machine.travel(MONDAY) as traveller:
        yield Clock(traveller)


def tick(company):
    """What the scheduler and a worker do."""
    start_due_runs(company.operator)
    run_due_jobs()


def beat(company, soul):
    company.owner.post(f"{soul}/heartbeats", 202)
    run_due_jobs()


def checks(caller, soul):
    """The latest heartbeat's, by name."""
    latest = caller.get(f"{soul}/heartbeats")["results"][0]
    return {check["check"]: check for check in latest["checks"]}


def pending(caller, queue):
    return caller.get(f"{queue}?status=pending")["results"]


def amend(company, soul, axioms=AXIOMS):
    mutation = company.owner.post(f"{soul}/mutations", trait="axioms", value=axioms, reason="Why")
    company.owner.post(f"mutations/{mutation['id']}/approve", 200)


@pytest.fixture
def tern(clock, acme):
    """A soul with axioms, a heartbeat and follow-ups."""
    charter = {"name": "Tern", "persona": "I am Tern.", "axioms": AXIOMS, "heartbeat": True}
    path = f"souls/{acme.owner.post('founding', **charter)['id']}"
    acme.owner.patch(f"{path}/features", follow_ups=True)
    return path
