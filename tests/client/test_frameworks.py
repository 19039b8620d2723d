"""The recipes in the docs, and more, in the real frameworks against a running server."""

import re
from pathlib import Path

import pytest

from tests.agents.test_programs import REPLY, answering
from tests.environments import python_environment, run
from tests.integrations.test_gateway import DONE, event
from tests.integrations.test_gateway_protocols import calling
from tests.scripted_model import Exactly, as_json
from tests.shared import CHECKOUT

pytestmark = pytest.mark.clients

PACKAGES = "langgraph==1.3.6", "llama-index-core==0.14.26", "openai-agents==0.30.0", "httpx"
PAGE = CHECKOUT / "docs" / "integrate" / "frameworks.md"


def recipe(heading):
    code = re.search(rf"(?ms)^## {heading}\n.*?```python\n(.*?)```", PAGE.read_text())[1]
    assert len([line for line in code.splitlines() if line]) <= 10
    return code


@pytest.fixture
def agent(acme, soul):
    agent = acme.service("org:*")
    agent.remember(soul, "I live in Fernwick.", user_id="maya")
    return agent


@pytest.fixture
def python(agent, live, tmp_path):
    program = python_environment("frameworks", *PACKAGES) / "python"
    environment = {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(CHECKOUT / "client"),
        "SOULKEEP_URL": live,
        "SOULKEEP_KEY": agent.key,
        "OPENAI_BASE_URL": f"{live}/v1",
        "OPENAI_API_KEY": agent.key,
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
    }
    return lambda code, **more: run(program, "-c", code, env=environment | more, cwd=tmp_path)


def test_the_store_behaves_as_langgraphs_own(python, agent, soul):
    comparison = Path(__file__).with_name("store_comparison.py").read_text()

    assert python(recipe("LangGraph") + comparison) == "Prefers green tea.\n"
    assert "Prefers green tea." in agent.recall(soul, "tea", user_id="maya")
    assert agent.recall(soul, "tea", user_id="ben") == []


def test_llamaindex_recalls_keeps_and_learns(python, agent, soul):
    before = "from llama_index.core.llms import MockLLM\nllm = MockLLM()\n"  # It echoes.
    after = """
again = SoulkeepMemory(Soulkeep().soul("Aria"), "ticket-88", user_id="maya")
assert [message.role for message in again.get_all()] == ["user", "assistant"]
again.reset()
assert memory.get_all() == []
"""
    assert "Fernwick" in python(before + recipe("LlamaIndex") + after)
    [episode] = agent.contents(soul, "user_id=maya&layer=episodic")
    assert episode.startswith("User: Where do I live?")


def test_an_agents_session_recalls_keeps_and_learns(python, agent, soul, model):
    content = [{"type": "output_text", "text": REPLY, "annotations": []}]
    message = {"id": "m", "type": "message", "role": "assistant", "status": "completed"}
    model.answer = as_json({"id": "1", "output": [message | {"content": content}]})
    after = """
import asyncio
async def check():
    again = SoulkeepSession(Soulkeep().soul("Aria"), "ticket-88", user_id="maya")
    assert await again.get_items() == result.to_input_list()
    items = [{"role": "user", "content": text} for text in ["é" * 50_000, *map(str, range(210))]]
    await again.add_items(items)
    assert await again.get_items(211) == items
    assert await again.pop_item() == items[-1]
    assert await again.get_items(1) == [items[-2]]
    await again.clear_session()
    assert (await session.get_items(), await session.pop_item()) == ([], None)
asyncio.run(check())
"""
    elsewhere = {"OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1"}

    assert REPLY in python(recipe("OpenAI Agents") + after, OPENAI_API_KEY="dummy", **elsewhere)
    assert "Fernwick" in model.asked[0].body["instructions"]
    episodes = agent.contents(soul, "user_id=maya&layer=episodic")
    assert episodes == {f"User: Where do I live?\nAgent: {REPLY}"}


def test_the_agents_sdk_streams_and_calls_a_tool_through_the_gateway(python, model):
    call = [calling(0, name="weather", arguments='{"city":"Oslo"}'), event({}, "tool_calls"), DONE]
    model.answer = lambda asked: Exactly(call) if len(model.asked) == 1 else answering(asked)
    code = """
import asyncio
from agents import Agent, ModelSettings, Runner, function_tool
@function_tool
def weather(city: str) -> str:
    return f"Sleet in {city}"
async def main():
    settings = ModelSettings(extra_args={"user": "maya"})
    agent = Agent("Support", model="Aria", tools=[weather], model_settings=settings)
    async for event in Runner.run_streamed(agent, "Where do I live?").stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            print(event.data.delta)
asyncio.run(main())
"""
    assert python(code) == f"{REPLY}\n"
    assert "Fernwick" in model.asked[0].text
    assert "Sleet in Oslo" in model.asked[1].text
