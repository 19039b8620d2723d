"""Writers share their soul's embed job with each other and with its worker, and lose nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from uuid import UUID

import numpy as np
import pytest
from django.db import connection, connections, transaction

from memory.embedders import current_embedder
from memory.models import Embedding, Memory
from memory.services.vectors import EMBED_JOB, FEW, request_embedding, store_vectors, unembedded_in
from orgs.models import Job
from orgs.tenancy import org_transaction
from soulkeep.jobs import JOBS
from soulkeep.lib.prepared import database
from tests.cast import at_once, backlog, run_due_jobs
from tests.servers import eventually
from workers import leases, runner

PATIENCE = 30
WAITING = "SELECT FROM pg_locks WHERE NOT granted"


@contextmanager
def uncommitted(company, work):
    """Do `work` in another thread's transaction, which commits when the block ends."""
    done, commit = Event(), Event()

    def hold():
        try:
            with org_transaction(company.org.id):
                work()
                database().send_waiting()
                done.set()
                commit.wait(PATIENCE)
        finally:
            done.set()
            connections.close_all()

    with ThreadPoolExecutor(1) as thread:
        held = thread.submit(hold)
        try:
            assert done.wait(PATIENCE)
            yield
        finally:
            commit.set()
        held.result()


@pytest.fixture
def impatient(acme):
    """Any wait for a lock on this thread is an error."""
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = 1")
    yield
    connection.close()


@pytest.fixture
def ask(acme, soul):
    """A write's request for the job that is open, without its locks on the space and the chain."""
    acme.owner.remember(soul, "Likes quokkas")
    return lambda: request_embedding(acme.operator, soul_id(soul))


def soul_id(soul):
    return UUID(soul.removeprefix("souls/"))


def open_jobs(company):
    with org_transaction(company.org.id):
        return list(Job.objects.filter(kind=EMBED_JOB, finished_at=None))


def claimed_and_worked(company, soul):
    [job] = open_jobs(company)
    claimed = leases.claim(company.operator, job.id)
    assert not JOBS[EMBED_JOB].run(company.operator, soul_id(soul))
    return claimed


def finish(company, claimed):
    leases.finish(company.operator, claimed, more=False, backlog=JOBS[EMBED_JOB].backlog)


def assert_embedded(company, count):
    run_due_jobs()
    assert company.owner.get("status") == backlog()
    with org_transaction(company.org.id):
        assert Embedding.objects.count() == count


def test_a_write_waits_neither_for_another_nor_for_a_claim(acme, soul, ask, impatient):
    [job] = open_jobs(acme)

    for other in (ask, lambda: leases.claim(acme.operator, job.id)):
        with uncommitted(acme, other):
            acme.owner.remember(soul, "Likes wombats", layer="episodic")

    assert [(each.id, each.status) for each in open_jobs(acme)] == [(job.id, "running")]


def test_a_worker_waits_for_no_writer_and_leaves_the_job_open_for_it(acme, soul, ask, impatient):
    finished_soon = claimed_and_worked(acme, soul)

    with uncommitted(acme, ask):
        finish(acme, finished_soon)
        runner.run_job(JOBS, acme.org.id, finished_soon.id)
        assert [job.status for job in open_jobs(acme)] == ["queued"]

    assert_embedded(acme, 1)


def test_a_write_that_meets_a_closing_job_opens_another(acme, soul, ask, superuser):
    closing = claimed_and_worked(acme, soul)

    with ThreadPoolExecutor(1) as thread, uncommitted(acme, lambda: finish(acme, closing)):
        late = thread.submit(at_once, lambda: acme.owner.remember(soul, "Likes wombats"))
        eventually(lambda: superuser.execute(WAITING).rowcount)
    late.result()

    [job] = open_jobs(acme)
    assert job.id != closing.id
    assert_embedded(acme, 2)


def test_a_write_is_embedded_though_the_one_that_opened_its_job_rolls_back(acme, soul, superuser):
    def open_and_fail():
        request_embedding(acme.operator, soul_id(soul))
        database().send_waiting()
        transaction.set_rollback(True)

    with ThreadPoolExecutor(1) as thread, uncommitted(acme, open_and_fail):
        second = thread.submit(at_once, lambda: acme.owner.remember(soul, "Likes wombats"))
        eventually(lambda: superuser.execute(WAITING).rowcount)
    second.result()

    assert_embedded(acme, 1)


def test_writers_that_race_a_worker_are_all_embedded(acme, soul):
    def writer(name):
        return lambda: [acme.owner.remember(soul, f"{name} {n}") for n in range(5)]

    at_once(*map(writer, "abc"), lambda: [run_due_jobs() for _ in range(30)])

    assert_embedded(acme, 15)


def test_a_backlog_gives_way_to_fresh_writes_in_any_soul_of_its_org(acme, soul, monkeypatch):
    monkeypatch.setattr("memory.services.vectors.SLICE_MEMORIES", 2)
    busy, quiet = acme.soul("Busy"), acme.soul("Quiet")
    acme.owner.remember(quiet, "Likes quokkas")
    for each in (soul, busy):
        acme.owner.post(
            f"{each}/memories/batch", memories=[{"content": f"Row {n}"} for n in range(FEW + 1)]
        )
    acme.owner.remember(soul, "Likes wombats")

    assert JOBS[EMBED_JOB].run(acme.operator, soul_id(soul))

    with org_transaction(acme.org.id):
        embedded = Embedding.objects.values_list("memory__content", flat=True)
        assert sum(text.startswith("Likes") for text in embedded) == 2
        assert unembedded_in(soul_id(busy)).count() == FEW + 1


def test_storing_vectors_and_changing_state_do_not_wait_for_each_other(acme, soul, ask, impatient):
    def retire():
        with org_transaction(acme.org.id):
            assert Memory.ungated.update(state=Memory.State.RETIRED) == 1

    def store():
        with org_transaction(acme.org.id):
            vectors = {Memory.objects.get().id: [np.ones(8)]}
            store_vectors(acme.operator, current_embedder().name, vectors)

    for first, second in [(retire, store), (store, retire)]:
        with uncommitted(acme, first):
            second()

        assert acme.owner.get("status")["memories_unembedded"] == 0


def test_a_memory_whose_deletion_is_undone_still_gets_its_vector(acme, soul, ask, impatient):
    def delete_and_undo():
        Memory.ungated.all().delete()
        transaction.set_rollback(True)

    with uncommitted(acme, delete_and_undo):
        assert JOBS[EMBED_JOB].run(acme.operator, soul_id(soul))

    assert_embedded(acme, 1)
