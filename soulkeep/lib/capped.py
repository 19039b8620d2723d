"""A child process with caps, so that no file can hang, swell or crash a server or a worker."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import IO, Literal, NamedTuple, cast

import psutil

OUT_OF_MEMORY = 3
LOOK_SECONDS = 0.05
# It is handed none of the server's secrets.
_INHERITED = (
    *("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "HOME", "TMPDIR"),
    "TESSDATA_PREFIX",
)

Cause = Literal["time", "memory", "crash", "start"]


class Caps(NamedTuple):
    memory_bytes: int
    seconds: int


def limit_self(caps: Caps) -> None:
    """For the child. Its parent watches too; these hold between its looks, and if it dies."""
    limits = {
        resource.RLIMIT_DATA: 2 * caps.memory_bytes,
        resource.RLIMIT_CPU: 2 * caps.seconds + 1,
    }
    for limit, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError, OSError):  # It is lower already, or the system has none.
            resource.setrlimit(limit, (most, most))
    os.nice(10)  # Recall comes first.


class Child(Thread):
    """The thread is what watches it."""

    def __init__(self, process: "subprocess.Popen[bytes]", caps: Caps) -> None:
        super().__init__(daemon=True)
        self._process, self._caps, self._ended = process, caps, Event()
        self._stopped_for: Cause | None = None
        self._input, self.output = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

    def send(self, content: bytes) -> None:
        with suppress(BrokenPipeError):
            self._input.write(content)
            self._input.flush()

    def cause_of_death(self) -> Cause:
        """For one whose output ended early."""
        code = self._process.wait()
        if self._stopped_for:
            return self._stopped_for
        if code in {OUT_OF_MEMORY, -signal.SIGKILL}:
            return "memory"
        if code == -signal.SIGXCPU:
            return "time"
        return "crash" if code < 0 else "start"

    def run(self) -> None:
        deadline = time.monotonic() + self._caps.seconds
        with suppress(psutil.Error):
            watched = psutil.Process(self._process.pid)
            while not (self._stopped_for or self._ended.wait(LOOK_SECONDS)):
                if time.monotonic() > deadline:
                    self._stopped_for = "time"
                elif watched.memory_info().rss > self._caps.memory_bytes:
                    self._stopped_for = "memory"
        self._kill()

    def end(self) -> None:
        self._ended.set()
        self.join()
        with suppress(BrokenPipeError):
            self._input.close()

    def _kill(self) -> None:
        """With any program that it started. Once waited for, its id may be another's."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)


@contextmanager
def running(module: str, arguments: Sequence[object], caps: Caps) -> Iterator[Child]:
    """`python -m MODULE ARGUMENTS CAPS`, which is to call `limit_self` first."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, [*arguments, *caps])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A library's complaints may quote the file.
        cwd=Path(__file__).parents[2],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        process_group=0,
    ) as process:
        child = Child(process, caps)
        child.start()
        try:
            yield child
        finally:
            child.end()
