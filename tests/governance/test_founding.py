import io

import pytest

from tests.cast import Caller, all_rows

INIT = ["org", "init", "--org-name", "Acme Ltd", "--non-interactive", "--json"]
FOUNDER = ["--founder-name", "Pat", "--founder-email", "Pat@Acme.example"]


def test_init_founds_an_org_on_signed_events(command):
    options = ["--purpose", "Anvils", "--values", "audit, speed", "--scopes", "org:ops,org:hr"]

    founded = command(*INIT, *FOUNDER, *options).json

    founder = Caller(founded["api_key"])
    assert (founder.get("me")["role"], founder.get("me")["user_id"]) == (
        "owner",
        "pat@acme.example",
    )
    events = founder.get("journal")["results"]
    seq_of = {event["id"]: event["seq"] for event in events}
    assert [(event["action"], seq_of.get(event["causation_id"])) for event in events] == [
        ("org.created", None),
        ("scope.created", 0),
        ("org.values_set", 0),
        ("user.joined", 0),
        ("user.admin_granted", 3),
        ("credential.acquired", 3),
        ("scope.created", 1),
        ("scope.created", 1),
    ]
    assert command("org", "verify", "--org", founded["org"], "--json").json["valid"]
    root = founder.get(f"souls/{founded['root_did']}")
    assert (root["name"], root["role"], root["archetype"]) == ("Root", "root", "governance")
    assert list(root["dna"]["personality"].values()) == [0.2, 0.95, 0.1, 0.5, 0.1]
    assert root["core_values"][4:] == ["audit", "speed"]
    assert "Anvils" in root["core_memory"]["persona"]


@pytest.mark.parametrize(
    ("fleet", "names"),
    [
        ("sales", ["Arrow", "Flash", "Analyst"]),
        ("support", ["Harbor", "Flash", "Analyst"]),
        ("solo", ["Sage"]),
        ("skip", []),
    ],
)
def test_a_fleet_is_real_souls(command, fleet, names):
    founder = Caller(command(*INIT, *FOUNDER, "--fleet", fleet).json["api_key"])

    assert [soul["name"] for soul in founder.get("souls")["results"]] == ["Root", *names]
    assert all(founder.contents(f"souls/{name}") for name in names)
    assert command("org", "status", "--json").json["agent_count"] == len(names)


def test_init_asks_for_what_is_not_given(command, monkeypatch):
    answers = ["", "Acme", "Anvils", "", "Pat", "pat", "pat@acme.example", "org:ops", "x", "solo"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers) + "\n"))

    assert "skk_" in command("org", "init").out

    status = command("org", "status", "--json").json
    assert status.items() >= {"org_name": "Acme", "purpose": "Anvils", "values": []}.items()
    assert (status["scopes"], status["user_count"]) == (["org:*", "org:ops"], 1)
    assert {"root_did", "created_at", "event_count", "last_event_ts", "data_dir"} <= status.keys()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--fleet", "navy"], "sales, solo, support"),
        (["--scopes", "Sales"], "scopes[0]"),
        (["--founder-email", "pat"], "email address"),
        (["--founder-name", "Pat"], "email address"),
        (["--time-zone", "Mars"], "time_zone"),
        (["--users-dir", "x"], "soulkeep user list"),
        (["--data-dir", "x"], "SOULKEEP_HOME"),
        (["--force"], "--org-name"),
        (["--org-name", "GLOBEX"], "already an org"),
    ],
)
def test_a_refused_init_leaves_nothing(command, globex, superuser, options, cause):
    before = all_rows(superuser)

    assert cause in command(*INIT, *options).sentence

    assert all_rows(superuser) == before


def test_one_account_can_own_two_orgs(command):
    first = command(*INIT, *FOUNDER).json
    second = command(*INIT, *FOUNDER, "--org-name", "Globex").json

    assert [Caller(org["api_key"]).get("me")["org"] for org in (first, second)] == [
        "acme-ltd",
        "globex",
    ]
    assert [org["org_name"] for org in command("org", "list", "--json").json] == [
        "Acme Ltd",
        "Globex",
    ]
