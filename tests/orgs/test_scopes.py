import pytest

from orgs.scopes import Grants, Level
from tests.cast import read

# (the memory's scope, the grant, may read, may write)
RULES = [
    ("org:sales:leads", "org:sales:leads", True, True),
    ("org:sales:leads", "org:sales:*", True, True),
    ("org:sales:leads", "org:*", True, True),
    ("org:sales", "org:sales:*", True, True),
    ("org:sales:*", "org:sales:*", True, True),
    ("org:sales:*", "org:sales", True, False),
    ("org:sales:*", "org:sales:leads", True, False),
    ("org:*", "org:hr:pay", True, False),
    ("org:sales:leads", "org:sales", False, False),
    ("org:sales:leads:*", "org:sales", False, False),
    ("org:sales", "org:sales:leads", False, False),
    ("org:sales", "org:sales:leads:*", False, False),
    ("org:hr:pay", "org:sales:*", False, False),
    ("org:salesforce", "org:sales:*", False, False),
    ("org:*", None, False, False),
]


@pytest.mark.parametrize(("scope", "grant", "reads", "writes"), RULES)
def test_who_reads_and_writes_a_scope(acme, soul, scope, grant, reads, writes):
    acme.owner.post("scopes", name="org:salesforce")
    acme.owner.remember(soul, "The bonus pool", scope=scope)
    ana = acme.member("ana", *filter(None, [grant]))

    assert Grants({grant: Level.WRITE} if grant else {}).reads(scope) == reads
    assert bool(ana.contents(soul)) == bool(ana.recall(soul, "bonus pool")) == reads
    attempt = ana.send("POST", f"{soul}/memories", {"content": "Mine", "scope": scope})
    assert attempt.status_code in ({201} if writes else {403, 404})


def test_a_higher_level_includes_the_lower():
    grants = Grants({"org:sales:*": Level.WRITE, "org:sales:leads": Level.MANAGE})

    assert grants.covers("org:sales", Level.READ)
    assert not grants.covers("org:sales", Level.MANAGE)
    assert grants.covers("org:sales:leads", Level.MANAGE)


def test_writing_needs_every_scope_and_reading_needs_one(acme, soul):
    both = ["org:hr", "org:sales"]
    ana = acme.member("ana", "org:sales", read("org:hr"))
    bo = acme.member("bo", read("org:hr"))

    ana.remember(soul, "For both", 403, scope=both)
    assert acme.owner.remember(soul, "For both", scope=both)["scope"] == both
    assert bo.contents(soul) == {"For both"}


def test_a_hidden_scope_is_refused_like_a_missing_one(acme, soul):
    ana = acme.member("ana", "org:sales:*")

    for scope in ("org:hr", "org:nowhere"):
        assert ana.remember(soul, "a", 404, scope=scope)["errors"] == [
            {"field": "scope", "message": f"No such scope: {scope}."}
        ]
    assert [scope["name"] for scope in ana.get("scopes")["results"]] == [
        "org",
        "org:sales",
        "org:sales:leads",
    ]


def test_creating_a_scope_creates_those_above_it(acme):
    acme.owner.post("scopes", name="org:ops:night:*")

    assert acme.owner.post("scopes", 200, name="org:ops")["name"] == "org:ops"
    acme.member("ana", "org:*").post("scopes", 403, name="org:mine")


@pytest.mark.parametrize("name", ["sales", "org:Sales", "org:", "org:*:leads", "*", "org:a b"])
def test_a_malformed_scope_is_refused(acme, name):
    assert "org:sales:*" in acme.owner.post("scopes", 400, name=name)["detail"]


@pytest.mark.journey
def test_a_soul_is_listed_exactly_when_it_can_be_named(acme):
    """One rule is a filter, and the other is asked of a row in hand."""
    scopes = sorted({scope for scope, *_ in RULES} - {"org:salesforce"})
    for number, scope in enumerate(scopes):
        acme.soul(f"Soul {number}", scope=scope)

    for grant in sorted({grant for _, grant, *_ in RULES if grant}):
        agent = acme.service(grant)
        listed = {soul["name"] for soul in agent.get("souls")["results"]}
        named = [f"Soul {number}" for number in range(len(scopes))]
        found = {name for name in named if agent.send("GET", f"souls/{name}").status_code == 200}
        assert found == listed.intersection(named) != set()
