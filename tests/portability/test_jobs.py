"""Imports and exports under `Prefer: respond-async`."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from soulkeep.jobs import JOBS
from soulkeep.portability.services import exporting, importing, transfers
from tests.cast import all_rows, at_once, run_due_jobs
from tests.portability.files import download, entries, parsed, path_of, soul_file
from tests.servers import eventually
from workers import runner

ASYNC = {"Prefer": "respond-async"}


def queue_import(caller, content, **fields):
    return (
        f"jobs/{caller.upload('souls/import', 'a.soul', content, 202, ASYNC, **fields)['job_id']}"
    )


def queue_export(caller, soul):
    return f"jobs/{caller.expect(202, 'GET', f'{soul}/export', None, ASYNC)['job_id']}"


def staged(superuser):
    return [
        row
        for row in all_rows(superuser)
        if row.startswith(("portability_chunk", "portability_transfer"))
    ]


@pytest.mark.journey
def test_a_soul_goes_in_and_out_with_progress(acme, superuser):
    job = queue_import(
        acme.owner,
        soul_file(*({"content": f"Fact {n}"} for n in range(2100))),
        password="hunter two",
    )
    assert not [
        row for row in staged(superuser) if b"hunter".hex() in row or b"soul.json".hex() in row
    ]

    run_due_jobs_but_embedding(acme)

    done = acme.owner.get(job)
    assert (done["status"], done["result"]["imported"]) == ("done", {"semantic": 2100})
    assert staged(superuser) == []
    soul = path_of(done["result"])
    assert acme.owner.get(f"{soul}/verify")["memories_checked"] == 2100
    job = queue_export(acme.owner, soul)
    acme.owner.get(f"{job}/file", 409)
    run_due_jobs_but_embedding(acme)
    assert acme.owner.get(job)["progress"] == {
        "stage": "Writing the trust chain",
        "done": 3,
        "total": 3,
    }
    assert len(entries(parsed(download(acme.owner, f"{job}/file")))) == 2100


def _subject(superuser, job):
    return superuser.execute(
        "SELECT subject_id FROM orgs_job WHERE id = %s", [job.removeprefix("jobs/")]
    ).fetchone()[0]


def run_due_jobs_but_embedding(acme):
    for job in acme.owner.get("jobs")["results"]:
        if job["kind"] != "embed":
            runner.run_job(JOBS, acme.org.id, job["id"])


def test_run_twice_at_once_it_imports_once(acme, soul, superuser):
    queued = acme.owner.upload(f"{soul}/memories/import", "a.csv", b"content\nTea", 202, ASYNC)
    transfer = _subject(superuser, queued["job_id"])

    at_once(*[lambda: transfers.carry_out(acme.operator, transfer)] * 2)
    run_due_jobs()

    assert len(acme.owner.get(f"{soul}/memories")["results"]) == 1
    assert acme.owner.get(f"jobs/{queued['job_id']}")["status"] == "done"


def test_a_refusal_fails_the_job_at_once_and_leaves_nothing(acme, superuser):
    job = queue_import(acme.owner, soul_file({"content": "a", "importance": 0}))

    run_due_jobs()

    failed = acme.owner.get(job)
    assert (failed["status"], failed["attempts"]) == ("failed", 1)
    assert "importance" in failed["error"]
    assert staged(superuser) == []


def test_a_job_has_the_powers_that_its_asker_has_when_it_runs(acme):
    ana = acme.member("ana", role="admin")
    job = queue_import(ana, soul_file())
    acme.owner.patch(f"members/{ana.user_id}", role="member")

    run_due_jobs()

    assert "Only an admin" in acme.owner.get(job)["error"]
    acme.owner.get("souls/Mote", 404)


def test_a_long_job_shows_its_progress_and_can_be_cancelled(acme, monkeypatch):
    job, store = queue_import(acme.owner, soul_file({"content": "a"})), importing._store
    all_read = {"stage": "Reading memories", "done": 1, "total": 1}
    monkeypatch.setattr("workers.keeper.RENEW_SECONDS", 0.02)

    def from_outside():
        eventually(lambda: acme.owner.get(job)["progress"] == all_read)
        acme.owner.post(f"{job}/cancel", 200)

    monkeypatch.setattr(
        importing, "_store", lambda *a, **k: (at_once(from_outside), store(*a, **k))[1]
    )

    run_due_jobs()

    assert acme.owner.get(job)["error"] == "Cancelled."
    acme.owner.get("souls/Mote", 404)
    monkeypatch.setattr(importing, "_store", store)
    acme.owner.post(f"{job}/retry", 202)
    run_due_jobs()
    acme.owner.get("souls/Mote")


def test_a_file_is_for_whoever_asked_and_for_a_day(acme, soul, superuser):
    ana = acme.member("ana")
    job = queue_export(ana, soul)
    run_due_jobs()

    download(ana, f"{job}/file")
    acme.owner.get(job)
    acme.owner.get(f"{job}/file", 404)
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        ana.get(f"{job}/file", 404)
        transfers.prune_transfers(acme.operator)
    assert staged(superuser) == []


def test_an_export_that_an_erasure_overtakes_is_made_again(acme, soul, monkeypatch):
    doomed = [acme.owner.remember(soul, text)["id"] for text in ("Stays", "Goes")][1:]
    job, written = queue_export(acme.owner, soul), exporting.written

    def then_erase(*arguments, **options):
        file = written(*arguments, **options)
        while doomed:
            acme.owner.post(f"{soul}/forget", 200, id=doomed.pop(), apply=True)
        return file

    monkeypatch.setattr(exporting, "written", then_erase)

    run_due_jobs()

    assert [e["content"] for e in entries(parsed(download(acme.owner, f"{job}/file")))] == ["Stays"]
