"""The requests here are those that each provider's own library was seen to send."""

import json
import time
from ipaddress import ip_network

import pytest

from memory.llm.endpoints import OWN_URLS, Endpoint
from memory.llm.providers import LONGEST_ANSWER_BYTES, ask
from orgs.services.jobs import Setback
from tests.scripted_model import TOKENS_IN, TOKENS_OUT, Exactly, reasoning_model

PROMPT = "Zoë likes tea."
BEARER = {"authorization": "Bearer k3y"}
CHAT = {"model": "m", "stream": False, "messages": [{"role": "user", "content": PROMPT}]}
each_provider = pytest.mark.parametrize("provider", list(OWN_URLS))


@pytest.fixture
def server(model_server, names, settings):
    names["model.example"] = ["127.0.0.1"]
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    model_server.reset()
    return model_server


def call(server, provider, *, model="m", path="", seconds=30):
    url = f"http://model.example:{server.server_port}{path}"
    return ask(Endpoint(provider, model, url, "k3y"), PROMPT, max_tokens=50, seconds=seconds)


def exactly(body):
    return Exactly([json.dumps(body).encode()], "application/json")


def chat(**message):
    return {"choices": [{"message": message}]}


@pytest.mark.parametrize(
    ("provider", "path", "headers", "body"),
    [
        ("openai", "/chat/completions", BEARER, CHAT | {"max_tokens": 50}),
        (
            "anthropic",
            "/v1/messages",
            BEARER | {"anthropic-version": "2026-10-21"},
            {
                "model": "m",
                "stream": False,
                "max_tokens": 50,
                "messages": [{"role": "user", "content": [{"type": "text", "text": PROMPT}]}],
            },
        ),
        (
            "gemini",
            "/v1beta/models/m:generateContent",
            {"x-goog-api-key": "k3y"},
            {
                "contents": [{"role": "user", "parts": [{"text": PROMPT}]}],
                "generationConfig": {"maxOutputTokens": 50, "responseModalities": ["TEXT"]},
            },
        ),
    ],
)
def test_each_provider_is_asked_in_its_protocol(server, provider, path, headers, body):
    server.answer = "Noted."

    assert call(server, provider, path="/proxy")[:2] == ("Noted.", TOKENS_IN + TOKENS_OUT)

    [asked] = server.asked
    del asked.headers["content-length"]
    assert (asked.path, asked.body) == (f"/proxy{path}", body)
    assert asked.headers == headers | {
        "host": f"model.example:{server.server_port}",
        "accept": "application/json",
        "content-type": "application/json",
        "user-agent": "soulkeep",
    }


def test_openai_itself_is_sent_the_limits_new_name(server, monkeypatch):
    monkeypatch.setitem(OWN_URLS, "openai", server.url)

    call(server, "openai", path="/v1")

    assert server.asked[0].body == CHAT | {"max_completion_tokens": 50}


def test_a_gemini_models_name_stays_within_the_path(server):
    for name in ("models/m", "tunedModels/m", "m?alt=sse#"):
        call(server, "gemini", model=name, path="/proxy?team=1")
    with pytest.raises(Setback, match="name may not hold"):
        call(server, "gemini", model="../files")

    assert [asked.path for asked in server.asked] == [
        f"/proxy/v1beta/{name}:generateContent?team=1"
        for name in ("models/m", "tunedModels/m", "models/m%3Falt%3Dsse%23")
    ]


@pytest.mark.parametrize(
    ("provider", "body", "expected"),
    [
        ("openai", chat(content="Yes", reasoning="Hm", reasoning_content="Hm"), ("Yes", 0)),
        ("openai", chat(content=None, refusal="No") | {"usage": None}, ("", 0)),
        (
            "openai",
            chat(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes"}])
            | {
                "usage": {
                    "prompt_tokens": 10,
                    "completion_tokens": 5,
                    "prompt_tokens_details": {"cached_tokens": 8},
                    "completion_tokens_details": {"reasoning_tokens": 4},
                }
            },
            ("Yes", 15),
        ),
        (
            "anthropic",
            {
                "content": [
                    {"type": "thinking", "thinking": "Hm", "signature": "s"},
                    {"type": "redacted_thinking", "data": "d"},
                    {"type": "text", "text": "Y"},
                    {"type": "text", "text": "es"},
                ],
                "usage": {
                    "input_tokens": 1,
                    "output_tokens": 2,
                    "cache_creation_input_tokens": 4,
                    "cache_read_input_tokens": 8,
                },
            },
            ("Yes", 15),
        ),
        (
            "anthropic",
            {"content": [], "usage": {"input_tokens": 1, "cache_read_input_tokens": None}},
            ("", 1),
        ),
        (
            "gemini",
            {
                "candidates": [
                    {
                        "content": {
                            "parts": [
                                {"text": "Hm", "thought": True},
                                {"text": "Y", "thoughtSignature": "c2ln"},
                                {"text": "es"},
                            ]
                        }
                    }
                ],
                "usageMetadata": {
                    "promptTokenCount": 1,
                    "cachedContentTokenCount": 1,
                    "candidatesTokenCount": 2,
                    "thoughtsTokenCount": 4,
                    "toolUsePromptTokenCount": 16,
                    "totalTokenCount": 23,
                },
            },
            ("Yes", 23),
        ),
        (
            "gemini",
            {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": {"promptTokenCount": 1}},
            ("", 1),
        ),
        (
            "gemini",
            {
                "candidates": [{"finishReason": "MAX_TOKENS", "content": {"role": "model"}}],
                "usageMetadata": {"promptTokenCount": 1, "thoughtsTokenCount": 4},
            },
            ("", 5),
        ),
    ],
)
def test_only_the_answer_is_read_and_each_token_counts_once(server, provider, body, expected):
    server.answer = exactly(body)

    assert call(server, provider)[:2] == expected


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("<think>Hm</think>Yes", "Yes"),
        ("Yes<think>Hm</think>Quite<think>Hm</think>", "Yes\n\nQuite"),
        ("Hm</think>Yes", "Yes"),
        ("Hm. </think>\nYes", "\nYes"),
        *(
            (mention, mention)
            for mention in [
                "Cut at `</think>`, then trim.",
                "It ends with </think> and opens with <think>.",
                "Between <think> and </think>, it reasons.",
                "Like so:\n```\nHm\n</think>\n```\nThen trim.",
            ]
        ),
        ('\n<think>Perhaps {"facts": []}, or', ""),
        ("Zoë asked about <think> tags", "Zoë asked about <think> tags"),
    ],
)
def test_thinking_aloud_is_not_the_answer(server, written, text):
    server.answer = written

    assert call(server, "openai").text == text


@each_provider
@pytest.mark.parametrize("status", [307, 401, 429, 500])
def test_a_refusal_or_redirect_is_told_by_its_status_and_not_tried_again(server, provider, status):
    server.answer = status

    with pytest.raises(
        Setback, match=rf"^The model's server answered {status}\.( Check .*key\.)?$"
    ):
        call(server, provider)

    assert len(server.asked) == 1


@each_provider
@pytest.mark.parametrize(
    "answer",
    [
        Exactly([PROMPT.encode()], "text/html"),
        Exactly([b"[" * 10**5], "application/json"),
        exactly([PROMPT]),
        exactly(
            chat(content=7)
            | {"content": [{"type": "text", "text": 7}]}
            | {"candidates": [{"content": {"parts": [{"text": 7}]}}]}
        ),
    ],
)
def test_an_answer_of_another_shape_is_not_quoted(server, provider, answer):
    server.answer = answer

    with pytest.raises(Setback, match=r"^The model's server gave no usable answer \(\w+\)\.$"):
        call(server, provider)


def test_an_answer_is_read_only_up_to_the_limit(server):
    longest = json.dumps(chat(content="Yes")).encode().ljust(LONGEST_ANSWER_BYTES)
    server.answer = Exactly([longest])
    assert call(server, "openai").text == "Yes"

    server.answer = Exactly([longest, b" "])
    with pytest.raises(Setback, match="too long"):
        call(server, "openai")


def test_a_trickle_does_not_outlast_the_time_limit(server):
    def trickle():
        for _ in range(200):
            time.sleep(0.05)
            yield b" "

    server.answer = Exactly(trickle())

    with pytest.raises(Setback, match=r"took over 0\.5 seconds"):
        call(server, "openai", seconds=0.5)


def test_a_reasoning_model_on_azure_is_refused_only_once(server):
    server.answer, query = reasoning_model, "?api-version=2025-01-01"

    for _ in range(2):
        assert call(server, "openai", path=f"/deployments/o3{query}").text == "Yes"

    assert [asked.body.get("max_completion_tokens") for asked in server.asked] == [None, 50, 50]
    assert server.asked[-1].path == f"/deployments/o3/chat/completions{query}"
    assert server.asked[-1].headers["api-key"] == "k3y"


def test_openais_regional_hosts_are_its_own():
    hosts = ["api.openai.com", "eu.api.openai.com", "notapi.openai.com"]

    found = [Endpoint("openai", "m", f"https://{host}/v1", "").is_openai for host in hosts]

    assert found == [True, True, False]
