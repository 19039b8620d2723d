"""Running one job."""

import logging
import time
import traceback
from collections.abc import Callable, Mapping
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from memory.embedders import EmbedderUnavailable
from orgs.access import Access
from orgs.models import Job, Org
from orgs.services.jobs import Abandoned, Hopeless, Postponed, Setback
from soulkeep.lib import logs
from soulkeep.lib.errors import OverQuota, Refusal, Unavailable
from workers import leases, outcomes
from workers.keeper import kept

logger = logging.getLogger(__name__)


EMBEDDER_RETRY = timedelta(seconds=15)
QUOTA_RETRY = timedelta(minutes=10)


class Pace(Enum):
    SLICED = auto()  # It does a slice of work, well within a lease.
    MODEL = auto()  # It waits for a language model, and so holds a longer lease.
    WHOLE = auto()  # It is all or nothing, and so keeps its lease for as long as it takes.


class Handler(NamedTuple):
    # Given the job's subject, it says whether there is more to do. It opens its own transactions,
    # and must be safe to run twice.
    run: Callable[[Access, UUID], bool]
    pace: Pace = Pace.SLICED
    backlog: leases.Backlog | None = None  # For a job that is asked for by `keep_job_open`.
    is_awaited: bool = False  # By a person, who must not queue behind the org's other slow work.


Handlers = Mapping[str, Handler]


def handler_of(handlers: Handlers, job: Job) -> Handler:
    return handlers.get(job.kind, Handler(_refuse_unknown))


def run_job(handlers: Handlers, org_id: UUID, job_id: UUID) -> None:
    org = Org.objects.filter(id=org_id).first()
    if org is None:
        return
    access = Access.operator(org)
    job = leases.claim(access, job_id)
    if job is None:
        return
    with logs.about(org_id=org_id, job_id=job_id, kind=job.kind):
        started = time.perf_counter()
        outcome = _attempt(access, job, handler_of(handlers, job))
        outcomes.record(job.kind, outcome, time.perf_counter() - started)


def _attempt(access: Access, job: Job, handler: Handler) -> outcomes.Outcome:
    if handler.pace is Pace.MODEL:
        leases.extend(access, job, timedelta(seconds=settings.MODEL_SECONDS))
    try:
        more = _handle(access, job, handler)
    except EmbedderUnavailable as error:
        logger.warning("%s", error)
        leases.postpone(access, job, reason=str(error), delay=EMBEDDER_RETRY)
        return "postponed"
    except (Abandoned, Hopeless) as refusal:
        leases.give_up(access, job, error=str(refusal))
        return "refused"
    except Postponed as wait:
        leases.postpone(access, job, reason=str(wait), delay=wait.delay)
        return "postponed"
    except Setback as setback:
        logger.warning("Job %s (%s): %s", job.id, job.kind, setback)
        leases.fail(access, job, error=str(setback))
        return "failed"
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the job must show it.
        # An error's message may quote memory text, so only its kind and place are kept.
        kind, place = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        logger.error("Job %s (%s) failed with %s:\n%s", job.id, job.kind, kind, place)
        leases.fail(access, job, error=kind)
        return "failed"
    leases.finish(access, job, more=more, backlog=handler.backlog)
    return "done"


def _handle(access: Access, job: Job, handler: Handler) -> bool:
    if handler.pace is not Pace.WHOLE:
        try:
            return handler.run(access, job.subject_id)
        except OverQuota as refusal:
            raise Postponed(refusal.detail, QUOTA_RETRY) from None
    with kept(access, job):
        try:
            return handler.run(access, job.subject_id)
        except Unavailable as fault:
            raise Setback(fault.detail) from None
        except Refusal as refusal:
            raise Abandoned(refusal.detail) from None


def _refuse_unknown(access: Access, subject_id: UUID) -> bool:
    raise Setback("This worker does not know this kind of job; it may be of an older release.")
