"""An org's further models: chosen by name, or asked when another fails."""

import openai
import pytest

from memory.llm.services import think
from orgs.services.jobs import Setback
from tests.console.visitor import Visitor
from tests.integrations.test_gateway import said

pytestmark = pytest.mark.journey


@pytest.fixture
def chat(acme, soul, model, live):
    for name, is_fallback in [("fast", False), ("spare", True)]:
        given = {"provider": "openai", "model": f"{name}-1", "url": model.url, "api_key": name}
        acme.owner.put("engine/models", name=name, is_fallback=is_fallback, **given)
    client = openai.OpenAI(base_url=f"{live}/v1", api_key=acme.owner.key, max_retries=0)
    return lambda **fields: client.chat.completions.create(
        model="Aria", messages=said("Hello"), **fields
    )


def asked_of(model):
    return [(asked.body["model"], asked.headers["authorization"]) for asked in model.asked]


def test_a_request_may_name_a_model(model, chat):
    chat(metadata={"soulkeep_model": "fast"})

    assert asked_of(model) == [("fast-1", "Bearer fast")]
    with pytest.raises(openai.BadRequestError, match="no model of this name"):
        chat(metadata={"soulkeep_model": "slow"})


@pytest.mark.parametrize("status", [401, 429, 503])
def test_the_fallback_answers_the_gateway_and_learning(acme, model, chat, status):
    model.answer = lambda asked: "Hi." if asked.body["model"] == "spare-1" else status

    assert chat().choices[0].message.content == "Hi."
    assert think(acme.operator, "Hello", str) == "Hi."

    assert asked_of(model) == [("scripted", "Bearer k3y"), ("spare-1", "Bearer spare")] * 2
    [call] = acme.owner.get("calls")["results"]
    assert (call["model"], call["route_reason"], call["status"]) == ("spare-1", "fallback", 200)
    assert f"answered {status}" in acme.owner.get("engine")["engine"]["last_error"]


def test_an_unreachable_model_falls_back(acme, model, chat):
    acme.owner.put("engine", provider="openai", model="m", url="http://model.example:1/v1")

    chat()

    assert asked_of(model) == [("spare-1", "Bearer spare")]


def test_a_bad_request_is_not_sent_elsewhere_and_each_model_is_asked_once(acme, model, chat):
    model.answer = 400
    with pytest.raises(openai.BadRequestError):
        chat()
    model.answer = 500
    with pytest.raises(openai.InternalServerError):
        chat()
    with pytest.raises(Setback, match="500"):
        think(acme.operator, "Hello", str)

    assert [name for name, _ in asked_of(model)] == ["scripted", *["scripted", "spare-1"] * 2]


def test_a_key_does_not_follow_a_model_to_another_address(acme, names, model, chat):
    names["other.example"] = ["127.0.0.1"]
    moved = model.url.replace("model.", "other.")

    acme.owner.put("engine/models", name="spare", provider="openai", model="m", url=moved)
    acme.owner.delete(f"engine/models/{acme.owner.get('engine')['engine']['models'][0]['id']}")

    [spare] = acme.owner.get("engine")["engine"]["models"]
    assert (spare["name"], spare["has_key"]) == ("spare", False)
    assert "model.example or other.example" in Visitor(acme.owner).get("my-memory/")
