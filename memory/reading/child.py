"""The process that reads one file: its bytes come in, and lines of JSON go out."""

import json
import os
import sys
from base64 import b64encode
from importlib import import_module

from memory.reading.cutting import contents_of
from memory.reading.formats import Format
from memory.reading.scans import scan_reader
from soulkeep.lib.capped import OUT_OF_MEMORY, Caps, limit_self
from soulkeep.lib.errors import Refusal
from soulkeep.lib.progress import watched_by


def main(name: str, size: int, most_passages: int, reads_scans: int, *caps: int) -> None:
    limit_self(Caps(*caps))
    out, sys.stdout = sys.stdout, sys.stderr

    def send(kind: str, value: object) -> None:
        out.write(json.dumps([kind, value]) + "\n")
        out.flush()

    def ask_parent(page: bytes) -> str | None:
        send("scan", b64encode(page).decode())
        text: str | None = json.loads(sys.stdin.buffer.readline())
        return text

    scan_reader.set(ask_parent if reads_scans else None)
    reader = import_module(f"memory.reading.{Format[name].module}")
    try:
        with watched_by(lambda progress: send("progress", progress)):
            contents = contents_of(reader.read(sys.stdin.buffer.read(size)), most_passages)
    except Refusal as refusal:
        send("refused", [refusal.status, refusal.detail, refusal.errors])
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except Exception:  # noqa: BLE001 - a damaged file raises all manner of things.
        send("damaged", None)
    else:
        for passage in contents.passages:
            send("passage", passage)
        send("done", contents[1:])


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
