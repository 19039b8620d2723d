"""One org's flood does not starve another, and two schedulers do not double a job."""

import json
import socket
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from threading import Event, Semaphore
from types import SimpleNamespace
from urllib.parse import urlsplit
from uuid import UUID, uuid4

import httpx2
import pytest
from django.db import OperationalError, connections
from django.utils import timezone
from redis import RedisError

from orgs.services import waking
from orgs.services.jobs import enqueue
from orgs.tenancy import org_transaction
from soulkeep import tasks
from soulkeep.jobs import JOBS
from soulkeep.lib import redis
from soulkeep.lib.redis import redis_client
from tests.cast import at_once, backlog, run_due_jobs
from workers import dispatching, runner, turns

PATIENCE = 30


def queue(company, kind, count):
    with org_transaction(company.org.id):
        for _ in range(count):
            enqueue(company.operator, kind, uuid4())


def messages():
    """Take the broker's messages, in the order that a worker would."""
    while message := redis_client().rpop("soulkeep"):
        yield tuple(map(UUID, json.loads(b64decode(json.loads(message)["body"]))[0]))


def kinds(company):
    return sorted(job["kind"] for job in company.owner.get("jobs?limit=200")["results"])


def test_a_job_behind_a_flood_waits_for_only_a_few(acme, globex, monkeypatch):
    ran = []
    monkeypatch.setitem(JOBS, "note", runner.Handler(lambda access, _: ran.append(access.org.name)))
    queue(acme, "note", 40)
    queue(globex, "note", 1)

    for message in messages():
        dispatching.take_turn(JOBS, *message)

    assert ran.index("Globex") == waking.MESSAGES_PER_ORG
    assert len(ran) == 41  # With no sweep: each job sent for the next.


def test_sweeps_repeat_a_message_only_once_it_seems_lost(acme, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    queue(acme, "embed", 2)

    for _ in range(5):
        tasks.sweep()
    assert len(list(messages())) == 2

    time_machine.shift(waking.PATIENCE_SECONDS + 1)
    tasks.sweep()
    assert len(list(messages())) == 2


def test_long_imports_leave_threads_for_other_work(acme, globex, monkeypatch):
    began, released, ran = Semaphore(0), Event(), []

    def long_import(access, subject_id):
        began.release()
        return not released.wait(PATIENCE)

    def on_a_thread(*message):
        dispatching.take_turn(JOBS, *message)
        connections.close_all()

    monkeypatch.setattr(dispatching, "seats", turns.Seats(4))
    monkeypatch.setitem(JOBS, "import_soul", JOBS["import_soul"]._replace(run=long_import))
    monkeypatch.setitem(JOBS, "note", runner.Handler(lambda access, _: ran.append(access.org.name)))
    queue(acme, "import_soul", 8)
    queue(acme, "note", 1)
    with ThreadPoolExecutor(2) as threads:
        try:
            for _ in range(2):
                threads.submit(on_a_thread, *next(messages()))
                assert began.acquire(timeout=PATIENCE)
            queue(globex, "note", 1)
            for _ in range(3):
                for message in messages():
                    dispatching.take_turn(JOBS, *message)
                tasks.sweep()

            assert (ran, began.acquire(blocking=False)) == (["Globex", "Acme"], False)
        finally:
            released.set()
    for message in messages():
        dispatching.take_turn(JOBS, *message)

    assert acme.owner.get("status")["jobs_pending"] == 0


def test_no_org_and_no_slow_work_holds_every_seat():
    seats, (a, b, c) = turns.Seats(4), (uuid4() for _ in range(3))

    def granted(*asked):
        with ExitStack() as held:
            return [held.enter_context(seats.taken(org, is_slow=slow)) for org, slow in asked]

    assert granted(*[(a, False)] * 4, (b, False)) == [True, True, True, False, True]
    assert granted((a, True), (a, True), (b, True), (c, True), (c, False))[3:] == [False, True]
    assert (seats.call_back(), seats.call_back()) == ({a, c}, set())


def test_an_orgs_tasks_leave_a_seat_for_its_chats():
    seats, org = turns.Seats(4), uuid4()

    with ExitStack() as held:
        granted = [
            held.enter_context(seats.taken(org, is_slow=True, is_awaited=JOBS[kind].is_awaited))
            for kind in ["task"] * 3 + ["answer_chat"] * 2
        ]

    assert granted == [True, True, False, True, False]


def test_a_chat_that_found_no_seat_gets_the_next(acme, monkeypatch):
    ran = []

    def note(name):
        return lambda access, subject_id: ran.append(name)

    monkeypatch.setattr(dispatching, "seats", turns.Seats(4))
    monkeypatch.setitem(JOBS, "note", runner.Handler(note("note")))
    monkeypatch.setitem(JOBS, "answer_chat", JOBS["answer_chat"]._replace(run=note("chat")))
    queue(acme, "answer_chat", 1)
    [chat] = messages()
    queue(acme, "note", 10)
    first, *_ = messages()
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(dispatching.seats.taken(acme.org.id, is_slow=True, is_awaited=True))
        dispatching.take_turn(JOBS, *chat)
    redis_client().delete(f"soulkeep:sent:{acme.org.id}")
    monkeypatch.setattr(waking, "MESSAGES_PER_ORG", 20)

    dispatching.take_turn(JOBS, *first)
    for message in messages():
        dispatching.take_turn(JOBS, *message)

    assert ran.index("chat") <= dispatching.MESSAGES_PER_ORG + 1


def test_an_org_whose_requests_hang_leaves_web_threads_for_others(acme, globex, live, settings):
    address = urlsplit(live)
    head = (
        f"POST /api/v1/scopes HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: 99999\r\n"
        f"Authorization: Bearer {acme.owner.key}\r\n\r\n"
    )
    with ExitStack() as stalled:
        for _ in range(3 * settings.WEB_THREADS):  # Each waits for a body that does not come.
            link = stalled.enter_context(socket.create_connection((address.hostname, address.port)))
            link.sendall(head.encode())

        for path, key in [("api/v1/souls", globex.owner.key), ("readyz", "none")]:
            headers = {"Authorization": f"Bearer {key}"}
            assert (
                httpx2.get(f"{live}/{path}", headers=headers, timeout=PATIENCE).status_code == 200
            )


def test_two_schedulers_start_each_routine_once(acme, soul, time_machine):
    said = [f"User: Plan milestone {n}\nAgent: Start with the critical path." for n in range(10)]
    acme.owner.load(soul, said, layer="episodic")
    acme.owner.patch("policy", retention=[{"kind": "personal", "days": 30}])
    tasks.follow_schedules()
    run_due_jobs()
    before = kinds(acme)
    time_machine.move_to(timezone.now() + timedelta(days=1))

    def both_schedulers():
        at_once(*[tasks.tidy, tasks.follow_schedules] * 2)
        run_due_jobs()
        return kinds(acme)

    first = both_schedulers()
    time_machine.shift(timedelta(seconds=20))

    assert both_schedulers() == first
    for kind in ("dream", "make_checkpoint", "apply_retention"):
        assert first.count(kind) == before.count(kind) + 1, first


def test_one_orgs_trouble_does_not_stop_the_round(acme, globex, monkeypatch, caplog):
    def follow(access):
        if access.org == acme.org:
            raise OperationalError("Likes quokkas")

    monkeypatch.setattr(tasks, "follow_embedder", follow)

    tasks.tidy()

    assert (kinds(acme), kinds(globex)) == ([], ["make_checkpoint"])
    assert ("OperationalError" in caplog.text, "quokka" in caplog.text) == (True, False)


def test_a_redis_that_hangs_is_waited_for_once(settings):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.REDIS_URL = f"redis://127.0.0.1:{silent.getsockname()[1]}?socket_timeout=0.05"
        client = redis.redis_client.__wrapped__()

        with pytest.raises(RedisError, match="Timeout reading"):
            client.ping()
        with pytest.raises(RedisError, match="a moment ago"):
            client.ping()


@pytest.mark.parametrize(
    ("waiting", "gathers"), [(1, True), (dispatching.ENOUGH_GATHERED + 1, False)]
)
def test_a_stream_of_writes_shares_an_embed_job(
    acme, soul, monkeypatch, time_machine, waiting, gathers
):
    time_machine.move_to(timezone.now(), tick=False)
    acme.owner.load(soul, [f"Fact {n}" for n in range(waiting)])
    clock = SimpleNamespace(sleep=lambda seconds: acme.owner.remember(soul, "Meanwhile"))
    monkeypatch.setattr(dispatching, "time", clock)

    dispatching.take_turn(JOBS, *next(messages()))

    assert (acme.owner.get("status"), kinds(acme)) == (backlog(), ["embed"])
    assert ("Meanwhile" in acme.owner.contents(soul)) == gathers
