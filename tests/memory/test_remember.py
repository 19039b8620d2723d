from datetime import datetime
from functools import partial
from secrets import token_hex

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.models import Memory
from orgs.tenancy import org_transaction
from tests.cast import Company, all_rows, at_once


def test_a_memory_comes_back_as_it_was_given(acme, soul):
    given = {
        "content": "  Crème brûlée,\n<b>'twice'</b> 100% \\ 🍮 ",
        "layer": "rotation",
        "domain": "Food & drink",
        "importance": 8,
        "confidence": 0.25,
        "emotion": "happy",
        "speaker": "Ana",
        "conversation": "lunch",
        "occurred_at": "2026-03-01T09:30:00Z",
        "metadata": {"source": ["menu", 2, None]},
    }

    stored = acme.owner.remember(soul, **given)

    assert stored.items() >= given.items()
    assert (stored["user_id"], stored["scope"], stored["state"]) == (
        acme.owner.user_id,
        [],
        "active",
    )
    assert acme.owner.get(f"{soul}/memories/{stored['id']}") == stored


def test_a_time_with_no_offset_is_in_the_orgs_zone(database):
    company = Company("Nippon", time_zone="Asia/Tokyo")

    stored = company.owner.remember(company.soul(), "Tea", occurred_at="2026-03-01T09:00")

    assert datetime.fromisoformat(stored["occurred_at"]) == datetime.fromisoformat(
        "2026-03-01T00:00Z"
    )


def test_a_duplicate_fact_gives_back_the_first(acme, soul):
    first = acme.owner.remember(soul, "Likes café")

    assert acme.owner.remember(soul, " Likes cafe\u0301\n", 200) == first
    assert acme.owner.get(f"{soul}/verify")["length"] == 2


@pytest.mark.parametrize(
    "difference", [{"domain": "food"}, {"scope": "org:hr"}, {"layer": "episodic"}]
)
def test_the_same_words_elsewhere_are_no_duplicate(acme, soul, difference):
    acme.owner.remember(soul, "Likes tea")

    acme.owner.remember(soul, "Likes tea", **difference)
    acme.member("ana").remember(soul, "Likes tea")


def test_a_batch_gives_one_id_for_each_item_and_is_one_chain_entry(acme, soul):
    known = acme.owner.remember(soul, "b")["id"]

    ids = acme.owner.load(soul, ["a", "b", "c", "a"])

    assert (ids[1], ids[3], len(set(ids))) == (known, ids[0], 3)
    payload = acme.owner.get(f"{soul}/chain")["results"][-1]["payload"]
    assert payload["ids"] == [ids[0], ids[2]]
    with org_transaction(acme.org.id):
        assert payload["digests"] == [
            Memory.objects.get(public_id=i).digest for i in payload["ids"]
        ]


@pytest.mark.parametrize(
    ("bad", "status", "cause"),
    [
        ({"content": " ", "user_id": "b"}, 400, "memories[1].content"),
        ({"content": "b", "scope": "org:hr"}, 404, "org:hr"),
        ({"content": "b"}, 400, "memories[1]: user_id"),
    ],
)
def test_a_batch_is_all_or_none(acme, soul, superuser, bad, status, cause):
    agent = acme.service("org:sales")
    agent.get("me")
    before = all_rows(superuser)

    memories = [{"content": "a", "user_id": "new person"}, bad]
    assert cause in agent.post(f"{soul}/memories/batch", status, memories=memories)["detail"]

    assert all_rows(superuser) == before


def test_a_shared_write_records_its_subject(acme, soul):
    agent = acme.service("org:sales")

    stored = agent.remember(soul, "Wants a discount", user_id="customer", scope="org:sales")

    assert (stored["user_id"], stored["scope"]) == ("customer", ["org:sales"])
    assert agent.contents(soul, "user_id=customer") == set()
    assert acme.member("ana", "org:sales").contents(soul) == {"Wants a discount"}


def test_parallel_duplicates_are_stored_once(acme, soul):
    agent = acme.service()
    send = partial(agent.send, "POST", f"{soul}/memories", {"content": "a", "user_id": "new"})

    answers = at_once(*[send] * 8)

    assert sorted(answer.status_code for answer in answers) == [200] * 7 + [201]


def test_batches_over_the_same_people_in_any_order_do_not_deadlock(acme, soul):
    agent = acme.service("org:*")
    items = [{"user_id": f"person-{n}"} for n in range(10)]
    items += [{"user_id": "person-9", "scope": "org:hr"}, {"scope": "org:sales"}]
    orders = [items, items[::-1], items[5:] + items[:5], items[::-2]]

    loaded = at_once(*(partial(agent.load, soul, o, content="a", layer="episodic") for o in orders))

    assert [len(ids) for ids in loaded] == [12, 12, 12, 6]


def test_layers_count_what_the_caller_may_see(acme, soul):
    ana = acme.member("ana", "org:sales")
    ana.remember(soul, "a", layer="allotment")
    ana.remember(soul, "b", domain="finance")
    ana.remember(soul, "c", layer="episodic")
    acme.owner.remember(soul, "d", scope="org:sales")
    acme.owner.remember(soul, "e", scope="org:hr", layer="secret")

    counts = ana.get(f"{soul}/layers")

    assert counts["soul"] == "Aria"
    assert list(counts["layers"].items()) == [
        ("episodic", {"default": 1}),
        ("semantic", {"default": 1, "finance": 1}),
        ("allotment", {"default": 1}),
    ]


def test_pages_run_newest_first_with_nothing_lost_or_repeated(acme, soul):
    ids = acme.owner.load(soul, [str(number) for number in range(7)])
    seen, url = [], f"{soul}/memories?limit=3"

    while url:
        page = acme.owner.get(url)
        seen += [memory["id"] for memory in page["results"]]
        acme.owner.remember(soul, f"Written meanwhile, after {len(seen)}")
        url = page["next"]

    assert seen == ids[::-1]
    assert "cursor" in acme.owner.get(f"{soul}/memories?cursor=AAAA", 400)["detail"]


@pytest.mark.parametrize("route", ["{soul}/memories", "people", "keys", "souls", "journal"])
def test_a_list_takes_no_more_queries_as_it_grows(acme, soul, route):
    def grow_and_count(name):
        acme.member(name, "org:sales")
        acme.soul(name)
        acme.service("org:*").remember(soul, name, user_id=name, scope="org:hr")
        with CaptureQueriesContext(connection) as queries:
            acme.owner.get(route.format(soul=soul))
        return len(queries)

    assert grow_and_count("ana") == grow_and_count("bo") == grow_and_count("cy") > 0


def test_the_same_words_about_two_people_are_two_memories(acme, soul):
    agent = acme.service("org:sales")
    about = partial(agent.remember, soul, "Refund approved", scope="org:sales")
    first = about(user_id="first", metadata={"card": "4242"})

    second = about(user_id="second")

    assert (second["user_id"], second["metadata"]) == ("second", {})
    assert about(status=200, user_id="first") == first


def test_the_most_and_longest_scopes_can_be_stored(acme, soul):
    scopes = [f"org:{token_hex(98)}" for _ in range(11)]
    for scope in scopes:
        acme.owner.post("scopes", name=scope)

    acme.owner.remember(soul, "a", scope=scopes[:10])
    acme.owner.remember(soul, "a", 400, scope=scopes)
