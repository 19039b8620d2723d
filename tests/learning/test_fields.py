"""The org's own fields: a brief, and values that have a history."""

from functools import partial

import pytest

from memory.learning.selectors.fields import values_in
from memory.learning.services.fields import Reading, fill_fields
from memory.models import Memory
from memory.selectors.spaces import open_view
from orgs.tenancy import org_transaction
from tests.cast import at_once
from tests.console.visitor import Visitor
from tests.portability.files import bring, export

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


@pytest.mark.journey
def test_a_value_that_is_read_late_is_history(desk):
    first, second, third = (desk.said("kim", day) for day in (1, 2, 3))
    desk.fill(first, language="German")
    desk.fill(third, language="German")

    [late] = desk.fill(second, language="French")

    assert late.state == "superseded"
    assert desk.values("kim") == {"language": ("German", False)}


@pytest.mark.journey
def test_what_was_said_before_joining_a_company_stays_the_persons(desk):
    before = desk.said("kim", 1, company="norvik")
    after = desk.said("kim", 2, company="fjord")
    desk.said("lee", 2, company="fjord")

    desk.fill(before, seats="55")
    assert (desk.values("kim"), desk.values("lee")) == ({"seats": ("55", False)}, {})

    desk.fill(after, seats="8")
    assert desk.values("kim") == desk.values("lee") == {"seats": ("8", True)}
    assert desk.bot.facts(desk.soul, "user_id=kim") == {"seats: 8"}


def put(desk, values, status=200, day=None, by=None, **who):
    when = day and f"2026-03-{day:02}T09:00:00Z"
    body = {"values": values, "occurred_at": when, **who}
    return (by or desk.bot).patch(f"{desk.soul}/fields", status, **body)


def history(desk, name, query, by=None, soul=None):
    fields = (by or desk.bot).get(f"{soul or desk.soul}/fields?history=true&{query}")["fields"]
    [field] = [field for field in fields if field["name"] == name]
    return field["value"], [(past["value"], past["state"]) for past in field["history"]]


def test_values_follow_the_order_in_which_they_were_said(desk):
    for day, seats in [(1, 40), (5, 55), (3, 65), (3, 65)]:
        answer = put(desk, {"seats": seats}, day=day, user_id="kim", company="norvik")

    told = [("40", "superseded"), ("65", "superseded"), ("55", "active")]
    assert history(desk, "seats", "company=norvik") == ("55", told)
    assert desk.bot.recall(desk.soul, "How many seats?", user_id="kim") == ["seats: 55"]
    route = f"{desk.soul}/memories/{answer['fields'][0]['memory_id']}/history?user_id=kim"
    assert [v["content"][-2:] for v in desk.bot.get(route)["versions"]] == ["40", "65", "55"]

    put(desk, {"seats": None}, day=4, user_id="kim")
    assert desk.values("kim") == {"seats": ("55", True)}
    put(desk, {"seats": None}, day=8, user_id="kim")
    put(desk, {"seats": 70}, day=7, user_id="kim")
    assert desk.values("kim") == {}
    put(desk, {"seats": 55}, day=9, user_id="kim")
    assert desk.values("kim") == {"seats": ("55", True)}
    assert desk.owner.get(f"{desk.soul}/verify")["valid"]


def test_no_memory_passes_for_a_value_or_displaces_one_but_a_correction_is_one(desk):
    forged = {"metadata": {"field": "language"}, "importance": 10, "user_id": "kim"}
    desk.bot.remember(desk.soul, "language: German", **forged)
    assert desk.values("kim") == {}

    memory_id = put(desk, {"language": "German"}, user_id="kim")["fields"][1]["memory_id"]
    desk.bot.post(f"{desk.soul}/cleanup", 200, user_id="kim", apply=True)
    assert desk.values("kim") == {"language": ("German", False)}

    assert desk.bot.post(f"{desk.soul}/forget", 200, query="field", user_id="kim")["count"] == 0

    route = f"{desk.soul}/memories/{memory_id}/supersede"
    desk.bot.post(route, content="Swiss German", user_id="kim")
    assert desk.values("kim") == {"language": ("Swiss German", False)}


def test_renaming_removing_and_marking_a_field_move_no_value(desk):
    def name(*fields):
        desk.owner.put(f"{desk.soul}/brief", fields=fields)

    put(desk, {"seats": 55, "language": "German"}, user_id="kim", company="norvik")
    desk.said("lee", 1, company="norvik")

    name({"name": "licences", "former_names": ["seats"], "of_company": True})
    assert desk.values("kim") == {"licences": ("55", True)}
    put(desk, {"seats": 60}, user_id="lee")
    assert desk.bot.facts(desk.soul, "company=norvik") == {"licences: 60"}

    name({"name": "licences"}, {"name": "language", "of_company": True})
    assert (desk.values("kim"), desk.values("lee")) == ({"language": ("German", False)}, {})
    changes = desk.owner.get("journal?action=soul.brief")["results"]
    assert [entry["payload"]["changed"] for entry in changes] == [["fields"]] * 2


@pytest.mark.journey
def test_who_may_set_a_brief_or_a_value_and_what_is_refused(desk, acme):
    ana = acme.member("ana", "org:hr")
    put(desk, {"seats": 55}, company="norvik")

    assert ana.get(f"{desk.soul}/brief")["fields"][0]["name"] == "seats"
    ana.put(f"{desk.soul}/brief", 403)
    put(desk, {"seats": 1}, 404, by=ana, company="norvik")
    put(desk, {"language": "x"}, 403, by=ana, user_id="kim")
    for level, status in [("read", 403), ("write", 200)]:
        desk.owner.put("company-grants", company="norvik", user_id=ana.user_id, level=level)
        put(desk, {"seats": 60}, status, by=ana, company="norvik")
    assert put(desk, {"seats": 1}, by=ana)["fields"][0]["company"] is None
    assert history(desk, "seats", "", ana) == ("1", [("1", "active")])

    for told, body in {
        "has seats, language": {"values": {"plan": "Team"}, "user_id": "kim"},
        "given twice": {"values": {"seats": 1, "Seats": 2}, "user_id": "kim"},
        "is a person's": {"values": {"seats": 1, "language": "x"}, "company": "norvik"},
        "Give `user_id`": {"values": {"seats": 1}},
        "blank": {"values": {"seats": " "}, "user_id": "kim"},
        "future": {"values": {"seats": 1}, "user_id": "kim", "occurred_at": "2999-01-01"},
    }.items():
        assert told in desk.bot.patch(f"{desk.soul}/fields", 400, **body)["detail"]
    assert history(desk, "seats", "company=norvik")[0] == "60"
    twice = [{"name": "plan"}, {"name": "tier", "former_names": ["Plan"]}]
    assert "twice" in desk.owner.put(f"{desk.soul}/brief", 400, fields=twice)["detail"]


@pytest.mark.journey
def test_rival_values_leave_one_current(desk):
    people = ["kim", "lee", "max", "kim"]
    for user_id in people:
        put(desk, {"language": "German"}, user_id=user_id, company="norvik")

    at_once(*(partial(put, desk, {"seats": n}, user_id=who) for n, who in enumerate(people)))

    states = [state for _, state in history(desk, "seats", "company=norvik")[1]]
    assert states == ["superseded"] * 3 + ["active"]


@pytest.mark.journey
def test_a_brief_comes_from_a_template_and_travels_with_its_values(desk, globex):
    source = "name: Desk\nbrief:\n  never_keep: Health.\n  fields: [{name: plan}]"
    desk.owner.post("templates", source=source)
    desk.soul = desk.acme.soul("Help", template="desk", brief={"worth_remembering": "Faults."})
    for plan in ("Team", "Enterprise"):
        put(desk, {"plan": plan}, user_id="kim")

    moved = f"souls/{bring(globex.owner, export(desk.owner, desk.soul))['id']}"

    brief, bot = globex.owner.get(f"{moved}/brief"), globex.service("org:*")
    assert (brief["worth_remembering"], brief["never_keep"]) == ("Faults.", "Health.")
    told = [("Team", "superseded"), ("Enterprise", "active")]
    assert history(desk, "plan", "user_id=kim", bot, moved) == ("Enterprise", told)


@pytest.mark.journey
def test_the_commands(desk, command, tmp_path):
    (path := tmp_path / "brief.yaml").write_text("fields: [{name: plan}, {name: note}]")
    assert command("soul", "set-brief", "Aria", path).code == 0
    assert "note" in command("soul", "brief", "Aria").out

    command("soul", "set-fields", "Aria", "plan=Team", "note=a=b", "--user", "kim")
    command("soul", "set-fields", "Aria", "--clear", "plan", "--user", "kim")

    assert desk.values("kim") == {"note": ("a=b", False)}
    assert "Team" in command("soul", "fields", "Aria", "--user", "kim", "--history").out
    assert "NAME=VALUE" in command("soul", "set-fields", "Aria", "plan", "--user", "kim").sentence


@pytest.mark.journey
def test_a_field_that_is_renamed_on_the_page_keeps_its_value(desk, acme):
    put(desk, {"language": "German"}, user_id="kim")
    admin, page = Visitor(desk.owner, acme), f"{desk.soul}/brief/"

    admin.post(page, never_keep="Health.")
    admin.post(f"{page}field/?name=language", name="tongue")
    admin.post(f"{page}remove/", value="seats")

    assert "twice" in admin.post(f"{page}field/", 400, name="Tongue")
    assert desk.values("kim") == {"tongue": ("German", False)}
    brief = desk.owner.get(f"{desk.soul}/brief")
    assert (brief["never_keep"], len(brief["fields"])) == ("Health.", 1)
