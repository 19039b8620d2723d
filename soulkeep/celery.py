"""The entry of the worker and the scheduler, as `asgi.py` is of the web server."""

import os

import django
from celery import signals
from django.db import close_old_connections

from soulkeep.lib.broker import celery_client

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")

SWEEP_SECONDS = 3

app = celery_client()
app.conf.update(
    include=["soulkeep.tasks"],
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    beat_schedule={
        "sweep": {"task": "sweep", "schedule": SWEEP_SECONDS, "options": {"expires": 60}},
        "schedules": {"task": "follow_schedules", "schedule": 30, "options": {"expires": 30}},
        "models": {"task": "fetch_models", "schedule": 600, "options": {"expires": 600}},
        "keys": {"task": "tend_key_backups", "schedule": 3600, "options": {"expires": 3600}},
        "tidy": {"task": "tidy", "schedule": 3600, "options": {"expires": 3600}},
    },
)


@signals.import_modules.connect
def _set_up_django(**signal_details: object) -> None:
    django.setup()


@signals.task_prerun.connect
def _drop_dead_connections(**signal_details: object) -> None:
    close_old_connections()
