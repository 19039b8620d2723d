"""The Celery app. A message only wakes a worker; the job itself is a row in the database."""

import logging
import os
import time
from collections.abc import Sequence
from uuid import UUID

import django
from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections
from django.dispatch import Signal
from kombu.exceptions import KombuError
from redis import RedisError

from workers.turns import reserve_messages

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 3
# After the broker fails, writes leave their jobs to the sweep for this long, and so stay quick.
BROKER_REST_SECONDS = 2

# Without Celery's Django fix-up, which opens a new database connection for every task.
app = Celery("soulkeep", include=["soulkeep.tasks"], fixups=[])
app.conf.update(
    broker_url=settings.REDIS_URL.replace("unix://", "redis+socket://", 1),
    broker_transport_options={
        "socket_connect_timeout": 1,
        "socket_timeout": 5,
        "max_retries": 0,
        # The sweep replaces lost messages. With receipts kept in Redis too, a worker that has
        # messages in hand when Redis dies can crash as it tries to give them back (Kombu 5.7).
        "ack_emulation": False,
    },
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="soulkeep",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_schedule={
        "sweep": {"task": "sweep", "schedule": SWEEP_SECONDS, "options": {"expires": 60}},
        "schedules": {"task": "follow_schedules", "schedule": 30, "options": {"expires": 30}},
        "tidy": {"task": "tidy", "schedule": 3600, "options": {"expires": 3600}},
    },
)

# Sent each hour with `access`, for each org, to the packages above this one.
tidying = Signal()

_broker_down_until = 0.0


@signals.import_modules.connect
def _set_up_django(**signal_details: object) -> None:
    django.setup()


@signals.task_prerun.connect
def _drop_dead_connections(**signal_details: object) -> None:
    close_old_connections()


def wake_worker(*, org_id: UUID, job_id: UUID, **signal_details: object) -> None:
    wake_workers(org_id, [job_id])


def wake_workers(org_id: UUID, job_ids: Sequence[UUID]) -> None:
    """For as many of an org's jobs as it has room for in the broker."""
    global _broker_down_until
    if not job_ids or time.monotonic() < _broker_down_until:
        return
    try:
        for job_id in reserve_messages(org_id, job_ids):
            app.send_task("run_job", [str(org_id), job_id], ignore_result=True)
    except (KombuError, RedisError):
        _broker_down_until = time.monotonic() + BROKER_REST_SECONDS
        logger.info("The broker is not answering; the sweep will pick up job %s.", job_ids[0])
