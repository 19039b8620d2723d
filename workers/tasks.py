from datetime import timedelta
from uuid import UUID

from celery import signals
from django.contrib.sessions.backends.db import SessionStore

from cognition.services.schedules import start_due_runs
from governance.selectors.reviews import count_to_decide
from governance.services.checkpoints import CHECKPOINT_JOB
from governance.services.notices import DIGESTS_JOB
from memory.services.reads import forget_old_reads, store_reads
from memory.services.rebuilding import follow_embedder
from memory.services.retention import RETENTION_JOB
from orgs.access import Access
from orgs.policy import policy_of
from orgs.selectors.orgs import all_orgs
from orgs.services import mail
from orgs.services.idempotency import forget_old_attempts
from orgs.services.jobs import enqueue, enqueue_if_due, forget_old_jobs
from orgs.services.webhooks import forget_old_deliveries
from portability.services.transfers import forget_old_transfers
from workers import heartbeat, leases, runner
from workers.celery import app, tidying, wake_worker

# A little short, or the hourly round would come too early and leave it for an hour more.
DAILY = timedelta(hours=23, minutes=30)


@app.task(name="run_job")
def run_job(org_id: str, job_id: str) -> None:
    runner.run_job(UUID(org_id), UUID(job_id))


@app.task(name="sweep")
def sweep() -> None:
    """Wake a worker for each job that is due: retries, lost messages and lapsed leases."""
    for org_id, job_id in leases.due_jobs():
        wake_worker(org_id=org_id, job_id=job_id)
    heartbeat.beat()
    store_reads()


@app.task(name="follow_schedules")
def follow_schedules() -> None:
    for org in all_orgs():
        start_due_runs(Access.operator(org))


@app.task(name="tidy")
def tidy() -> None:
    SessionStore.clear_expired()
    for org in all_orgs():
        access = Access.operator(org)
        follow_embedder(access)
        forget_old_attempts(access)
        forget_old_jobs(access)
        forget_old_transfers(access)
        forget_old_reads(access)
        forget_old_deliveries(access)
        tidying.send(app, access=access)
        enqueue_if_due(access, CHECKPOINT_JOB, DAILY)
        if policy_of(org).retention:
            enqueue(access, RETENTION_JOB, org.id)
        if mail.is_configured() and count_to_decide(access):
            enqueue_if_due(access, DIGESTS_JOB, DAILY)


@signals.worker_ready.connect
def _tidy_on_start(**signal_details: object) -> None:
    tidy.delay()  # A start is when the embedder can have changed.
