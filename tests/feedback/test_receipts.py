"""Receipts: kept for each context, and usable only for the same soul and person."""

from uuid import UUID, uuid4

import pytest

from memory.context.selectors.calls import access_receipt, memories_used
from orgs.services.keys import authenticate
from soulkeep.lib.errors import NotFound
from tests.cast import all_rows, run_due_jobs
from tests.learning.test_context import context


def use(caller, soul, receipt_id, user_id=None):
    reference = soul.removeprefix("souls/")
    return access_receipt(authenticate(caller.key), reference, UUID(receipt_id), user_id)


def test_a_receipt_is_kept_for_its_soul_and_person(acme, soul, superuser):
    agent, other_agent, other_soul = acme.service("org:*"), acme.service("org:*"), acme.soul("Bo")
    tea = agent.remember(soul, "Prefers tea", user_id="kim")
    agent.remember(soul, "Prefers coffee", user_id="lee")
    kims = context(agent, soul, "Tea, quokka?", user_id="kim", conversation="c1")["receipt"]
    nobodys = context(agent, soul, "Tea?")["receipt"]["id"]

    call = use(other_agent, soul, kims["id"], "kim")
    assert (call.conversation, memories_used(call)) == ("c1", [UUID(tea["id"])])
    assert use(agent, soul, nobodys).person is None
    assert agent.get(f"calls/{kims['id']}")["receipt"] == kims
    assert not [row for row in all_rows(superuser) if "quokka" in row]
    for refused in [
        (agent, soul, str(uuid4()), "kim"),
        (agent, other_soul, kims["id"], "kim"),
        (agent, soul, kims["id"], "lee"),
        (agent, soul, kims["id"], "someone-new"),
        (agent, soul, kims["id"]),
        (acme.owner, soul, kims["id"]),
        (agent, soul, nobodys, "kim"),
        (other_agent, soul, nobodys),
    ]:
        with pytest.raises(NotFound, match="No such receipt"):
            use(*refused)


def test_a_first_receipt_is_theirs_once_they_are_known_and_goes_with_them(acme, soul):
    agent = acme.service("org:*")
    first = context(agent, soul, "Hello", user_id="kim")["receipt"]["id"]
    assert use(agent, soul, first, "kim").person is None
    for user_id in ("lee", None):
        with pytest.raises(NotFound):
            use(agent, soul, first, user_id)

    agent.observe(soul, "I use Vim.", user_id="kim")
    assert str(use(agent, soul, first, "kim").id) == first
    acme.owner.delete("people/kim", 202)
    run_due_jobs()
    assert agent.get("calls")["results"] == []
