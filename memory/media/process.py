"""Calling a decoder in a child process, with a cap on its time and memory."""

import json
import pickle
from collections.abc import Callable
from threading import BoundedSemaphore

from django.conf import settings

from soulkeep.lib.capped import Caps, Cause, running
from soulkeep.lib.errors import Invalid, Refusal, TooLarge, Unavailable

# So that a burst of uploads cannot take every core, or the cap's memory many times over.
_AT_ONCE = BoundedSemaphore(2)
_CAUSES: dict[Cause, tuple[type[Refusal], str]] = {
    "time": (TooLarge, "Takes too long to read (SOULKEEP_LIMIT_MEDIA_SECONDS)."),
    "memory": (TooLarge, "Takes too much memory to read (SOULKEEP_LIMIT_MEDIA_MEMORY_BYTES)."),
    "crash": (Invalid, "Cannot be read; it may be damaged."),
    "start": (
        Unavailable,
        "The decoder did not start; is SOULKEEP_LIMIT_MEDIA_MEMORY_BYTES too low?",
    ),
}
_BY_STATUS = {kind.status: kind for kind in (Invalid, TooLarge, Unavailable)}


def run_capped(work: Callable[..., bytes], *arguments: object) -> bytes:
    caps = Caps(settings.LIMITS.media_memory_bytes, settings.LIMITS.media_seconds)
    with _AT_ONCE, running("memory.media.child", [], caps) as child:
        child.send(pickle.dumps((work, arguments)))
        line = child.output.readline()
        match json.loads(line) if line.endswith(b"\n") else None:
            case int(size) if len(result := child.output.read(size)) == size:
                return result
            case status, message:
                raise _BY_STATUS[status].field("file", message)
        kind, message = _CAUSES[child.cause_of_death()]
    raise kind.field("file", message)
