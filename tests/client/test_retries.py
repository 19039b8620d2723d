"""Both clients, against answers that a healthy server does not give."""

import pickle
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx
import pytest
from soulkeep_client import (
    ApiError,
    Retries,
    ServerError,
    Throttled,
    UnexpectedAnswer,
    Unreachable,
)

URL = "http://127.0.0.1"
BORN = {"id": "1", "did": "did:soul:aria", "name": "Aria"}


class Script:
    """Gives its answers in turn, and then the last one for ever."""

    def __init__(self, *answers):
        self.answers, self.requests = list(answers), []

    def __call__(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return httpx.Response(answer.status_code, headers=answer.headers, content=answer.content)


def refusal(status, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return httpx.Response(status, json={"detail": "Not now."}, headers=headers)


def born(**more):
    return httpx.Response(201, json=BORN | more)


def test_a_write_keeps_its_key_and_backs_off(client, pauses):
    script = Script(httpx.ConnectError("Down."), refusal(503), refusal(502), born())
    keep = client(URL, "k", script)

    assert keep.birth("Aria").name == "Aria"
    keep.birth("Aria")

    *attempts, next_write = [request.headers["Idempotency-Key"] for request in script.requests]
    assert attempts == [attempts[0]] * 4
    assert next_write != attempts[0]
    assert 0.25 <= pauses[0] <= 0.5 <= pauses[1] <= 1 <= pauses[2] <= 2


def test_an_upload_is_sent_whole_each_time(client, pauses):
    script = Script(refusal(503), born())

    client(URL, "k", script).awaken(b"the file")

    assert [b"the file" in request.content for request in script.requests] == [True, True]


@pytest.mark.parametrize("status", [301, 400, 401, 403, 404, 409, 413, 422])
def test_a_refusal_is_not_retried(client, pauses, status):
    script = Script(refusal(status, "1"), born())

    with pytest.raises(ApiError, match="Not now") as refused:
        client(URL, "k", script).birth("Aria")

    assert (refused.value.status, len(script.requests), pauses) == (status, 1, [])


def test_retry_after_is_obeyed(client, pauses):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    script = Script(refusal(429, "7"), refusal(503, later), refusal(429, "soon"), born())

    client(URL, "k", script, retries=Retries(longest_pause=3600)).birth("Aria")

    assert pauses[0] == 7
    assert 3000 < pauses[1] <= 3600
    assert pauses[2] <= 2


def test_too_long_a_wait_is_left_to_the_caller(client, pauses):
    with pytest.raises(Throttled) as refused:
        client(URL, "k", Script(refusal(429, "3600"))).birth("Aria")

    copy = pickle.loads(pickle.dumps(refused.value))  # As a task queue would pass it on.
    assert (copy.status, copy.retry_after, pauses) == (429, 3600, [])


@pytest.mark.parametrize(
    ("answer", "error"),
    [(httpx.ReadTimeout("Slow."), Unreachable), (httpx.Response(502, text="<h1>"), ServerError)],
)
def test_attempts_run_out(client, pauses, answer, error):
    script = Script(answer)

    with pytest.raises(error):
        client(URL, "k", script, retries=Retries(attempts=2)).birth("Aria")

    assert (len(script.requests), len(pauses)) == (2, 1)


def test_added_fields_are_kept(client):
    assert client(URL, "k", Script(born(aura="blue"))).birth("Aria").info.aura == "blue"


def test_another_kind_of_server_is_named(client):
    with pytest.raises(UnexpectedAnswer, match="check the URL"):
        client(URL, "k", Script(httpx.Response(200, text="<html>"))).soul("Aria")


@pytest.mark.parametrize("ending", ["", "/", "/api/v1", "/api/v1/"])
def test_the_key_goes_only_to_the_server(client, ending):
    script = Script(born())
    keep = client(f"{URL}/souls{ending}", "k\n", script)

    keep.request("GET", "/status?a=1", b=2)
    with pytest.raises(ValueError, match="not under"):
        keep.request("GET", f"{URL}:81/souls/api/v1/status")

    [request] = script.requests
    assert request.url == f"{URL}/souls/api/v1/status?a=1&b=2"
    assert request.headers["Authorization"] == "Bearer k"


@pytest.mark.parametrize(("url", "key"), [(None, "k"), ("localhost", "k"), (URL, ""), (URL, "é")])
def test_a_bad_address_or_key_is_refused_at_once(client, monkeypatch, url, key):
    monkeypatch.setenv("SOULKEEP_KEY", "someone-elses")

    with pytest.raises(ValueError, match="SOULKEEP_"):
        client(url, key)
