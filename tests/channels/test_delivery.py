"""Connecting, and getting events in and replies out, whatever the service does."""

import io
import json
from urllib.parse import urlsplit

import pytest
from django.test import Client

from memory.channels.services.leases import unheard_channels
from soulkeep.channels import answering, listening
from soulkeep.channels.listening import Host
from tests.cast import run_due_jobs
from tests.channels.conftest import ANA, BO, ROOM, each_service, only
from tests.channels.services import HOST, Slack, WhatsApp
from tests.marks import rows_holding
from tests.servers import eventually
from tests.workers.test_real_worker import worker

pytestmark = pytest.mark.journey


def connect(acme, soul, service, status=201, **fields):
    asked = {"kind": service.kind, "credentials": service.credentials, "api_url": service.url}
    return acme.owner.post("channels", status, soul=soul.removeprefix("souls/"), **asked | fields)


def saying(reply):
    """A model that answers from the latest message. Learning is told nothing."""

    def answer(asked):
        messages = asked.body["messages"]
        return reply(messages[-1]["content"]) if len(messages) > 1 else {"statements": []}

    return answer


@pytest.fixture
def hosts(monkeypatch):
    """Two workers."""
    monkeypatch.setattr(listening, "RENEW_SECONDS", 0.1)
    both = Host(), Host()
    for host in both:
        host.is_open = True
    yield both
    for host in both:
        host.close()
        for listener in host.listeners.values():
            listener.join()


@each_service
def test_only_what_the_service_accepts_is_kept(acme, soul, service, public, names, superuser):
    token = next(iter(service.credentials))
    names["inner.example"] = ["127.0.0.2"]
    refusals = {
        "does not accept": {"credentials": service.credentials | {token: service.token + "x"}},
        f"credentials.{token}: ": {"credentials": service.credentials | {token: "a b"}},
        "is required": {"credentials": {}},
        "api_url: Leads to a private": {"api_url": service.url.replace(HOST, "inner.example")},
    }
    for words, fields in refusals.items():
        assert words in connect(acme, soul, service, 400, **fields)["detail"]
    connect(acme, soul, service, 404, outsider_scopes=["org:nowhere"])
    assert acme.owner.get("channels")["results"] == []

    added = connect(acme, soul, service, api_url=None)

    path = f"channels/{added['id']}"
    assert added["webhook_url"].startswith("https://soulkeep.example/channels/")
    assert rows_holding(superuser, ["t0ken", b"t0ken".hex()]) == set()
    assert len(acme.owner.get("keys")["results"]) == 1
    connect(acme, soul, service, 409)
    acme.member("bo", "org:*").get(path, 403)
    service.token += "2"
    assert "does not accept" in acme.owner.post(f"{path}/check", 200)["problem"]
    assert acme.owner.patch(path, credentials={token: service.token})["problem"] is None
    names[HOST] = ["127.0.0.2"]  # Each library's every request passes the guard.
    assert "private address" in acme.owner.post(f"{path}/check", 200)["problem"]
    acme.owner.delete(path)
    assert acme.owner.get("channels")["results"] == []


def test_a_missing_extra_is_named(acme, soul, service, monkeypatch):
    monkeypatch.setattr("soulkeep.lib.extras.find_spec", lambda name: None)

    assert "EXTRAS=telegram" in connect(acme, soul, service, 503)["detail"]


def test_commands(acme, soul, service, command, monkeypatch):
    def run(*arguments):
        outcome = command("channel", *arguments)
        return outcome.out + outcome.err

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"token": "42:t0ken"}')))
    adding = ["add", "telegram", "Aria", "--credentials", "-", "--api-url", service.url]

    assert "A worker listens" in run(*adding)
    channel = acme.owner.get("channels")["results"][0]["id"]
    assert "@aria_bot" in run("list")
    assert "works" in run("check", channel)
    assert "None yet" in run("rooms", channel)
    assert "Removed" in run("remove", channel)


@each_service
def test_an_event_is_signed_stored_and_answered_once_in_order(bot, service, model):
    model.answer = saying(lambda said: f"Re: {said}")
    for number in range(8):
        service.say(ANA, f"Question {number}")
        service.deliver_again()
    body = service.latest[0]
    forged = {name: value[:-1] + "é" for name, value in service.signature(body).items()}
    assert [service.post(body, headers).status_code for headers in ({}, forged)] == [401, 401]
    assert service.sent == []

    assert [sent.text for sent in bot.work()] == [f"Re: Question {n}" for n in range(8)]

    service.deliver_again()
    assert (bot.work(), service.rate_limited) == ([], 0)
    last = next(asked for asked in model.asked if "Question 7" in asked.text)
    assert {"role": "assistant", "content": "Re: Question 6"} in last.body["messages"]
    odd = [
        b"[]",
        b"{",
        b"{}",
        b'{"message": {"chat": 1}, "event": [], "entry": [{"changes": 1}]}',
    ]
    assert [service.post(each).status_code for each in odd] == [400, 400, 200, 200]


@each_service
def test_a_reply_keeps_to_the_services_limits_through_its_errors(acme, bot, service, model):
    model.answer = saying(lambda said: "<!channel> @everyone **a < b**\n\n" + "word & " * 3000)
    service.say(ANA, "Go on", ROOM)
    service.failures = [(502, b"Bad Gateway"), service.slow_down]
    run_due_jobs()
    assert acme.owner.get(bot.path)["problem"] == "The service answered 502."
    for seconds in (3, 10):
        bot.wait(seconds=seconds)
        run_due_jobs()
    assert service.sent == service.failures == []

    parts = bot.work()

    assert sum(part.text.count("word") for part in parts) == 3000
    assert "@everyone" not in parts[0].markup
    bold = {"telegram": "<b>a &lt; b</b>", "slack": "*a &lt; b*", "whatsapp": "*a < b*"}
    assert bold[service.kind] in parts[0].markup
    assert (acme.owner.get(bot.path)["problem"], service.rate_limited) == (None, 0)
    service.failures = [service.blocked]
    service.say(BO, "/help".replace("/", service.mark))
    assert bot.work() == []
    assert "I am Aria" in bot.ask(BO, "/help")


def test_a_failure_is_retried_and_then_owned_up_to(bot, service, model, monkeypatch):
    outcomes = [503]
    model.answer = saying(lambda said: outcomes.pop() if outcomes else "Fine.")
    assert bot.ask(ANA, "How are you today?") == "Fine."

    hear = answering.talking.hear
    monkeypatch.setattr(answering.talking, "hear", lambda occasion: [hear(occasion)][1])
    assert bot.ask(ANA, "And tomorrow?") == answering.SORRY
    assert bot.ask(ANA, "/memory").count("And tomorrow?") == 1


@only(Slack)
def test_slack_checks_its_address_and_gets_no_token_sent_elsewhere(bot, service):
    body = json.dumps({"type": "url_verification", "challenge": "<b>"}).encode()

    assert service.post(body).content == b"<b>"
    assert service.post(body, service.signature(body, age=301)).status_code == 401
    message = service.say(ANA, "!help", ROOM)
    assert [sent.thread for sent in bot.work()] == [message]
    assert bot.acme.owner.get(f"{bot.path}/rooms")["results"][0]["name"] == "#team"
    with Slack.running() as other:
        other.answer = lambda *asked: pytest.fail("The token was sent to another address.")
        assert "could not make out" in bot.ask(ANA, "", picture=f"{other.url}/files-pri/1")


@only(WhatsApp)
def test_whatsapp_checks_its_address(bot, service):
    def answer(token):
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "1158"}
        return Client(HTTP_HOST="localhost").get(urlsplit(service.webhook).path, query)

    assert (answer("made-up").content, answer("guessed").status_code) == (b"1158", 401)


def test_a_group_that_becomes_a_supergroup_is_the_same_room(acme, bot, service):
    bot.ask(ANA, "/help", ROOM)

    service.say(ANA, "", ROOM, migrate_to_chat_id=-100)

    assert [room["address"] for room in acme.owner.get(f"{bot.path}/rooms")["results"]] == ["-100"]


def test_with_no_public_address_one_worker_polls_at_a_time(acme, soul, service, hosts):
    def answers(count):
        service.say(ANA, "/help")
        eventually(lambda: not service.updates)
        run_due_jobs()
        assert len(service.sent) == count

    added = connect(acme, soul, service)
    assert (added["webhook_url"], added["listens"]) == (None, True)

    for host in hosts:
        host.take_up_unheard(acme.operator)
    answers(1)
    assert ([len(host.listeners) for host in hosts], service.conflicts) == ([1, 0], 0)

    hosts[0].close()
    next(iter(hosts[0].listeners.values())).join()
    hosts[1].take_up_unheard(acme.operator)
    answers(2)
    acme.owner.delete(f"channels/{added['id']}")
    eventually(lambda: not next(iter(hosts[1].listeners.values())).is_alive())


def test_a_real_worker_listens_and_hands_over_as_it_stops(acme, soul, service, names, monkeypatch):
    names["127.0.0.1"] = ["127.0.0.1"]
    monkeypatch.setenv("SOULKEEP_ALLOWED_NETWORKS", "127.0.0.1")
    connect(acme, soul, service, api_url=service.url.replace(HOST, "127.0.0.1"))
    service.say(ANA, "/help")

    with worker("listening") as process:
        eventually(lambda: service.sent)
        assert unheard_channels(acme.operator) == []
        process.terminate()
        process.wait()

    assert (len(service.sent), len(unheard_channels(acme.operator))) == (1, 1)


@only(Slack)
def test_socket_mode_acknowledges_what_is_stored_and_reconnects(acme, soul, service, hosts):
    with service.socket_mode():
        credentials = {"bot_token": service.token, "app_token": "xapp-t0ken"}
        connect(acme, soul, service, credentials=credentials)
        hosts[0].take_up_unheard(acme.operator)
        for count in (1, 2):
            eventually(lambda: len(service.sockets) == count)  # noqa: B023
            service.say(ANA, "!help")
            eventually(lambda: len(service.acknowledged) == count)  # noqa: B023
            run_due_jobs()
            assert len(service.sent) == count
            service.sockets[-1].send(
                json.dumps({"type": "disconnect", "reason": "refresh_requested"})
            )
        hosts[0].close()
