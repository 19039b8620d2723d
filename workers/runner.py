"""Running one job."""

import logging
import time
import traceback
from collections.abc import Callable
from datetime import timedelta
from uuid import UUID

from django.conf import settings

from governance.continuity import services as gates
from governance.copies.models import Transfer
from governance.erasure.people import erase_slice
from governance.erasure.retention import RETENTION_JOB, apply_retention
from governance.services import notices
from governance.services.checkpoints import CHECKPOINT_JOB, make_scheduled_checkpoint
from memory.dreaming.services import runs
from memory.dreaming.services.reflecting import REFLECT_WITH_MODEL_JOB
from memory.embedders import EmbedderUnavailable
from memory.inner_life.services import follow_ups, growth, heartbeat, seed
from memory.learning.models import Routine
from memory.learning.services import assisted, drift
from memory.observe import EXTRACT_JOB
from memory.services.rebuilding import REEMBED_JOB, REINDEX_JOB, reindex_slice
from memory.services.vectors import EMBED_JOB, embed_waiting
from orgs.access import Access
from orgs.models import Job, Org
from orgs.services import mail
from orgs.services.jobs import Abandoned, Postponed, Setback
from orgs.services.members import ERASE_JOB
from orgs.services.records import DELIVER_JOB
from orgs.services.reviews import OUTCOME_JOB
from orgs.services.webhooks import deliver
from soulkeep.lib import logs
from soulkeep.lib.errors import OverQuota, Refusal, Unavailable
from soulkeep.portability.services import archives, transfers
from workers import leases, outcomes
from workers.keeper import kept
from workers.schedules import JOBS_BY_CLOCK, SNAPSHOT_JOB

logger = logging.getLogger(__name__)

# These wait for a language model, and so hold a longer lease.
MODEL_HANDLERS: dict[str, Callable[[Access, UUID], bool]] = {
    EXTRACT_JOB: assisted.extract_with_model,
    REFLECT_WITH_MODEL_JOB: assisted.reflect_with_model,
    Routine.HEARTBEAT: heartbeat.advance,
    Routine.CONSOLIDATE: seed.consolidate,
    growth.REVIEW_JOB: growth.review_soul,
    follow_ups.RAISE_JOB: follow_ups.raise_follow_up,
}

# These are all or nothing, and so keep their lease for as long as they take.
LONG_HANDLERS: dict[str, Callable[[Access, UUID], bool]] = {
    **dict.fromkeys(Transfer.Kind.values, transfers.carry_out),
    SNAPSHOT_JOB: archives.archive_on_schedule,
}

# Any other handler does a slice of work, well within a lease, and says whether there is more. Each
# opens its own transactions, and must be safe to run twice.
HANDLERS: dict[str, Callable[[Access, UUID], bool]] = {
    EMBED_JOB: embed_waiting,
    REEMBED_JOB: gates.reembed_past_gates,
    REINDEX_JOB: reindex_slice,
    mail.INVITE_JOB: mail.mail_invite,
    mail.RESET_JOB: mail.mail_reset,
    ERASE_JOB: erase_slice,
    RETENTION_JOB: apply_retention,
    CHECKPOINT_JOB: make_scheduled_checkpoint,
    DELIVER_JOB: deliver,
    OUTCOME_JOB: notices.mail_outcomes,
    notices.DIGESTS_JOB: notices.plan_digests,
    notices.DIGEST_JOB: notices.mail_digest,
    drift.WARMTH_JOB: drift.propose_warmth,
    JOBS_BY_CLOCK[Routine.HEARTBEAT]: heartbeat.plan_heartbeat,
    JOBS_BY_CLOCK[Routine.FOLLOW_UP]: follow_ups.plan_follow_ups,
    **dict.fromkeys(runs.STAGES, runs.advance),
    **MODEL_HANDLERS,
    **LONG_HANDLERS,
}

EMBEDDER_RETRY = timedelta(seconds=15)
QUOTA_RETRY = timedelta(minutes=10)


def run_job(org_id: UUID, job_id: UUID) -> None:
    org = Org.objects.filter(id=org_id).first()
    if org is None:
        return
    access = Access.operator(org)
    job = leases.claim(access, job_id)
    if job is None:
        return
    with logs.about(org_id=org_id, job_id=job_id, kind=job.kind):
        started = time.perf_counter()
        outcomes.record(job.kind, _attempt(access, job), time.perf_counter() - started)


def _attempt(access: Access, job: Job) -> outcomes.Outcome:
    if job.kind in MODEL_HANDLERS:
        leases.extend(access, job, timedelta(seconds=settings.MODEL_SECONDS))
    try:
        more = _handle(access, job)
    except EmbedderUnavailable as error:
        logger.warning("%s", error)
        leases.postpone(access, job, reason=str(error), delay=EMBEDDER_RETRY)
        return "postponed"
    except Abandoned as refusal:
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
    leases.finish(access, job, more=more)
    return "done"


def _handle(access: Access, job: Job) -> bool:
    if job.kind not in LONG_HANDLERS:
        try:
            return HANDLERS[job.kind](access, job.subject_id)
        except OverQuota as refusal:
            raise Postponed(refusal.detail, QUOTA_RETRY) from None
    with kept(access, job):
        try:
            return HANDLERS[job.kind](access, job.subject_id)
        except Unavailable as fault:
            raise Setback(fault.detail) from None
        except Refusal as refusal:
            raise Abandoned(refusal.detail) from None
