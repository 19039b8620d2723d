"""Reading in a child process, so that no file can hang, swell or crash a server or a worker."""

import json
from base64 import b64decode

from django.conf import settings

from memory.reading.formats import Format
from memory.reading.parts import About, Attachment, Contents, Passage, Place
from memory.reading.scans import ScanReader
from soulkeep.lib.capped import Caps, Cause, Child, running
from soulkeep.lib.errors import FieldError, Invalid, Refusal, TooLarge, Unavailable
from soulkeep.lib.progress import Progress, advance


def read_apart(kind: Format, content: bytes, read_scan: ScanReader | None = None) -> Contents:
    limits = settings.LIMITS
    caps = Caps(limits.reading_memory_bytes, limits.reading_seconds)
    arguments = [kind.name, len(content), limits.document_passages, int(read_scan is not None)]
    with running("memory.reading.child", arguments, caps) as child:
        child.send(content)
        if contents := _received(child, kind, read_scan):
            return contents
        raise _refusal_for(child.cause_of_death(), kind)


def _received(child: Child, kind: Format, read_scan: ScanReader | None) -> Contents | None:
    passages = []
    for line in child.output:
        if not line.endswith(b"\n"):
            break
        match json.loads(line):
            case "progress", progress:
                advance(Progress(*progress))
            case "passage", (text, place, headings):
                passages.append(Passage(text, Place(*place), tuple(headings)))
            case "scan", page if read_scan:
                child.send(json.dumps(read_scan(b64decode(page))).encode() + b"\n")
            case "done", (about, pages, warnings, attached):
                attachments = [Attachment(*each) for each in attached]
                return Contents(passages, About(*about), pages, warnings, attachments)
            case "refused", (status, detail, errors):
                refusal = TooLarge if status == TooLarge.status else Invalid
                raise refusal(detail, errors=[FieldError(*error) for error in errors])
            case _:
                raise _damaged(kind)
    return None


def _refusal_for(cause: Cause, kind: Format) -> Refusal:
    if cause == "memory":
        return _too_big()
    if cause == "time":
        return _too_slow()
    if cause == "crash":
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
