from uuid import uuid4

import pytest

from memory.context import grep
from memory.context.compaction import Outline, compacted
from soulkeep.lib.errors import Invalid
from tests.cast import read
from tests.marks import rows_holding


def call(caller, soul, verb, status=200, **body):
    return caller.post(f"{soul}/conversations/{verb}", status, **body)


def say(caller, soul, content, role="user", **fields):
    return call(caller, soul, "ingest", 201, role=role, content=content, **fields)


def said(caller, soul, **fields):
    return [node["content"] for node in call(caller, soul, "assemble", **fields)["nodes"]]


@pytest.fixture
def long_talk(acme, soul):
    texts = [f"Invoice {n} for the Zürich office. " + "More detail. " * 15 for n in range(1, 96)]
    acme.owner.load(soul, texts, layer="transcript", conversation="default", speaker="user")
    return texts


@pytest.mark.parametrize("sizes", [[], [1], [500], [3] * 200, [40, 1, 900, 7] * 25, [60] * 333])
def test_nodes_cover_each_message_once_within_any_budget(sizes):
    messages = [Outline(uuid4(), "user", ("東京 tea " * size)[:200], size) for size in sizes]

    for budget in [*range(30), *range(30, 3000, 211), sum(sizes)]:
        nodes = compacted(messages, budget, "english")

        assert [place for node in nodes for place in node.span] == list(range(len(sizes)))
        assert sum(node.tokens for node in nodes) <= budget
        assert all(len(node.text.encode()) // 4 <= node.tokens for node in nodes)


def test_a_short_conversation_comes_back_word_for_word(acme, soul):
    say(acme.owner, soul, "  Tea?\n")
    say(acme.owner, soul, "  Tea?\n")
    last = say(acme.owner, soul, "Green, please.", role="assistant")

    assembled = call(acme.owner, soul, "assemble")
    described = acme.owner.get(f"{soul}/conversations/describe")

    assert [(n["role"], n["content"], n["seq_range"]) for n in assembled["nodes"]] == [
        ("user", "  Tea?\n", [1, 1]),
        ("user", "  Tea?\n", [2, 2]),
        ("assistant", "Green, please.", [3, 3]),
    ]
    assert not assembled["compaction_applied"]
    assert last["total_messages"] == described["total_messages"] == 3
    assert last["total_tokens"] == described["total_tokens"] == assembled["total_tokens"] == 5
    assert described["date_range"][0] < described["date_range"][1]
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_every_node_expands_to_its_originals(acme, soul, long_talk):
    assembled = call(acme.owner, soul, "assemble", max_tokens=1000, system_reserve=700)

    expanded = [call(acme.owner, soul, "expand", node_id=n["id"]) for n in assembled["nodes"]]

    assert assembled["total_tokens"] <= 300
    assert {n["level"] for n in assembled["nodes"]} >= {"verbatim", "bullets", "truncated"}
    assert assembled["nodes"][-1]["content"] == long_talk[-1]
    originals = [(m["seq"], m["content"]) for node in expanded for m in node["messages"]]
    assert originals == list(enumerate(long_talk, 1))


def test_older_messages_are_summarised_when_there_is_room(acme, soul, long_talk):
    nodes = call(acme.owner, soul, "assemble", max_tokens=3000)["nodes"]

    summary = next(node for node in nodes if node["level"] == "summary")

    assert summary["content"].startswith(f"user: Invoice {summary['seq_range'][0]} for")


def test_a_large_node_expands_in_pages(acme, soul, long_talk):
    [node] = call(acme.owner, soul, "assemble", max_tokens=1)["nodes"]

    first = call(acme.owner, soul, "expand", node_id=node["id"], limit=60)
    rest = call(acme.owner, soul, "expand", node_id=node["id"], offset=first["next_offset"])

    assert [m["content"] for m in first["messages"] + rest["messages"]] == long_talk
    assert (first["original_count"], rest["next_offset"]) == (95, None)


def test_an_erased_message_is_in_no_node(acme, soul, superuser):
    for text in ["First of all", "The quokka is a secret", "Last of all"]:
        say(acme.owner, soul, text)
    [node] = call(acme.owner, soul, "assemble", max_tokens=1)["nodes"]

    acme.owner.post(f"{soul}/forget", 200, query="quokka", apply=True)

    left = call(acme.owner, soul, "expand", node_id=node["id"])["messages"]
    assert [message["content"] for message in left] == ["First of all", "Last of all"]
    assert rows_holding(superuser, ["quokka"]) == set()
    acme.owner.post(f"{soul}/forget", 200, id=left[-1]["id"], apply=True)
    assert "assemble" in call(acme.owner, soul, "expand", 404, node_id=node["id"])["detail"]


def test_conversations_are_apart_from_each_other_and_from_observed_exchanges(acme, soul):
    acme.owner.observe(soul, "I moved to Lisbon last year.", conversation="trip")
    say(acme.owner, soul, "Book a flight", conversation="trip")
    say(acme.owner, soul, "Something else")
    say(acme.owner, soul, "For the team", conversation="trip", scope="org:hr")

    assert said(acme.owner, soul, conversation="trip") == ["Book a flight"]
    assert said(acme.owner, soul, conversation="trip", scope="org:hr") == ["For the team"]


def test_only_its_person_reads_a_conversation(acme, soul):
    agent = acme.service()
    message = say(agent, soul, "My card was stolen", user_id="ana")

    assert said(agent, soul, user_id="ana") == ["My card was stolen"]
    node = {"node_id": message["message_id"]}
    assert call(agent, soul, "expand", user_id="ana", **node)["original_count"] == 1
    for caller, who in [(agent, {"user_id": "bo"}), (acme.owner, {})]:
        assert said(caller, soul, **who) == []
        assert call(caller, soul, "grep", pattern="card", **who)["count"] == 0
        missing = call(caller, soul, "expand", 404, node_id=str(uuid4()), **who)
        assert call(caller, soul, "expand", 404, **node, **who) == missing
    assert "user_id" in call(agent, soul, "assemble", 400)["detail"]


def test_a_shared_conversation_needs_a_grant(acme, soul):
    say(acme.owner, soul, "Pay rises in May", scope="org:hr", user_id="someone")

    assert said(acme.service(read("org:hr")), soul, scope="org:hr") == ["Pay rises in May"]
    assert said(acme.service("org:sales:*"), soul, scope="org:hr") == []


def test_grep_ignores_case_and_gives_the_newest_first(acme, soul, long_talk):
    found = call(acme.owner, soul, "grep", pattern=r"INVOICE \d{1,2}0 for the ZÜRICH", limit=2)

    assert [hit["seq"] for hit in found["results"]] == [90, 80]
    assert found["results"][0]["snippet"].startswith("Invoice 90 ")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(", "not a valid"),
        ("(a{9999}){9999}", "too many repeats"),
        ("a{999999999}", "too many repeats"),
        ("(" * 40 + "a" + ")+" * 40, "too many repeats"),
        ("(?x)a{9 9 9}", "not offered"),
        ("(?R)", "not offered"),
        ("(a|aa)+$", "was stopped"),
    ],
    ids=range(7),
)
def test_a_costly_pattern_is_refused(acme, soul, monkeypatch, pattern, cause):
    monkeypatch.setattr(grep, "SECONDS", 0.2)
    say(acme.owner, soul, "a" * 5000 + "!")

    assert cause in call(acme.owner, soul, "grep", 400, pattern=pattern)["detail"]


def test_a_count_with_more_digits_than_python_converts_is_refused():
    with pytest.raises(Invalid, match="over 500 characters"):
        grep.Search("a{" + "8" * 5000 + "}")


def test_the_command_keeps_a_conversation(acme, soul, command):
    def context(*flags):
        return command("soul", "context", *flags)

    assert "Messages: 1" in context("--ingest", "--role", "user", "--content", "Hello there").out
    context("Aria", "--ingest", "--role", "user", "--content", "Hello, Ana", "--user", "ana")

    assert "Hello there" in context("--assemble", "--max-tokens", "4000").out
    [hit] = context("--grep", "hello", "--user", "ana", "--json").json["results"]
    assert "Hello, Ana" in context("--expand", hit["message_id"], "--user", "ana").out
    assert "Hello there" in context("--grep", "hello").out
    assert "Messages" in context("--describe").out
    assert "one of" in context().sentence
    assert "--content" in context("--ingest", "--role", "user").sentence
