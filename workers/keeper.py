"""Holding the lease of a job that cannot be done in slices, and showing how far it has got."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from django.db import DatabaseError, connection

from orgs.access import Access
from orgs.models import Job
from soulkeep.lib.errors import Interrupted
from soulkeep.lib.progress import Progress, watched_by
from workers import leases

RENEW_SECONDS = 1


@contextmanager
def kept(access: Access, job: Job) -> Iterator[None]:
    """From a thread, since nobody would see what the job's own transaction wrote."""
    latest: Progress | None = None
    ended, lost = Event(), Event()

    def watch(progress: Progress) -> None:
        nonlocal latest
        if lost.is_set():
            raise Interrupted("The job was cancelled, or another worker has taken it.")
        latest = progress

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(DatabaseError):
                if not leases.report(access, job, latest):
                    lost.set()
            connection.close_if_unusable_or_obsolete()
        connection.close()

    keeper = Thread(target=renew, daemon=True)
    keeper.start()
    try:
        with watched_by(watch):
            yield
    finally:
        ended.set()
        keeper.join()
    leases.report(access, job, latest)
