"""Files that a release wrote must open in every later one. Their keys are throw-away ones."""

from pathlib import Path

from tests.cast import Caller
from tests.portability.files import bring, path_of

RELEASED = Path(__file__).with_name("released")


def assert_is_whole(owner, soul):
    agent = Caller(owner.post("keys", name="Agent", kind="service", scopes=["org:*"])["key"])
    assert agent.facts(soul, "user_id=customer-17") >= {"User works at Altura."}
    assert "Altura" in str(agent.get(f"{soul}/graph?user_id=customer-17"))
    assert agent.contents(soul) == {"Refunds take five days."}
    assert owner.get(f"{soul}/verify")["valid"]


def test_a_soul_of_version_1(acme):
    assert_is_whole(acme.owner, path_of(bring(acme.owner, (RELEASED / "soul-1.soul").read_bytes())))


def test_an_org_of_version_1(command):
    assert command("org", "import", RELEASED / "org-1.tar.gz", "--json").json["souls"] == 1

    assert_is_whole(
        Caller(command("user", "key", "owner@example.com", "--json").json["key"]), "souls/Aria"
    )
