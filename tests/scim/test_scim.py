"""The bodies are shaped as in Microsoft's and Okta's own notes on their SCIM clients."""

import pytest

from tests.cast import PASSWORD, Caller, at_once, read, run_due_jobs
from tests.console.test_signin import NEW_PASSWORD, reset_password
from tests.console.visitor import Visitor
from tests.marks import rows_holding
from tests.scim.providers import CORE, ENTERPRISE, PATCH, Provider, path_of

pytestmark = pytest.mark.journey

ANA = "ana@acme.example"


@pytest.fixture
def provider(acme):
    return Provider.of(acme)


def rights(acme, user_id=ANA):
    person = acme.owner.get(f"people/{user_id}")
    return person["role"], {grant["scope"]: grant["level"] for grant in person["scopes"]}


def test_as_entra_id_sends_it(acme, provider):
    assert (
        provider.find("Users", filter='userName eq "nobody"', aadOptscim062020="")["Resources"]
        == []
    )
    user = provider.add_user(
        "Test_User_ab64",
        schemas=[f"{CORE}:User", ENTERPRISE],
        **{"externalId": "0a21", "active": True, "meta": {"resourceType": "User"}, "roles": []},
        name={"formatted": "Ana Silva", "familyName": "Silva", "givenName": "Ana"},
        emails=[{"primary": True, "type": "work", "value": "Ana@acme.example"}],
        **{ENTERPRISE: {"manager": "26118915"}},
    )
    assert acme.owner.get(f"people/{ANA}")["name"] == "Ana Silva"
    for condition in ('externalId eq "0a21"', f'emails[type eq "work"].value eq "{ANA}"'):
        assert provider.names(condition) == ["Test_User_ab64"]

    user = provider.change(
        user,
        {"op": "Add", "path": "nickName", "value": "Babs"},
        {"op": "Replace", "path": 'phoneNumbers[type eq "mobile"].value', "value": "555"},
        {"op": "Add", "path": f"{ENTERPRISE}:manager", "value": "77"},
        {"op": "Add", "path": 'roles[primary eq "True"].value', "value": "Sales"},
        {"op": "replace", "value": {"name.givenName": "Anna", f"{ENTERPRISE}:department": "Sales"}},
    )
    assert user["phoneNumbers"] == [{"type": "mobile", "value": "555"}]
    assert (user["name"]["givenName"], user["name"]["familyName"]) == ("Anna", "Silva")
    assert user[ENTERPRISE] == {"manager": {"value": "77"}, "department": "Sales"}

    other, theirs = (
        provider.add_user("bo@acme.example"),
        "http://schemas.microsoft.com/2006/11/Group",
    )
    group = provider.post("/scim/v2/Groups", schemas=[f"{CORE}:Group", theirs], displayName="Sales")
    members = [{"$ref": None, "value": each["id"]} for each in (user, other)]
    provider.change(group, {"op": "Add", "path": "members", "value": members})
    found = provider.find("Groups", filter='displayName eq "sales"', excludedAttributes="members")
    assert "members" not in found["Resources"][0]
    is_in = f'id eq "{group["id"]}" and members eq "{user["id"]}"'
    assert provider.find("Groups", filter=is_in, excludedAttributes="members")["totalResults"] == 1
    group = provider.change(group, {"op": "Remove", "path": "members", "value": members[:1]})
    assert [member["value"] for member in group["members"]] == [other["id"]]

    for word, kind in [("False", "offboarded"), ("True", "member")]:
        user = provider.change(user, {"op": "Replace", "path": "active", "value": word})
        assert (str(user["active"]), acme.owner.get(f"people/{ANA}")["kind"]) == (word, kind)
    provider.delete(path_of(user))
    provider.get(path_of(user), 404)
    assert acme.owner.get(f"people/{ANA}")["kind"] == "offboarded"


def test_as_okta_sends_it(acme, provider, superuser):
    name = "test.user@okta.local"
    profile = {"emails": [{"primary": True, "value": name, "type": "work"}], "locale": "en-US"}
    user = provider.add_user(name, **profile, groups=[], password="1mz050nq", active=True)
    assert provider.add_user(name.upper(), 409)["scimType"] == "uniqueness"
    provider.change(user, {"op": "replace", "value": {"password": "2mz050nq"}})
    assert rows_holding(superuser, ["mz050nq"]) == set()

    user = provider.put(path_of(user), **user | {"name": {"givenName": "Tess", "middleName": ""}})
    assert acme.owner.get(f"people/{name}")["name"] == "Tess"

    other = provider.add_user("bo@acme.example")
    group = provider.add_group("Test", other)
    group = provider.change(
        group,
        {"op": "replace", "value": {"id": group["id"], "displayName": "Renamed"}},
        {"op": "remove", "path": f'members[value eq "{other["id"]}"]'},
        {"op": "remove", "path": f'members[value eq "{other["id"]}"]'},
        *[{"op": "add", "path": "members", "value": [{"value": user["id"], "display": name}]}] * 2,
    )
    assert (group["displayName"], [m["display"] for m in group["members"]]) == ("Renamed", [name])
    assert provider.get(path_of(user))["groups"][0]["display"] == "Renamed"
    everyone = [{"value": other["id"], "display": "bo"}]
    group = provider.change(group, {"op": "replace", "path": "members", "value": everyone})
    assert [member["value"] for member in group["members"]] == [other["id"]]
    assert "members" not in provider.put(path_of(group), **group | {"members": []})

    assert provider.put(path_of(user), **user | {"active": False})["active"] is False
    assert provider.set_active(user, True)["active"] is True


def test_a_cleared_address_or_a_bare_manager_does_not_stop_a_deactivation(acme, provider):
    user = provider.add_user(ANA, profileUrl="")

    user = provider.change(
        user,
        {"op": "replace", "path": "profileUrl", "value": ""},
        {"op": "replace", "value": {ENTERPRISE: {"manager": "77"}, "active": False}},
    )

    assert user[ENTERPRISE] == {"manager": {"value": "77"}}
    assert acme.owner.get(f"people/{ANA}")["kind"] == "offboarded"


def test_filters_and_pages(acme, provider):
    for name in "abc":
        provider.add_user(f"{name}@acme.example", title=f"Title {name}", active=name != "b")

    pages = [provider.find("Users", startIndex=start, count=3) for start in (1, 4, 10**30)]

    assert [(page["totalResults"], page["itemsPerPage"]) for page in pages] == [
        (4, 3),
        (4, 1),
        (4, 0),
    ]
    assert len({user["id"] for page in pages for user in page["Resources"]}) == 4
    assert provider.names('title sw "title" and not (active eq false)') == [
        "a@acme.example",
        "c@acme.example",
    ]
    assert len(provider.names('userName eq "A@acme.example" or title ew "c"')) == 2
    assert provider.find("Users", filter="title pr", startIndex=3)["itemsPerPage"] == 1
    assert provider.find("Users", 400, filter="title is")["scimType"] == "invalidFilter"


def test_deactivating_offboards_at_once_and_reactivating_brings_memory_back(acme, provider, soul):
    ana = acme.member("ana", "org:hr:*")
    ana.remember(soul, "Prefers tea")
    visitor = Visitor(ana)
    [user] = provider.find("Users", filter=f'userName eq "{ANA}"')["Resources"]
    acme.owner.put(f"groups/{provider.add_group('Sales', user)['id']}", scopes=["org:sales:*"])

    provider.set_active(user, False)
    ana.get("souls", 401)
    assert not visitor.is_in
    provider.change(user, {"op": "remove", "path": "active"})
    assert acme.owner.get(f"people/{ANA}")["kind"] == "offboarded"

    provider.set_active(user, True)
    ana.get("souls", 401)
    visitor.sign_in(ANA, PASSWORD)
    assert "Prefers tea" in visitor.get("my-memory/")
    assert rights(acme) == ("member", {"org:sales:*": "write"})
    assert acme.owner.get("journal/verify")["valid"]


def test_a_provisioned_member_proves_their_address_and_signs_in(acme, provider, mailbox):
    provider.add_user(ANA, password=PASSWORD)
    visitor = Visitor()
    visitor.sign_in(ANA, PASSWORD)
    assert not visitor.is_in

    reset_password(mailbox, ANA)

    visitor.sign_in(ANA, NEW_PASSWORD["password1"])
    assert visitor.is_in


def test_groups_give_roles_and_scopes_and_leave_what_was_given_by_hand(acme, provider, command):
    acme.member("ana", read("org:hr:pay"))
    user = provider.add_user(ANA)
    sales, leads = provider.add_group("Sales", user), provider.add_group("Leads", user)
    own = {"org:hr:pay": "read"}

    assert command("user", "map-group", "sales", "--scopes", "org:sales:*=read").code == 0
    form = Visitor(acme.owner, acme).open(f"directory/{leads['id']}/", "Save")
    assert "Leads" in form.send(role="reviewer", manage="org:sales:*")
    assert rights(acme) == ("reviewer", own | {"org:sales:*": "manage"})

    provider.delete(path_of(leads))
    assert rights(acme) == ("member", own | {"org:sales:*": "read"})
    [scope] = [s for s in acme.owner.get("scopes")["results"] if s["name"] == "org:sales"]
    acme.owner.post(f"scopes/{scope['id']}/move", 200, to="org:hr", apply=True)
    assert acme.owner.get(f"groups/{sales['id']}")["scopes"] == [read("org:hr:*")]
    provider.change(sales, {"op": "remove", "path": "members"})
    assert rights(acme) == ("member", own)
    acme.owner.put(f"groups/{sales['id']}", 400, role="owner")
    assert acme.owner.get("journal/verify")["valid"]


def test_changes_to_a_group_at_once_all_count(provider):
    users, group = [provider.add_user(f"{n}@acme.example") for n in "abc"], provider.add_group("G")

    def adding(user):
        operation = {"op": "add", "path": "members", "value": [{"value": user["id"]}]}
        return lambda: provider.change(group, operation)

    at_once(*map(adding, users))

    assert len(provider.get(path_of(group))["members"]) == 3


def test_the_last_owner_stays_and_an_admins_key_reaches_no_owner(acme, provider):
    owner = provider.add_user(acme.owner.user_id)
    group = provider.add_group("Auditors", owner)
    acme.owner.put(f"groups/{group['id']}", role="auditor")

    assert "needs an owner" in provider.set_active(owner, False, 409)["detail"]
    provider.delete(path_of(owner), 409)
    provider.change(owner, {"op": "replace", "path": "userName", "value": ANA}, status=409)
    assert acme.owner.get("me")["role"] == "owner"

    acme.member("cy", role="owner")
    Provider.of(acme, acme.member("bo", role="admin")).set_active(owner, False, 403)
    provider.set_active(owner, False)
    acme.owner.get("me", 401)


def test_a_new_address_keeps_the_person_and_erasure_takes_both(acme, provider, soul, superuser):
    agent, user = acme.service("org:*", members=True), provider.add_user(ANA, title="Quokka")
    agent.remember(soul, "Prefers tea", user_id=ANA)
    agent.remember(soul, "Prefers coffee", user_id="taken@acme.example")

    acme.owner.post("aliases", user_id=acme.owner.user_id, alias="boss@acme.example")
    provider.add_user("boss@acme.example", 409)
    rename = {"op": "Replace", "path": "userName"}
    provider.change(user, rename | {"value": "taken@acme.example"}, status=409)
    provider.change(user, rename | {"value": "silva@acme.example"})

    visitor = Visitor(Caller("", "silva@acme.example"))
    assert "Prefers tea" in visitor.get("my-memory/")
    assert agent.recall(soul, "tea", user_id=ANA) == ["Prefers tea"]
    acme.owner.delete(f"people/{ANA}", 202)
    run_due_jobs()
    assert rows_holding(superuser, [ANA, "silva@", "Quokka"]) == set()


def test_only_an_admin_issues_its_key_and_no_other_key_will_do(acme, provider):
    acme.member("bo").post("keys", 403, name="Mine", kind="scim")
    acme.owner.post("keys", 400, name="Wide", kind="scim", scopes=["org:*"])
    acme.owner.get("/scim/v2/Users", 403)
    [key] = [key for key in acme.owner.get("keys")["results"] if key["kind"] == "scim"]

    twin = Provider(acme.owner.post(f"keys/{key['id']}/rotate", overlap_seconds=0)["key"])

    provider.find("Users", 401)
    twin.find("Users")
    twin.get("souls", 403)


def test_odd_input_gets_a_scim_error(provider):
    user = provider.add_user(ANA)
    group = provider.add_group("G")
    odd = [None, 5, "", "\0", "x" * 5000, [], [None], {}, {"value": {}}, [{"value": "x"}]]
    bodies = [b"", b"\xff", b"[]", b"[" * 5000]
    for value in odd:
        named = dict.fromkeys(["userName", "displayName", "filter"], value)
        bodies += [named | {"schemas": [f"{CORE}:{kind}"]} for kind in ("User", "Group")]
        for path in (None, value, "active", "members", "userName", "manager"):
            operation = {"op": "replace", "path": path, "value": value}
            bodies.append({"schemas": [PATCH], "Operations": [operation]})
    targets = [("POST", "/scim/v2/Users"), ("POST", "/scim/v2/.search"), ("PUT", path_of(group))]

    for method, path in [*targets, ("PATCH", path_of(user)), ("PATCH", path_of(group))]:
        for body in bodies:
            response = provider.send(method, path, body)
            assert response.status_code in {200, 400}, (method, path, body)
            assert response["Content-Type"] == "application/scim+json"
    provider.find("Users", 400, filter="(" * 3000 + "title pr" + ")" * 2999)
    assert provider.names('userName eq "\\u0000"') == []


def test_a_new_hire_with_a_deleted_users_address_gets_none_of_their_memory(acme, soul, provider):
    agent = acme.service("org:*", members=True)
    first = provider.add_user(ANA)
    agent.remember(soul, "Is seeing a cardiologist.", user_id=ANA)
    provider.delete(path_of(first))

    provider.add_user(ANA)

    assert agent.recall(soul, "cardiologist", user_id=ANA) == []
    assert acme.owner.get("journal/verify")["valid"]
    people = [person["user_id"] for person in acme.owner.get("people")["results"]]
    [left] = [name for name in people if name.startswith("left:")]
    acme.owner.post("merges", 200, user_id=left, into=ANA, apply=True)
    assert agent.recall(soul, "cardiologist", user_id=ANA) == ["Is seeing a cardiologist."]
