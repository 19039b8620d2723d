"""The three long-running processes, as both `up` and the production commands start them."""

import os
import shlex
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

from django.conf import settings

WORKER_THREADS = 4
# Celery's warning is about pickled messages; ours are JSON.
_QUIET_AS_ROOT = {"PYTHONWARNINGS": "ignore:You're running the worker with superuser privileges"}
_FOR_A_COLLECTOR = {"SOULKEEP_LOG_FORMAT": "json", "SOULKEEP_LOG_LEVEL": "info"}
_CELERY = [sys.executable, "-m", "celery", "--quiet", "--app=soulkeep.celery"]


class Daemon(NamedTuple):
    command: list[str]
    environment: dict[str, str]

    def replace_this_process(self) -> NoReturn:
        """Signals then reach it directly, and nothing of the old environment can be read."""
        os.execve(self.command[0], self.command, _FOR_A_COLLECTOR | self.environment)


def web(bind: str, *, grace_seconds: int) -> Daemon:
    command = [
        *(sys.executable, "-m", "gunicorn", "soulkeep.asgi", f"--bind={bind}", "--preload"),
        *("--worker-class=uvicorn_worker.UvicornWorker", f"--workers={settings.WEB_PROCESSES}"),
        *("--keep-alive=75", f"--graceful-timeout={grace_seconds}", "--no-control-socket"),
        *("--log-level=warning", "--config=python:soulkeep.runtime.gunicorn_hooks"),
    ]
    return Daemon(command, _environment())


def worker(threads: int = WORKER_THREADS) -> Daemon:
    command = [*_CELERY, "worker", "--pool=threads", f"--concurrency={threads}"]
    return Daemon(command, _environment() | _QUIET_AS_ROOT)


def scheduler() -> Daemon:
    return Daemon([*_CELERY, "beat", "--scheduler=celery.beat:Scheduler"], _environment())


def _environment() -> dict[str, str]:
    """Ours, without the role that owns the tables."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("DATABASE_ADMIN_URL")
    }
    for name, path in environment.items():
        if path and name.endswith("_FILE") and name.startswith(("SOULKEEP", "DATABASE", "REDIS")):
            environment[name] = str(Path(path).absolute())  # `up` starts them in the home.
        if path and name.startswith("SOULKEEP") and name.endswith("MASTER_KEY_COMMAND"):
            environment[name] = f"cd {shlex.quote(str(Path.cwd()))}\n{path}"
    environment["SOULKEEP_HOME"] = str(settings.HOME)
    environment["SOULKEEP_MODEL_DIR"] = str(settings.MODEL_DIR)
    if settings.RUNS_OWN_DATABASE:
        environment["DATABASE_URL"] = settings.DATABASE_URL
    return environment
