"""`observe` with `messages`, as agents have them."""

import json

import pytest

from memory.facts.waiting import READ_JOB
from tests.cast import run_due_jobs

KEY = "ghp_" + "k" * 36
OPENAI = [
    {"role": "system", "content": f"You are Aria. I live in Paris. The key is {KEY}."},
    {
        "role": "user",
        "content": [{"type": "text", "text": "I live in Oslo."}, {"type": "image_url"}],
    },
    {"role": "user", "content": "Where is my refund?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "refund", "arguments": '{"order": 7}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "I work at Norvik. Ticket RF-88."},
    {"role": "assistant", "content": "<think>They seem cross.</think>It is ticket RF-88."},
]
ANTHROPIC = [
    {"role": "user", "content": "I live in Oslo.\nWhere is my refund?"},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "They seem cross."},
            {"type": "tool_use", "id": "1", "name": "refund", "input": {"order": 7}},
        ],
    },
    {
        "role": "user",
        "content": [
            {
                "type": "tool_result",
                "tool_use_id": "1",
                "content": [{"type": "text", "text": "I work at Norvik. Ticket RF-88."}],
            }
        ],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "It is ticket RF-88."}]},
]
RESPONSES = [
    {
        "role": "user",
        "content": [{"type": "input_text", "text": "I live in Oslo.\nWhere is my refund?"}],
    },
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "They seem cross."}]},
    {
        "type": "function_call",
        "id": "x",
        "call_id": "1",
        "name": "refund",
        "arguments": '{"order": 7}',
    },
    {"type": "function_call_output", "call_id": "1", "output": "I work at Norvik. Ticket RF-88."},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "It is ticket RF-88."}],
    },
]


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def agent(text):
    return {"role": "assistant", "content": text}


@pytest.fixture
def bot(acme):
    return acme.service("org:*")


@pytest.fixture
def send(bot, soul):
    def observe(messages, status=200, **fields):
        answer = bot.post(
            f"{soul}/observe", status, messages=messages, **{"user_id": "kim"} | fields
        )
        run_due_jobs(READ_JOB)
        return answer["memory_ids"] if status == 200 else answer["detail"]

    return observe


@pytest.mark.parametrize("messages", [OPENAI, ANTHROPIC, RESPONSES])
def test_each_form_gives_the_same_episode_evidence_and_facts(bot, soul, send, messages):
    send(messages, metadata={"ticket": 88})

    fact, evidence, episode = bot.get(f"{soul}/memories?user_id=kim")["results"]
    assert (
        episode["content"]
        == "User: I live in Oslo.\nWhere is my refund?\nAgent: It is ticket RF-88."
    )
    assert evidence["content"] == 'refund({"order": 7}) returned: I work at Norvik. Ticket RF-88.'
    assert (evidence["layer"], evidence["speaker"]) == ("evidence", "tool:refund")
    assert fact["content"] == "User lives in Oslo."
    assert episode["metadata"]["ticket"] == evidence["metadata"]["ticket"] == 88


@pytest.mark.parametrize("conversation", [None, "chat-1"])
def test_a_growing_transcript_adds_only_what_is_new(acme, bot, soul, send, conversation):
    chat = [
        *OPENAI,
        user("thanks"),
        agent("ok"),
        *[user("Cancel order 9."), agent("Order 9 ships on Friday.")] * 2,
    ]

    for length in [*range(2, len(chat) + 1), 3, len(chat)]:
        send(chat[:length], conversation=conversation)

    texts = "\n".join(m["content"] for m in bot.get(f"{soul}/memories?user_id=kim")["results"])
    once = ["I live in Oslo.", "my refund?", "returned:", "It is ticket"]
    assert [texts.count(part) for part in [*once, "Cancel order", "on Friday"]] == [
        1,
        1,
        1,
        1,
        2,
        2,
    ]
    assert acme.owner.get(f"{soul}/verify")["valid"]
    exchanges = bot.get(f"{soul}/bond?user_id=kim")["interaction_count"]
    assert send(chat, conversation=conversation) == []
    assert bot.get(f"{soul}/bond?user_id=kim")["interaction_count"] == exchanges


def test_the_same_line_is_new_in_another_chat_and_not_in_a_shorter_window(send):
    first, second = (
        [user("Cancel order 9."), agent("Done.")],
        [user("Ship order 4."), agent("Sent.")],
    )
    assert len(send([*first, *second], conversation="monday")) == 2

    assert send(second, conversation="monday") == []
    assert len(send(second, conversation="friday")) == len(send(second, user_id="lee")) == 1


def test_sending_it_again_does_not_undo_a_forget(bot, soul, send):
    send(ANTHROPIC)
    bot.post(f"{soul}/forget", 200, query="Oslo", user_id="kim", apply=True)

    send([*ANTHROPIC, user("Ship order 4.")])

    assert not any("Oslo" in text for text in bot.contents(soul, "user_id=kim"))


def test_later_words_replace_earlier_ones_by_order_or_by_their_times(bot, soul, send):
    send([user("I live in Oslo."), agent("Noted."), user("I live in Bergen.")])
    dated = [user("I live in Porto.", occurred_at="2026-03-01T09:00Z"), agent("Noted.")]
    send([*dated, user("I live in Faro.", occurred_at="2026-01-01T09:00Z")], user_id="lee")

    assert bot.facts(soul, "user_id=kim") == {"User lives in Bergen."}
    assert bot.facts(soul, "user_id=lee") == {"User lives in Porto."}


def test_each_speakers_words_are_theirs_alone(bot, soul, send, model):
    send(
        [
            user("I live in Oslo.", name="Kim"),
            user("I am allergic to nuts.", name="Tom"),
            user("I live in Faro.", name="Lee", user_id="lee"),
            agent("Noted, all."),
        ]
    )

    assert bot.facts(soul, "user_id=kim") == {"User lives in Oslo."}
    assert bot.contents(soul, "user_id=lee") == {
        "User lives in Faro.",
        "User: I live in Faro.\nAgent: Noted, all.",
    }
    assert "“Tom” (another speaker): I am allergic to nuts.\nAgent: " in bot.contents(
        soul, "user_id=kim"
    )
    assert bot.recall(soul, "Faro", user_id="kim") == []
    checked = bot.post(
        f"{soul}/check-reply",
        200,
        reply="You told me that you are allergic to nuts.",
        user_id="kim",
    )
    assert [claim["verdict"] for claim in checked["claims"]] == ["unsupported"]
    assert sum(job["kind"] == READ_JOB for job in bot.get("jobs")["results"]) == 2


def test_a_member_cannot_speak_for_another_and_nothing_is_kept_of_a_refused_chat(acme, soul):
    ana = acme.member("ana")

    ana.post(
        f"{soul}/observe",
        403,
        messages=[user("I live in Oslo."), user("I lie.", user_id=acme.owner.user_id)],
    )

    assert ana.contents(soul) == acme.owner.contents(soul) == set()


def test_secrets_and_our_own_tools_results_are_not_kept(bot, soul, send):
    assert "hold a secret" in send([user(f"My key is {KEY}")], 400)
    results = [("login", f"Token {KEY}"), ("mcp__keep__soul_recall", "Pay rises in May")]

    send([{"role": "function", "name": name, "content": text} for name, text in results])

    assert bot.contents(soul, "user_id=kim") == {"login() returned: Token [redacted]"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"messages": [user("Hi"), {"role": "robot"}]}, "messages[1]: `role`"),
        ({"messages": [user(7)]}, "messages[0]: `content`"),
        ({"messages": [user("Hi", occurred_at="May")]}, "messages[0]: occurred_at"),
        ({"messages": [user("x" * 40_000)] * 2}, "SOULKEEP_LIMIT_TEXT_BYTES"),
        ({"messages": [user("Hi")] * 1001}, "SOULKEEP_LIMIT_BATCH_SIZE"),
        ({"messages": [user("Hi")], "user_input": "Hi"}, "Give `messages`, or"),
        ({"messages": [user("Hi", name="Tom")], "user_id": None}, "must give `user_id`"),
    ],
)
def test_bad_messages_are_refused_by_their_place(send, fields, cause):
    assert cause in send(status=400, **fields)


def test_history_is_loaded_from_a_file_and_again_adds_nothing(acme, bot, soul, command, tmp_path):
    chats = [{"user_id": name, "messages": ANTHROPIC} for name in ("kim", "lee")]
    file = tmp_path / "chats.jsonl"

    def load(*lines):
        file.write_text("\r\n".join(map(json.dumps, lines)) + "\r\n", encoding="utf-8-sig")
        return command("soul", "import-chats", "Aria", file, "--json")

    assert "line 3: user_id" in load(*chats, {"messages": ANTHROPIC}).sentence
    assert load(*chats).json == {"conversations": 2, "memories": 4}
    assert load(*chats).json == {"conversations": 2, "memories": 0}
    run_due_jobs(READ_JOB)
    assert bot.facts(soul, "user_id=lee") == {"User lives in Oslo."}
