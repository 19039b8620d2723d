from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest
from django.db import connection
from django.utils import timezone

from memory.embedders import LocalEmbedder
from memory.models import Embedding, Memory
from orgs.models import Job
from orgs.services.jobs import enqueue, retry_failed_jobs
from orgs.tenancy import org_transaction
from soulkeep.jobs import JOBS
from soulkeep.lib.redis import redis_client
from soulkeep.tasks import sweep
from tests.cast import at_once, run_due_jobs
from workers import leases, runner


def the_job(company):
    [job] = company.owner.get("jobs")["results"]
    return job


def vectors(company):
    with org_transaction(company.org.id):
        return Embedding.objects.count()


def test_a_write_queues_one_message_that_holds_only_ids(acme, soul):
    acme.owner.remember(soul, "Likes quokkas")
    acme.owner.remember(soul, "Likes wombats")

    [message] = redis_client().lrange("soulkeep", 0, -1)
    assert the_job(acme)["id"].encode() in message
    assert b"quokka" not in message


def test_a_job_is_visible_to_its_creator_and_to_admins(acme, soul):
    ana, bo = acme.member("ana"), acme.member("bo")
    ana.remember(soul, "a")
    path = f"jobs/{the_job(acme)['id']}"

    assert ana.get(path)["status"] == "queued"
    bo.get(path, 404)
    run_due_jobs()
    assert ana.get(path)["status"] == "done"


def test_the_sweep_resends_what_the_broker_lost(acme, soul):
    acme.owner.remember(soul, "a")
    redis_client().flushall()

    sweep()

    [message] = redis_client().lrange("soulkeep", 0, -1)
    assert the_job(acme)["id"].encode() in message


def test_a_message_delivered_three_times_runs_its_job_once(acme, soul):
    acme.owner.load(soul, ["a", "b"])
    deliver = partial(runner.run_job, JOBS, acme.org.id, the_job(acme)["id"])

    at_once(deliver, deliver)
    deliver()

    assert (the_job(acme)["status"], the_job(acme)["attempts"], vectors(acme)) == ("done", 1, 2)


def test_a_dead_workers_job_is_taken_over_when_its_lease_ends(acme, soul, time_machine):
    acme.owner.remember(soul, "a")
    abandoned = leases.claim(acme.operator, the_job(acme)["id"])
    run_due_jobs()
    assert (the_job(acme)["status"], vectors(acme)) == ("running", 0)

    time_machine.move_to(timezone.now() + leases.LEASE)
    run_due_jobs()
    leases.fail(acme.operator, abandoned, error="Too late to matter")

    assert (the_job(acme)["status"], the_job(acme)["error"], vectors(acme)) == ("done", "", 1)


def test_a_write_while_the_job_runs_makes_it_run_again(acme, soul):
    acme.owner.remember(soul, "a")
    running = leases.claim(acme.operator, the_job(acme)["id"])

    acme.owner.remember(soul, "b")
    leases.finish(acme.operator, running, more=False, backlog=JOBS["embed"].backlog)

    assert the_job(acme)["status"] == "queued"


def test_a_job_that_is_asked_for_while_it_runs_runs_again(acme):
    enqueue(acme.operator, "make_checkpoint", acme.org.id)
    running = leases.claim(acme.operator, the_job(acme)["id"])

    enqueue(acme.operator, "make_checkpoint", acme.org.id)
    leases.finish(acme.operator, running, more=False)

    assert the_job(acme)["status"] == "queued"


def test_a_failing_job_backs_off_and_then_fails_visibly(
    acme, soul, monkeypatch, time_machine, caplog
):
    def choke(embedder, texts):
        raise ValueError(f"Cannot read {texts}")

    acme.owner.remember(soul, "Likes quokkas")
    time_machine.move_to(timezone.now(), tick=False)
    with monkeypatch.context() as patch:
        patch.setattr(LocalEmbedder, "embed_passages", choke)
        for attempt, wait in enumerate([5, 10, 20, 40, 80], start=1):
            run_due_jobs()
            time_machine.shift(wait - 1)
            run_due_jobs()
            assert the_job(acme)["attempts"] == attempt
            time_machine.shift(1)

    assert (the_job(acme)["status"], the_job(acme)["error"]) == ("failed", "ValueError")
    assert "ValueError" in caplog.text
    assert "quokka" not in caplog.text
    retry_failed_jobs(acme.operator)
    run_due_jobs()
    assert vectors(acme) == 1


def test_a_job_that_keeps_killing_its_worker_ends_as_failed(acme, soul, time_machine):
    acme.owner.remember(soul, "a")
    for _ in range(leases.MOST_ATTEMPTS):
        assert leases.claim(acme.operator, the_job(acme)["id"])
        time_machine.move_to(timezone.now() + leases.LEASE + timedelta(seconds=1))

    run_due_jobs()

    assert the_job(acme)["status"] == Job.Status.FAILED


def test_a_memory_erased_while_the_model_runs_gets_no_vector(acme, soul, monkeypatch):
    acme.owner.load(soul, ["kept", "erased"])
    embed = LocalEmbedder.embed_passages

    def erase_meanwhile(embedder, texts):
        with org_transaction(acme.org.id):
            Memory.ungated.filter(id=Memory.objects.latest("id").id).delete()
        return embed(embedder, texts)

    monkeypatch.setattr(LocalEmbedder, "embed_passages", erase_meanwhile)
    run_due_jobs()

    assert (the_job(acme)["status"], vectors(acme)) == ("done", 1)


def test_the_sweep_takes_orgs_in_turn(acme, globex):
    for company, count in [(acme, 30), (globex, 2)]:
        for _ in range(count):
            enqueue(company.operator, "embed", uuid4())

    orgs = [org_id for org_id, _ in leases.due_jobs()]

    assert orgs[:4] == [acme.org.id, globex.org.id] * 2
    assert orgs.count(acme.org.id) == leases.SWEPT_PER_ORG


def test_a_job_is_not_queued_by_a_write_that_rolls_back(acme):
    with pytest.raises(ZeroDivisionError), org_transaction(acme.org.id):  # noqa: PT012
        enqueue(acme.operator, "embed", uuid4())
        raise ZeroDivisionError

    assert (leases.due_jobs(), redis_client().llen("soulkeep")) == ([], 0)


def test_an_admin_cancels_a_running_job_and_retries_it(acme, soul):
    ana = acme.member("ana")
    ana.remember(soul, "a")
    path = f"jobs/{the_job(acme)['id']}"
    running = leases.claim(acme.operator, the_job(acme)["id"])
    acme.owner.post(f"{path}/retry", 409)

    ana.post(f"{path}/cancel", 403)
    assert acme.owner.post(f"{path}/cancel", 200)["is_cancelled"]
    leases.finish(acme.operator, running, more=True)
    retry_failed_jobs(acme.operator)
    run_due_jobs()

    assert (the_job(acme)["status"], vectors(acme)) == ("failed", 0)
    acme.owner.post(f"{path}/retry", 202)
    run_due_jobs()
    assert (the_job(acme)["status"], vectors(acme)) == ("done", 1)


def test_a_job_whose_connection_is_lost_is_not_left_to_its_lease(
    acme, soul, superuser, monkeypatch
):
    acme.owner.remember(soul, "a")
    running = leases.claim(acme.operator, the_job(acme)["id"])
    close = leases._close

    def die_once(*arguments):
        monkeypatch.setattr(leases, "_close", close)
        pid = connection.connection.info.backend_pid
        superuser.execute("SELECT pg_terminate_backend(%s, 30000)", [pid])
        close(*arguments)

    monkeypatch.setattr(leases, "_close", die_once)

    leases.finish(acme.operator, running, more=False)

    assert the_job(acme)["status"] == "done"
