"""Every kind of job, and what does it: as `urls.py` is for routes."""

from governance.continuity.services import reembed_past_gates
from governance.copies.models import Transfer
from governance.erasure.companies import erase_company_slice
from governance.erasure.people import erase_slice
from governance.erasure.retention import RETENTION_JOB, apply_retention
from governance.peers.following import exchange
from governance.peers.selectors import EXCHANGE_JOB
from governance.services import notices
from governance.services.checkpoints import CHECKPOINT_JOB, make_scheduled_checkpoint
from governance.services.marks import SIGN_MARKS_JOB, sign_marks
from governance.sources.moving import move_documents
from governance.sources.pulling import pull_slice
from governance.sources.selectors import SYNC_JOB
from governance.sources.services import MOVE_DOCUMENTS_JOB
from memory.agency.services.tasks import REPORT_JOB, TASK_JOB
from memory.agency.services.tools import CHECK_JOB, check_as_job
from memory.agency.services.world import WORLD_JOB, check_world
from memory.channels.services.channels import LISTEN_JOB
from memory.channels.services.outbox import CHAT_JOB
from memory.dreaming.services import runs
from memory.dreaming.services.reflecting import REFLECT_WITH_MODEL_JOB
from memory.facts.mending import FIND_JOB, find_unread
from memory.facts.model_reading import read_with_model
from memory.facts.reading import read_episodes
from memory.facts.waiting import MODEL_JOB, READ_JOB
from memory.feedback.services.proposals import PROPOSE_JOB, propose_from_feedback
from memory.inner_life.services import follow_ups, growth, heartbeat, seed
from memory.learning.models import Routine
from memory.learning.services import assisted
from memory.media.storage import MOVE_JOB, move_files, work_in
from memory.services.encrypting import ENCRYPT_JOB, encrypt_slice
from memory.services.rebuilding import REINDEX_JOB, reindex_slice
from memory.services.vectors import EMBED_JOB, REEMBED_JOB, embed_waiting, unembedded_in
from orgs.models.webhooks import DELIVER_JOB
from orgs.services import mail
from orgs.services.companies import ERASE_COMPANY_JOB
from orgs.services.data_keys import DESTROY_KEY_JOB, destroy_key
from orgs.services.members import ERASE_JOB
from orgs.services.reviews import OUTCOME_JOB
from orgs.services.webhooks import deliver
from soulkeep.channels.answering import answer_chat
from soulkeep.channels.approvals import report_task
from soulkeep.channels.listening import host
from soulkeep.portability.services import archives, transfers
from soulkeep.turns import stepping
from workers.runner import Handler, Pace
from workers.schedules import JOBS_BY_CLOCK, SNAPSHOT_JOB

JOBS: dict[str, Handler] = {
    # Indexes
    EMBED_JOB: Handler(embed_waiting, backlog=unembedded_in),
    REEMBED_JOB: Handler(reembed_past_gates),
    REINDEX_JOB: Handler(reindex_slice),
    ENCRYPT_JOB: Handler(encrypt_slice),
    # Pictures and sound
    MOVE_JOB: Handler(move_files, backlog=work_in),
    # Sources of knowledge. They work in slices, but one file may outlast a lease.
    SYNC_JOB: Handler(pull_slice, Pace.WHOLE),
    MOVE_DOCUMENTS_JOB: Handler(move_documents, Pace.WHOLE),
    # Peers
    EXCHANGE_JOB: Handler(exchange, Pace.WHOLE),
    # Mail and webhooks
    mail.INVITE_JOB: Handler(mail.mail_invite),
    mail.RESET_JOB: Handler(mail.mail_reset),
    OUTCOME_JOB: Handler(notices.mail_outcomes),
    notices.DIGESTS_JOB: Handler(notices.plan_digests),
    notices.DIGEST_JOB: Handler(notices.mail_digest),
    DELIVER_JOB: Handler(deliver),
    # Governance
    ERASE_JOB: Handler(erase_slice),
    ERASE_COMPANY_JOB: Handler(erase_company_slice),
    DESTROY_KEY_JOB: Handler(destroy_key),
    RETENTION_JOB: Handler(apply_retention),
    SIGN_MARKS_JOB: Handler(sign_marks),
    CHECKPOINT_JOB: Handler(make_scheduled_checkpoint),
    # Facts
    READ_JOB: Handler(read_episodes),
    MODEL_JOB: Handler(read_with_model, Pace.MODEL),
    FIND_JOB: Handler(find_unread),
    # Learning and dreams
    **dict.fromkeys(runs.STAGES, Handler(runs.advance)),
    # Format 1 may have left one queued. It went by reply scores, which now propose nothing.
    "propose_warmth": Handler(lambda access, soul_id: False),
    PROPOSE_JOB: Handler(propose_from_feedback),
    REFLECT_WITH_MODEL_JOB: Handler(assisted.reflect_with_model, Pace.MODEL),
    # Inner life
    JOBS_BY_CLOCK[Routine.HEARTBEAT]: Handler(heartbeat.plan_heartbeat),
    JOBS_BY_CLOCK[Routine.FOLLOW_UP]: Handler(follow_ups.plan_follow_ups),
    Routine.HEARTBEAT: Handler(heartbeat.advance, Pace.MODEL),
    Routine.CONSOLIDATE: Handler(seed.consolidate, Pace.MODEL),
    growth.REVIEW_JOB: Handler(growth.review_soul, Pace.MODEL),
    follow_ups.RAISE_JOB: Handler(follow_ups.raise_follow_up, Pace.MODEL),
    # Tools and tasks
    CHECK_JOB: Handler(check_as_job, Pace.MODEL),
    WORLD_JOB: Handler(check_world, Pace.WHOLE),
    TASK_JOB: Handler(stepping.advance, Pace.WHOLE),
    # Channels
    CHAT_JOB: Handler(answer_chat, Pace.WHOLE, is_awaited=True),
    REPORT_JOB: Handler(report_task),
    LISTEN_JOB: Handler(host.take_up),
    # Imports, exports and archives
    **dict.fromkeys(Transfer.Kind.values, Handler(transfers.carry_out, Pace.WHOLE)),
    SNAPSHOT_JOB: Handler(archives.archive_on_schedule, Pace.WHOLE),
}
