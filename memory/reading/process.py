"""Reading in a child process, so that no file can hang, swell or crash a server or a worker."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

import psutil
from django.conf import settings

from memory.reading.child import OUT_OF_MEMORY
from memory.reading.formats import Format
from memory.reading.parts import About, Contents, Passage, Place
from soulkeep.lib.errors import FieldError, Invalid, Refusal, TooLarge, Unavailable
from soulkeep.lib.progress import Progress, advance

LOOK_SECONDS = 0.05
# It is handed none of the server's secrets.
_INHERITED = ("PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "LANG", "HOME", "TMPDIR")


def read_apart(kind: Format, content: bytes) -> Contents:
    limits = settings.LIMITS
    caps = [limits.document_passages, limits.reading_memory_bytes, limits.reading_seconds]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with subprocess.Popen(
        [sys.executable, "-m", "memory.reading.child", kind.name, *map(str, caps)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # A library's complaints may quote the file.
        cwd=Path(__file__).parents[2],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
    ) as child:
        assert child.stdin
        assert child.stdout
        guard = _Guard(child)
        guard.start()
        try:
            with suppress(BrokenPipeError), child.stdin:
                child.stdin.write(content)
            if contents := _received(child.stdout, kind):
                return contents
            code = child.wait()
        finally:
            guard.ended.set()
            child.kill()
    raise guard.refusal or _cause_of(code, kind)


def _received(lines: Iterable[bytes], kind: Format) -> Contents | None:
    passages = []
    for line in lines:
        if not line.endswith(b"\n"):
            break
        match json.loads(line):
            case "progress", progress:
                advance(Progress(*progress))
            case "passage", (text, place, headings):
                passages.append(Passage(text, Place(*place), tuple(headings)))
            case "done", (about, pages, warnings):
                return Contents(passages, About(*about), pages, warnings)
            case "refused", (status, detail, errors):
                refusal = TooLarge if status == TooLarge.status else Invalid
                raise refusal(detail, errors=[FieldError(*error) for error in errors])
            case _:
                raise _damaged(kind)
    return None


class _Guard(Thread):
    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        super().__init__(daemon=True)
        self._child, self.ended = child, Event()
        self.refusal: Refusal | None = None

    def run(self) -> None:
        deadline = time.monotonic() + settings.LIMITS.reading_seconds
        with suppress(psutil.Error):
            process = psutil.Process(self._child.pid)
            while not (self.refusal or self.ended.wait(LOOK_SECONDS)):
                if time.monotonic() > deadline:
                    self.refusal = _too_slow()
                elif process.memory_info().rss > settings.LIMITS.reading_memory_bytes:
                    self.refusal = _too_big()
            self._child.kill()


def _cause_of(code: int, kind: Format) -> Refusal:
    if code in {OUT_OF_MEMORY, -signal.SIGKILL}:
        return _too_big()
    if code == -signal.SIGXCPU:
        return _too_slow()
    if code < 0:
        return _damaged(kind)
    return Unavailable(
        f"The reader for {kind.label} did not start: a package is missing, or "
        "SOULKEEP_LIMIT_READING_MEMORY_BYTES is too low."
    )


def _damaged(kind: Format) -> Refusal:
    return Invalid.field("file", f"Cannot be read as {kind.label}; it may be damaged.")


def _too_slow() -> Refusal:
    return TooLarge.field(
        "file", "Takes too long to read; split it (SOULKEEP_LIMIT_READING_SECONDS)."
    )


def _too_big() -> Refusal:
    return TooLarge.field(
        "file", "Takes too much memory to read; split it (SOULKEEP_LIMIT_READING_MEMORY_BYTES)."
    )
