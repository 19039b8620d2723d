"""OpenAI's Responses client and Anthropic's, through a running server, to a scripted model."""

import json

import anthropic
import httpx2
import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from tests.integrations.test_gateway import DONE, episodes, event, said
from tests.scripted_model import TOKENS_IN, TOKENS_OUT, Exactly, as_json

pytestmark = pytest.mark.journey

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
PICTURE = "data:image/png;base64,AAAA"


def calling(index, **function):
    named = {"id": f"c{index}"} if "name" in function else {}
    return event({"tool_calls": [{"index": index, **named, "function": function}]})


def two_calls():
    """Interleaved, after some words."""
    return Exactly(
        [
            event({"content": "One "}),
            event({"content": "moment."}),
            calling(0, name="weather", arguments='{"city":'),
            calling(1, name="weather", arguments='{"city":"Rome"}'),
            calling(0, arguments='"Oslo"}'),
            event({}, "tool_calls"),
            b'data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}\n\n',
            DONE,
        ]
    )


@pytest.fixture
def agent(acme, soul, model):
    model.answer = "Noted."
    return acme.service("org:*")


@pytest.fixture
def responses(agent, live):
    return openai.OpenAI(base_url=f"{live}/v1", api_key=agent.key, max_retries=0).responses


@pytest.fixture
def claude(agent, live):
    return anthropic.Anthropic(base_url=live, api_key=agent.key, max_retries=0)


def test_a_response_has_context_a_receipt_and_is_learnt_from(soul, agent, model, responses):
    agent.remember(soul, "I live in Fernwick.", user_id="ana")
    content = [
        {"type": "input_text", "text": "Where do I live?"},
        {"type": "input_image", "image_url": PICTURE},
    ]

    raw = responses.with_raw_response.create(
        model="Aria", user="ana", instructions="Be brief.", input=said(content), max_output_tokens=9
    )

    answer = Response.model_validate_json(raw.text)
    assert (answer.output_text, answer.status) == ("Noted.", "completed")
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (TOKENS_IN, TOKENS_OUT)
    [asked] = model.asked
    system, request = asked.body["messages"]
    assert system["content"].startswith("Be brief.")
    assert "Fernwick" in system["content"]
    assert request["content"][1] == {"type": "image_url", "image_url": {"url": PICTURE}}
    assert asked.body["max_tokens"] == 9
    assert episodes(agent, soul) == ["User: Where do I live?\nAgent: Noted."]
    call = agent.get(f"calls/{raw.headers['soulkeep-receipt']}")
    assert call["receipt"]["evidence"] == "captured"


def test_a_streamed_response_calls_tools_and_goes_on_by_its_id(soul, agent, model, responses):
    model.answer = two_calls()
    asking = {"model": "Aria", "user": "ana"}
    asking["tools"] = [{"type": "function", "name": "weather", "parameters": CITY}]

    with responses.stream(**asking, input="Is it raining?") as stream:
        deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
        first = stream.get_final_response()
    model.answer = "In Oslo only."
    outputs = [
        {"type": "function_call_output", "call_id": call.call_id, "output": "rain"}
        for call in first.output[1:]
    ]
    second = responses.create(**asking, input=outputs, previous_response_id=first.id)

    assert deltas == ["One ", "moment."]
    assert [json.loads(call.arguments)["city"] for call in first.output[1:]] == ["Oslo", "Rome"]
    assert first.usage.total_tokens == 10
    _, asked, called, *results = model.asked[1].body["messages"]
    assert (asked["content"], called["content"]) == ("Is it raining?", "One moment.")
    assert [c["id"] for c in called["tool_calls"]] == [r["tool_call_id"] for r in results]
    assert len(results) == 2
    assert "In Oslo only." in episodes(agent, soul)[0]
    assert responses.retrieve(second.id).output_text == "In Oslo only."


def test_every_event_has_its_published_shape(agent, model, live):
    model.answer = two_calls()
    model.answer.pieces.insert(5, calling(2, name="fs__patch", arguments='{"input":"+ a"}'))
    patch = {"type": "namespace", "name": "fs", "description": "Files."}
    patch["tools"] = [{"type": "custom", "name": "patch"}]
    body = {"model": "Aria", "input": "Go", "stream": True, "tools": [patch]}

    answer = httpx2.post(f"{live}/v1/responses", json=body, headers={"x-api-key": agent.key})

    shape = TypeAdapter(ResponseStreamEvent)
    lines = [line[5:] for line in answer.text.splitlines() if line.startswith("data:")]
    events = list(map(shape.validate_json, lines))
    assert [e.sequence_number for e in events] == list(range(len(events)))
    last = events[-1].response.output[-1]
    assert (last.type, last.namespace, last.name, last.input) == (
        "custom_tool_call",
        "fs",
        "patch",
        "+ a",
    )


def test_structured_output_is_parsed(model, responses):
    class Place(BaseModel):
        city: str

    model.answer = {"city": "Oslo"}

    parsed = responses.parse(model="Aria", input="Where?", text_format=Place).output_parsed

    assert parsed == Place(city="Oslo")
    assert model.asked[0].body["response_format"]["json_schema"]["name"] == "Place"


def test_a_thread_is_for_its_caller_and_person_and_goes_with_its_memories(
    acme, globex, soul, agent, responses, live
):
    memory = agent.remember(soul, "I live in Fernwick.", user_id="ana")
    first = responses.create(model="Aria", user="ana", input="Where do I live?")
    second = responses.create(model="Aria", user="ana", input="Hm", previous_response_id=first.id)
    unstored = responses.create(model="Aria", user="bo", input="Hello", store=False)
    deleted, kept = (responses.create(model="Aria", user="cy", input=text) for text in "AB")
    responses.delete(deleted.id)

    with pytest.raises(openai.BadRequestError, match="another `model` or `user`"):
        responses.create(model="Aria", user="bo", input="And?", previous_response_id=first.id)
    for other in (acme.owner, acme.service("org:*"), globex.owner):
        found = httpx2.get(f"{live}/v1/responses/{first.id}", headers={"x-api-key": other.key})
        assert found.status_code == 404
    agent.post(f"{soul}/forget", 200, id=memory["id"], user_id="ana", apply=True)
    for gone in (first.id, second.id, unstored.id, deleted.id, kept.id[:-6] + "x" * 6, "resp_1"):
        with pytest.raises(openai.NotFoundError):
            responses.retrieve(gone)
    assert responses.retrieve(kept.id).output_text == "Noted."


def test_a_message_has_context_and_is_learnt_from(soul, agent, model, claude):
    agent.remember(soul, "I live in Fernwick.", user_id="ana")
    asking = {"model": "Aria", "system": "Be brief.", "messages": said("Where do I live?")}

    answer = claude.messages.create(**asking, max_tokens=9, metadata={"user_id": "ana"})

    assert [block.text for block in answer.content] == ["Noted."]
    assert (answer.stop_reason, answer.usage.output_tokens) == ("end_turn", TOKENS_OUT)
    assert "Fernwick" in model.asked[0].body["messages"][0]["content"]
    assert episodes(agent, soul) == ["User: Where do I live?\nAgent: Noted."]
    assert claude.messages.count_tokens(**asking).input_tokens > 20
    assert [found.display_name for found in claude.models.list()] == ["Aria"]


def test_a_streamed_message_uses_tools(soul, agent, model, claude):
    model.answer = two_calls()
    asking = {"model": "Aria", "max_tokens": 99, "metadata": {"user_id": "ana"}}
    asking["tools"] = [{"name": "weather", "input_schema": CITY}]

    with claude.messages.stream(**asking, messages=said("Is it raining?")) as stream:
        deltas, first = list(stream.text_stream), stream.get_final_message()
    model.answer = "In Oslo only."
    radar = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    results = [
        {
            "type": "tool_result",
            "tool_use_id": "c0",
            "content": [{"type": "image", "source": radar}],
        },
        {"type": "tool_result", "tool_use_id": "c1", "content": "No signal", "is_error": True},
    ]
    earlier = [*said("Is it raining?"), {"role": "assistant", "content": first.content}]
    claude.messages.create(**asking, messages=earlier + said(results))

    assert (deltas, first.stop_reason) == (["One ", "moment."], "tool_use")
    assert [block.input for block in first.content[1:]] == [{"city": "Oslo"}, {"city": "Rome"}]
    sent = model.asked[1].body["messages"]
    assert [m["role"] for m in sent] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert sent[4]["content"] == "The tool failed.\nNo signal"
    assert sent[5]["content"][0]["image_url"]["url"] == PICTURE
    assert "In Oslo only." in episodes(agent, soul)[0]


def test_failures_have_each_protocols_shape(model, claude, responses):
    asking = {"max_tokens": 9, "messages": said("Hello")}
    with pytest.raises(anthropic.NotFoundError, match="not_found_error"):
        claude.messages.create(model="Nobody", **asking)
    model.answer = as_json({"error": {"message": "Slow down"}}, 429)
    with pytest.raises(anthropic.RateLimitError, match=r"Slow down.*rate_limit_error"):
        claude.messages.create(model="Aria", **asking)
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        responses.create(model="Aria", input="Hello")

    model.answer = Exactly([event({"content": "Hal"})])
    with pytest.raises(anthropic.APIStatusError, match="ended early"):
        list(claude.messages.create(model="Aria", **asking, stream=True))
    assert (
        list(responses.create(model="Aria", input="Hi", stream=True))[-1].type == "response.failed"
    )

    model.answer = Exactly([event({"content": "Hal"}, "length"), DONE])
    assert claude.messages.create(model="Aria", **asking).stop_reason == "max_tokens"
    assert (
        responses.create(model="Aria", input="Hi").incomplete_details.reason == "max_output_tokens"
    )


def test_bad_input_is_refused_by_name(agent, model, live):
    odd = [[], 1, "x", [1], [{}], [{"role": "user", "content": [{"type": "image"}]}], {"type": 1}]
    fields = {
        "responses": "input tools tool_choice instructions previous_response_id metadata user",
        "messages": "messages tools tool_choice system metadata",
    }
    tools = [{"type": "function", "name": "a", "input_schema": {}}]
    good = {"model": "Aria", "input": "Hi", "messages": said("Hi"), "tools": tools}
    with httpx2.Client(base_url=f"{live}/v1", headers={"x-api-key": agent.key}) as client:
        for path, names in fields.items():
            answers = [
                client.post(path, json=good | {name: value})
                for name in names.split()
                for value in odd
            ]
            assert {answer.status_code for answer in answers} <= {200, 400, 404}
        hosted = client.post("responses", json=good | {"tools": [{"type": "web_search"}]})

    assert hosted.json()["error"]["param"] == "tools[0]"


def test_a_web_search_is_left_out_unless_it_is_what_was_asked_for(model, responses):
    search, own = {"type": "web_search"}, {"type": "function", "name": "a", "parameters": CITY}

    answer = responses.create(model="Aria", input="Hi", tools=[search, own])

    assert [tool.type for tool in answer.tools] == ["function"]
    assert [tool["function"]["name"] for tool in model.asked[0].body["tools"]] == ["a"]
    for wanting in ({"tools": [search]}, {"tools": [search, own], "tool_choice": search}):
        with pytest.raises(openai.BadRequestError):
            responses.create(model="Aria", input="Hi", **wanting)


def test_a_call_that_was_cut_short_is_not_called_complete(model, responses):
    calls = [calling(0, name="a", arguments="{}"), calling(1, name="a", arguments='{"city":')]
    model.answer = Exactly([*calls, event({}, "length"), DONE])

    answer = responses.create(model="Aria", input="Hi")

    assert [item.status for item in answer.output] == ["completed", "incomplete"]


def test_gemini_is_told_that_an_earlier_call_has_no_signature(acme, model, responses):
    url = acme.owner.get("engine")["engine"]["url"]
    acme.owner.put("engine/models", name="g", provider="gemini", model="g", url=url, api_key="k")
    items = [
        *said("Hi"),
        {"type": "function_call", "call_id": "c", "name": "a", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Sleet"},
    ]
    model.answer = as_json({"choices": [{"message": {"content": "Cold."}}]})

    for metadata in ({}, {"soulkeep_model": "g"}):
        responses.create(model="Aria", input=items, metadata=metadata)

    sent = [json.dumps(asked.body["messages"]) for asked in model.asked]
    assert ["skip_thought_signature_validator" in each for each in sent] == [False, True]


def test_a_thread_and_a_task_follow_a_merge(acme, soul, agent, responses):
    first = responses.create(model="Aria", input="I keep a quokka.", user="slack:U1")
    task = agent.post(f"{soul}/tasks", 202, goal="Sum up.", user_id="slack:U1", cron="0 9 * * 1")
    agent.remember(soul, "Likes tea", user_id="ana")

    acme.owner.post("merges", 200, user_id="slack:U1", into="ana", apply=True)

    for user in ("slack:U1", "ana"):
        responses.create(model="Aria", input="And?", user=user, previous_response_id=first.id)
        assert agent.get(f"tasks/{task['id']}?user_id={user}")["status"] == "scheduled"
    agent.post(f"{soul}/forget", 200, query="quokka", user_id="ana", apply=True)
    with pytest.raises(openai.NotFoundError):
        responses.retrieve(first.id)
