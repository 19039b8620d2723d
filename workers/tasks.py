from uuid import UUID

from celery import signals
from django.contrib.sessions.backends.db import SessionStore

from memory.services.rebuilding import follow_embedder
from memory.services.recall import store_uses
from orgs.access import Access
from orgs.selectors.orgs import all_orgs
from orgs.services.idempotency import forget_old_attempts
from orgs.services.jobs import forget_old_jobs
from workers import heartbeat, leases, runner
from workers.celery import app, wake_worker


@app.task(name="run_job")
def run_job(org_id: str, job_id: str) -> None:
    runner.run_job(UUID(org_id), UUID(job_id))


@app.task(name="sweep")
def sweep() -> None:
    """Wake a worker for each job that is due: retries, lost messages and lapsed leases."""
    for org_id, job_id in leases.due_jobs():
        wake_worker(org_id=org_id, job_id=job_id)
    store_uses()
    heartbeat.beat()


@app.task(name="tidy")
def tidy() -> None:
    SessionStore.clear_expired()
    for org in all_orgs():
        access = Access.operator(org)
        follow_embedder(access)
        forget_old_attempts(access)
        forget_old_jobs(access)


@signals.worker_ready.connect
def _tidy_on_start(**signal_details: object) -> None:
    tidy.delay()  # A start is when the embedder can have changed.
