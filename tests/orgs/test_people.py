from datetime import timedelta

import pytest
from django.utils import timezone

from governance.selectors.verification import verify_org
from orgs.models import Account
from tests.cast import ANONYMOUS, PASSWORD, Caller, all_rows, at_once, read


def accept(token, status=201, password=PASSWORD):
    return ANONYMOUS.post("invites/accept", status, token=token, name="Ana", password=password)


def test_an_invite_gives_its_role_and_grants_once(acme):
    scopes = ["org:sales:*", read("org:hr")]
    invite = acme.owner.post("invites", email="Ana@Acme.example", role="reviewer", scopes=scopes)

    joined = accept(invite["token"])

    ana = Caller(joined["api_key"]).get("people/ana@acme.example")
    assert (ana["user_id"], ana["role"]) == ("ana@acme.example", "reviewer")
    assert ana["scopes"] == [read("org:hr"), {"scope": "org:sales:*", "level": "write"}]
    accept(invite["token"], 404)
    acme.owner.post("invites", 409, email="ana@acme.example")


def test_an_invite_ends_when_replaced_revoked_or_old(acme, time_machine):
    replaced = acme.owner.post("invites", email="ana@acme.example")
    old = acme.owner.post("invites", email="ana@acme.example")
    revoked = acme.owner.post("invites", email="bo@acme.example")
    acme.owner.delete(f"invites/{revoked['id']}")

    accept(replaced["token"], 404)
    accept(revoked["token"], 404)
    assert "too short" in accept(old["token"], 400, password="short")["detail"]
    time_machine.move_to(timezone.now() + timedelta(days=8))
    accept(old["token"], 404)


def test_an_invite_cannot_take_over_an_account(acme, globex):
    ana = acme.member("ana")

    for email, password, status in [
        (ana.user_id, "a guess at the password", 403),
        (acme.owner.user_id, PASSWORD, 403),
        (ana.user_id, PASSWORD, 409),  # Her address was never proved, so she stays in Acme.
    ]:
        accept(globex.owner.post("invites", email=email)["token"], status, password)


def test_an_external_person_who_joins_keeps_their_memory(acme, soul):
    acme.service().remember(soul, "Likes tea", user_id="Ana@acme.example")

    assert acme.member("ana").contents(soul) == {"Likes tea"}


def test_an_alias_finds_the_same_person(acme, soul):
    agent = acme.service()
    agent.remember(soul, "Likes tea", user_id="users/17")
    agent.remember(soul, "Likes rain", user_id="other")

    person = acme.owner.post("aliases", user_id="users/17", alias="slack:U04AB")

    assert (person["kind"], person["aliases"]) == ("external", ["slack:U04AB"])
    assert agent.remember(soul, "Likes tea", 200, user_id="slack:U04AB")["user_id"] == "users/17"
    acme.owner.post("aliases", 409, user_id="users/17", alias="other")
    acme.owner.delete("aliases/users/17", 400)
    acme.owner.delete("aliases/slack:U04AB")
    assert agent.contents(soul, "user_id=slack:U04AB") == set()


def test_role_and_grant_changes_hold_from_the_next_request(acme, soul):
    acme.owner.remember(soul, "Pay bands", scope="org:hr")
    ana = acme.member("ana", "org:hr")
    assert ana.contents(soul) == {"Pay bands"}

    acme.owner.patch(f"members/{ana.user_id}", scopes=[])
    assert ana.contents(soul) == set()

    ana.patch(f"members/{ana.user_id}", 403, role="admin")
    acme.owner.patch(f"members/{ana.user_id}", role="admin")
    assert ana.contents(soul) == {"Pay bands"}


def test_only_owners_manage_owners(acme):
    admin = acme.member("ana", role="admin")

    admin.patch(f"members/{admin.user_id}", 403, role="owner")
    admin.delete(f"members/{acme.owner.user_id}", 403)
    admin.post("invites", 403, email="bo@acme.example", role="owner")


def test_an_org_always_keeps_an_owner(acme):
    acme.owner.patch(f"members/{acme.owner.user_id}", 409, role="admin")
    owners = [acme.owner, acme.member("ana", role="owner")]

    answers = at_once(*(lambda o=o: o.send("DELETE", f"members/{o.user_id}") for o in owners))

    assert sorted(answer.status_code for answer in answers) == [204, 409]


def test_a_member_who_returns_gets_no_old_key_or_grant_back(acme):
    before = acme.member("ana", "org:hr")
    acme.owner.delete(f"members/{before.user_id}")

    after = acme.member("ana")

    before.get("me", 401)
    assert after.get(f"people/{after.user_id}")["scopes"] == []


def test_records_name_nobody_and_quote_nothing(acme, soul, superuser):
    quokka = acme.member("quokka", "org:sales", role="admin")
    quokka.post("aliases", user_id=quokka.user_id, alias="slack:quokka")
    quokka.post("keys", name="quokka's laptop", kind="member")
    quokka.remember(soul, "quokka", domain="quokka", layer="quokka", speaker="quokka")
    quokka.patch(f"{soul}/core", persona="quokka", human="quokka")
    acme.owner.delete(f"members/{quokka.user_id}")

    records = [row for row in all_rows(superuser) if row.split()[0].endswith("entry")]
    assert len(records) > 15
    assert [row for row in records if "quokka" in row or "acme.example" in row] == []
    assert verify_org(acme.operator).valid


@pytest.mark.parametrize(("method", "body"), [("DELETE", None), ("PATCH", {"role": "member"})])
def test_an_invite_does_not_outlast_its_makers_role(acme, method, body):
    admin = acme.member("ana", role="admin")
    back_door = admin.post("invites", email="ana@home.example", role="admin")

    acme.owner.send(method, f"members/{admin.user_id}", body)

    accept(back_door["token"], 404)


def test_an_invite_is_no_way_to_try_many_passwords(acme, globex, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    token = globex.owner.post("invites", email=acme.member("ana").user_id)["token"]

    for attempt in range(5):
        accept(token, 403, password=f"guess {attempt}")

    accept(token, 429, password="one more guess")


def test_the_operator_can_free_an_address_that_another_org_took(acme, globex, command):
    squatter = globex.member("cfo")

    assert command("user", "add", squatter.user_id, "--org", "acme").code == 0

    assert not Account.objects.get(email=squatter.user_id).has_usable_password()
    squatter.get("me", 401)
