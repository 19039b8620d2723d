"""What each kind of credential opens."""

import pytest

from tests.cast import read


@pytest.fixture
def ana(acme, soul):
    """A member of Sales and HR, in a soul that holds one memory of each kind."""
    ana = acme.member("ana", "org:sales", "org:hr")
    ana.remember(soul, "ana's")
    acme.owner.remember(soul, "owner's")
    acme.service().remember(soul, "customer's", user_id="customer")
    for name in ("sales", "hr", "sales:leads"):
        acme.owner.remember(soul, name, scope=f"org:{name}")
    return ana


def test_a_member_has_their_own_memory_and_their_grants(soul, ana):
    assert ana.contents(soul) == {"ana's", "sales", "hr"}
    assert ana.contents(soul, "user_id=ANA@acme.example") == {"ana's", "sales", "hr"}


@pytest.mark.parametrize("other", ["owner@acme.example", "customer", "nobody-at-all"])
def test_a_member_cannot_name_anyone_else(acme, soul, ana, other):
    ana.get(f"{soul}/memories?user_id={other}", 403)
    ana.remember(soul, "planted", 403, user_id=other)
    ana.remember(soul, "planted", 403, user_id=other, scope="org:sales")

    acme.owner.get("people/nobody-at-all", 404)


def test_an_admin_has_all_that_is_shared_but_nobody_elses_own(acme, soul, ana):
    assert acme.owner.contents(soul) == {"owner's", "sales", "hr", "sales:leads"}
    acme.owner.get(f"{soul}/memories?user_id={ana.user_id}", 403)
    acme.owner.remember(soul, "planted", 403, user_id="customer")


def test_a_service_key_naming_nobody_has_only_its_grants(acme, soul, ana):
    agent = acme.service("org:sales:*", members=True)

    assert agent.contents(soul) == {"sales", "sales:leads"}
    assert "`user_id` or `scope`" in agent.remember(soul, "whose?", 400)["detail"]


def test_a_service_key_serving_a_member_has_what_both_may_read(acme, soul, ana):
    agent = acme.service("org:sales:*", members=True)

    assert agent.contents(soul, f"user_id={ana.user_id}") == {"ana's", "sales"}


def test_a_service_key_serves_members_only_if_made_to(acme, soul, ana):
    agent = acme.service("org:sales:*")
    acme.owner.post("aliases", user_id=ana.user_id, alias="slack:U04AB")

    for name in (ana.user_id, "Ana@Acme.example", "slack:U04AB"):
        agent.get(f"{soul}/memories?user_id={name}", 403)
        agent.remember(soul, "planted", 403, user_id=name)


def test_a_service_key_serving_an_outsider_has_only_its_outsider_scopes(acme, soul, ana):
    closed = acme.service("org:*")
    open_ = acme.service("org:*", outsider_scopes=[read("org:sales:leads")])

    assert closed.contents(soul, "user_id=customer") == {"customer's"}
    assert closed.contents(soul, "user_id=stranger") == set()
    assert open_.contents(soul, "user_id=customer") == {"customer's", "sales:leads"}


def test_an_offboarded_members_memory_is_closed(acme, soul, ana):
    agent = acme.service("org:*", members=True)

    acme.owner.delete(f"members/{ana.user_id}")

    ana.get("me", 401)
    assert agent.contents(soul, f"user_id={ana.user_id}") == set()
    assert "offboarded" in agent.remember(soul, "a", 400, user_id=ana.user_id)["detail"]


def test_an_auditor_sees_records_and_never_content(acme, soul, ana):
    auditor = acme.member("cy", "org:*", role="auditor")

    assert auditor.get("journal")["results"]
    assert auditor.get(f"{soul}/verify")["valid"]
    assert auditor.get(soul)["core_memory"] is None
    auditor.get(f"{soul}/memories", 403)
    auditor.remember(soul, "a", 403)
    for records in ("journal", "org", f"{soul}/verify", f"{soul}/chain"):
        ana.get(records, 403)


def test_a_soul_exists_only_for_those_who_may_read_its_scope(acme, soul):
    sales = acme.soul("Arrow", scope="org:sales:*")
    seller, newcomer = acme.member("ana", read("org:sales:leads")), acme.member("bo")
    agent = acme.service("org:sales:*", members=True)

    seller.remember(sales, "mine")
    newcomer.remember(soul, "mine")
    newcomer.remember(sales, "mine", 404)
    agent.remember(sales, "theirs", user_id="customer")
    agent.remember(sales, "theirs", 404, user_id=newcomer.user_id)
    agent.get(f"{sales}/memories?user_id={newcomer.user_id}", 404)


def test_fields_in_a_body_cannot_move_a_memory(acme, globex, soul, ana):
    bo = acme.member("bo")
    foreign = {"user_id": bo.user_id, "org_id": str(globex.org.id), "scope": "org:*"}

    ana.remember(soul, "mine", 400, org_id=foreign["org_id"])
    stored = ana.remember(soul, "mine", metadata=foreign)

    assert (stored["user_id"], stored["scope"]) == (ana.user_id, [])
    assert bo.contents(soul) == set()
