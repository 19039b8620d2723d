"""Keeping `up`'s child processes running, and leaving none behind."""

import os
import signal
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from soulkeep.lib.terminal import note

# Set in every child, so that the orphans of a killed `up` can be told from all other processes.
MARK = "SOULKEEP_STARTED_BY_UP"
GRACE_SECONDS = 6
RESTART_SECONDS = 2


class Supervisor:
    def __init__(self, home: Path) -> None:
        self._home = str(home)
        self._commands: dict[str, tuple[Sequence[str], Mapping[str, str]]] = {}
        self._children: dict[str, psutil.Popen] = {}

    def __enter__(self) -> Self:
        self._kill_orphans()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop(*self._children)
        self._kill_orphans()

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._commands[name] = (command, environment)
        # In a session of its own, Ctrl-C reaches it only through us, and so in the right order.
        self._children[name] = psutil.Popen(
            command,
            env={**environment, MARK: self._home},
            cwd=self._home,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )

    def stop(self, *names: str) -> None:
        children = [self._children.pop(name) for name in names if name in self._children]
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.terminate()
        wait_for_exit(children, seconds=GRACE_SECONDS)
        for child in children:
            _kill_group(child)

    def exited(self) -> list[str]:
        return [name for name, child in self._children.items() if not is_alive(child)]

    def restart_exited(self) -> None:
        for name in self.exited():
            note(f"The {name} stopped; starting it again.", style="yellow")
            self.stop(name)
            time.sleep(RESTART_SECONDS)
            self.start(name, *self._commands[name])

    def _kill_orphans(self) -> None:
        for _ in range(2):  # gunicorn may fork a worker between the listing and its own death.
            marked = [
                process
                for process in psutil.process_iter(["environ"])
                if (process.info["environ"] or {}).get(MARK) == self._home
            ]
            for process in marked:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            wait_for_exit(marked, seconds=GRACE_SECONDS)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_exit(processes: Iterable[psutil.Process], *, seconds: float) -> None:
    """Unlike `psutil.wait_procs`, not held up by a zombie that no init process collects."""
    deadline = time.monotonic() + seconds
    for process in processes:
        while is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.02)
        with suppress(psutil.Error):
            process.wait(0)


def _kill_group(leader: psutil.Popen) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
