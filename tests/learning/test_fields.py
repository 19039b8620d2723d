"""The org's own fields: a brief, and values that have a history."""

import pytest

from memory.learning.selectors.fields import values_in
from memory.learning.services.fields import Reading, fill_fields
from memory.models import Memory
from memory.selectors.spaces import open_view
from orgs.tenancy import org_transaction

FIELDS = [{"name": "seats", "of_company": True}, {"name": "language"}]


class Desk:
    def __init__(self, acme):
        self.acme, self.owner, self.bot = acme, acme.owner, acme.service("org:*")
        self.soul = acme.soul(brief={"fields": FIELDS})

    def said(self, user_id, day, **where):
        when = f"2026-03-{day:02}T09:00:00Z"
        [episode_id, *_] = self.bot.observe(
            self.soul, "Here is some news.", user_id=user_id, occurred_at=when, **where
        )["memory_ids"]
        with org_transaction(self.acme.org.id):
            return Memory.objects.select_related("space").get(public_id=episode_id)

    def fill(self, episode, **values):
        readings = [Reading(name, value, episode) for name, value in values.items()]
        return fill_fields(self.acme.operator, episode.space, readings)

    def values(self, user_id):
        with org_transaction(self.acme.org.id):
            view = open_view(self.acme.operator, "Aria", user_id)
            return {value.name: (value.value, value.of_company) for value in values_in(view)}


@pytest.fixture
def desk(acme):
    return Desk(acme)


def test_a_model_fills_a_persons_field_and_their_companys(desk):
    desk.said("lee", 1, company="norvik")
    episode = desk.said("kim", 2, company="norvik", conversation="c1", domain="billing")

    seats, language = desk.fill(episode, Seats="55", language="German", unknown="x")

    assert desk.values("kim") == {"seats": ("55", True), "language": ("German", False)}
    assert desk.values("lee") == {"seats": ("55", True)}
    assert language.sources == [episode.public_id]
    assert (seats.sources, seats.conversation, seats.domain) == ([], "", "default")
    assert desk.fill(episode, seats="55", language="German") == []
    desk.bot.post(f"{desk.soul}/forget", 200, id=str(episode.public_id), user_id="kim", apply=True)
    assert desk.values("kim") == {"seats": ("55", True)}
    assert desk.fill(episode, language="German") == []
    assert desk.owner.get(f"{desk.soul}/verify")["valid"]


def test_a_value_that_is_read_late_is_history(desk):
    first, second, third = (desk.said("kim", day) for day in (1, 2, 3))
    desk.fill(first, language="German")
    desk.fill(third, language="German")

    [late] = desk.fill(second, language="French")

    assert late.state == "superseded"
    assert desk.values("kim") == {"language": ("German", False)}


def test_what_was_said_before_joining_a_company_stays_the_persons(desk):
    before = desk.said("kim", 1, company="norvik")
    after = desk.said("kim", 2, company="fjord")
    desk.said("lee", 2, company="fjord")

    desk.fill(before, seats="55")
    assert (desk.values("kim"), desk.values("lee")) == ({"seats": ("55", False)}, {})

    desk.fill(after, seats="8")
    assert desk.values("kim") == desk.values("lee") == {"seats": ("8", True)}
    assert desk.bot.facts(desk.soul, "user_id=kim") == {"seats: 8"}
