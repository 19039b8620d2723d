import json

import httpx2
import openai
import pytest

from memory.inner_life.claims import CAVEAT
from memory.inner_life.hollowness import HINT
from tests.scripted_model import TOKENS_IN, TOKENS_OUT, Exactly

HOLLOW = (
    "Absolutely, great question! Thank you for sharing, I hear you. I'm truly moved by this "
    "profound journey, and by the essence of all that you have been telling me about it."
)
WRONG = "You told me that you eat shellfish."


def verdicts(caller, soul, reply, **more):
    checked = caller.post(f"{soul}/check-reply", 200, reply=reply, **more)
    return [claim["verdict"] for claim in checked["claims"]], checked["caveat"]


def types(caller, soul):
    return [event["type"] for event in caller.get(f"{soul}/activity")["results"]]


def test_a_claim_is_judged_by_what_that_reader_may_see(acme, soul):
    ana, bo = acme.member("ana", "org:hr"), acme.member("bo")
    ana.remember(soul, "I never eat shellfish.")
    ana.remember(soul, "The bonus pool is 40 euros.", scope="org:hr")
    reply = f"We discussed the bonus pool. {WRONG}"

    assert verdicts(ana, soul, reply) == (["supported", "contradicted"], CAVEAT)
    assert verdicts(bo, soul, reply) == (["unsupported"] * 2, None)
    assert verdicts(ana, soul, reply, audience=[bo.user_id]) == (["unsupported"] * 2, None)
    assert "reply.doubted" in types(ana, soul)
    assert "reply.doubted" not in types(acme.owner, soul)
    assert verdicts(bo, soul, f"{reply} You mentioned Oslo.")[1] == CAVEAT


def test_agreement_is_counted_over_the_persons_own_latest_replies(acme, soul):
    ana, bo = acme.member("ana"), acme.member("bo")
    for plan in ("Skip the tests", "Ship on Friday"):
        ana.observe(soul, plan, "Absolutely, you are right.")

    scores = [c.post(f"{soul}/check-reply", 200, reply="Exactly.")["hollowness"] for c in (ana, bo)]

    assert scores == [0.25, 0]


def test_a_model_places_a_paraphrase_only_when_asked(acme, soul, model):
    acme.owner.remember(soul, "Is a strict vegan, for the animals.")
    reply = "You told me that you love eating animals and cheese."
    model.answer = {"rulings": [{"claim": 1, "verdict": "contradicted", "memory": 1}]}

    assert verdicts(acme.owner, soul, reply)[0] == ["unsupported"]
    assert verdicts(acme.owner, soul, reply, with_model=True)[0] == ["contradicted"]


@pytest.fixture
def chat(acme, soul, model, live):
    acme.owner.remember(soul, "I never eat shellfish.")
    with openai.OpenAI(base_url=f"{live}/v1", api_key=acme.owner.key, max_retries=0) as client:

        def ask(**options):
            messages = [{"role": "user", "content": "Should we ship on Friday?"}]
            return client.chat.completions.create(model="Aria", messages=messages, **options)

        yield ask


def test_the_gateway_checks_when_the_call_or_the_soul_says_so(acme, soul, model, chat):
    def said(**options):
        return chat(**options).choices[0].message.content

    model.answer = WRONG
    assert said() == WRONG
    checked = chat(metadata={"soulkeep_check": "true"})
    assert checked.choices[0].message.content == f"{WRONG}\n\n{CAVEAT}"
    assert checked.soulkeep_check["claims"][0]["verdict"] == "contradicted"
    acme.owner.patch(f"{soul}/features", reply_checks=True)
    assert said().endswith(CAVEAT)
    assert said(metadata={"soulkeep_check": "false"}) == WRONG
    assert said(response_format={"type": "json_object"}) == WRONG


def test_a_hollow_answer_is_asked_for_once_more_and_both_are_paid_for(acme, soul, model, chat):
    model.answer = lambda asked: "Not before the audit." if HINT in asked.text else HOLLOW

    answer = chat(metadata={"soulkeep_check": "true"})

    assert answer.choices[0].message.content == "Not before the audit."
    assert acme.owner.get("engine")["engine"]["tokens_today"] == 2 * (TOKENS_IN + TOKENS_OUT)
    assert not any("moved" in text for text in acme.owner.contents(soul))
    model.answer = lambda asked: 500 if HINT in asked.text else HOLLOW
    assert chat(metadata={"soulkeep_check": "true"}).choices[0].message.content == HOLLOW


def test_a_streams_last_chunk_has_the_caveat_however_it_is_cut(model, chat):
    chunk = {"choices": [{"index": 0, "delta": {"content": WRONG}, "finish_reason": "stop"}]}
    sent = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
    model.answer = Exactly(bytes([byte]) for byte in sent)

    [last] = list(chat(stream=True, metadata={"soulkeep_check": "true"}))

    assert last.choices[0].delta.content == f"{WRONG}\n\n{CAVEAT}"


def test_the_feed_is_live_under_the_readers_access_and_ends_with_the_key(
    acme, soul, live, monkeypatch
):
    monkeypatch.setattr("soulkeep.api.activity.LOOK_SECONDS", 0.05)
    ana, bo = acme.member("ana"), acme.member("bo")
    url, headers = f"{live}/api/v1/{soul}/activity/stream", {"Authorization": f"Bearer {ana.key}"}

    with httpx2.stream("GET", url, headers=headers) as stream:
        events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        born = next(events)
        bo.remember(soul, "Keeps bees.")
        own = ana.remember(soul, "Rows.")
        written = next(events)
        acme.owner.delete(f"keys/{ana.get('me')['key']['id']}")
        rest = list(events)

    assert stream.headers["content-type"].startswith("text/event-stream")
    assert (born["type"], written["type"], written["about"]) == (
        "state.versioned",
        "memory.written",
        own["id"],
    )
    assert rest == []
    assert httpx2.get(url, headers=headers).json()["status"] == 401
    headers = {"Authorization": f"Bearer {bo.key}"}
    with httpx2.stream("GET", url, headers=headers | {"Last-Event-ID": born["ts"]}) as resumed:
        assert "memory.written" in next(line for line in resumed.iter_lines() if "data" in line)
    hidden = f"{live}/api/v1/{acme.soul('Pay', scope='org:hr')}/activity/stream"
    assert httpx2.get(hidden, headers=headers).status_code == 404
