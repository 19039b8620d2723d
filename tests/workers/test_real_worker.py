"""Dreams on a real Celery worker, in a process of its own, through the real broker."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from common.redis import redis_client
from soulkeep.runtime import broker, installation
from tests.servers import eventually
from workers.celery import app

pytestmark = pytest.mark.journey


@contextmanager
def worker(name):
    command = [sys.executable, "-m", "celery", "--quiet", "--app=workers.celery", "worker"]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "soulkeep.settings", "C_FORCE_ROOT": "1"}
    with subprocess.Popen(
        [*command, "--pool=threads", "--concurrency=3", f"--hostname={name}"], env=environment
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def dream(acme, soul):
    """A queued dream, which will make one procedure and one proposal."""
    turns = [f"User: Plan milestone {n}\nAgent: Start with the critical path." for n in range(10)]
    acme.owner.load(soul, turns, layer="episodic")
    return acme.owner.post(f"{soul}/dream", 202)["job_id"]


def assert_dreamt_once(acme, soul, job_id):
    eventually(lambda: acme.owner.get(f"jobs/{job_id}")["status"] == "done")
    actions = [entry["action"] for entry in acme.owner.get(f"{soul}/chain")["results"]]
    assert actions.count("dream.completed") == actions.count("evolution.proposed") == 1
    assert len(acme.owner.contents(soul, "layer=procedural")) == 1
    assert len(acme.owner.get("mutations")["results"]) == 1
    assert acme.owner.get(f"{soul}/verify")["valid"]


def test_a_message_delivered_three_times_makes_one_dream(acme, soul, dream):
    app.send_task("run_job", [str(acme.org.id), dream])

    with worker("one"):
        assert_dreamt_once(acme, soul, dream)
        app.send_task("run_job", [str(acme.org.id), dream])
        eventually(
            lambda: not redis_client().llen("soulkeep") and not redis_client().hlen("unacked")
        )
        assert_dreamt_once(acme, soul, dream)


def test_a_worker_killed_in_mid_dream_is_replaced_by_another(acme, soul, dream, superuser):
    waiting = "SELECT FROM pg_locks WHERE NOT granted AND relation = 'cognition_finding'::regclass"
    with superuser.transaction():
        superuser.execute("LOCK cognition_finding")  # It then stops with its step half written.
        with worker("first"):
            eventually(lambda: superuser.execute(waiting).rowcount)
    assert acme.owner.get(f"jobs/{dream}")["status"] == "running"
    for table in ("orgs_job", "orgs_duejob"):  # A minute passes.
        superuser.execute(f"UPDATE {table} SET due_at = due_at - interval '61 seconds'")

    def sweep():  # As the scheduler keeps doing: a message that died with the worker holds one up.
        if not redis_client().llen("soulkeep"):
            app.send_task("sweep")
        return acme.owner.get(f"jobs/{dream}")["status"] == "done"

    with worker("second"):
        eventually(sweep)
        assert_dreamt_once(acme, soul, dream)


def test_the_sweep_finishes_what_the_broker_lost_or_never_heard_of(acme, soul, dream, runtime):
    redis_client().flushall()
    runtime.stop("broker")
    try:
        other = acme.owner.post(f"{soul}/reflect", 202)["job_id"]
    finally:
        runtime.start("broker", broker.command(installation.current_home()), os.environ)
        eventually(installation.current_home().broker_socket.exists)

    with worker("one"):
        app.send_task("sweep")
        assert_dreamt_once(acme, soul, dream)
        eventually(lambda: acme.owner.get(f"jobs/{other}")["status"] == "done")
