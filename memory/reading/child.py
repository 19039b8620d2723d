"""The process that reads one file: its bytes come in, and lines of JSON go out."""

import json
import os
import resource
import sys
from contextlib import suppress
from importlib import import_module

from memory.reading.cutting import contents_of
from memory.reading.formats import Format
from soulkeep.lib.errors import Refusal
from soulkeep.lib.progress import watched_by

OUT_OF_MEMORY = 3


def main(name: str, most_passages: int, most_bytes: int, most_seconds: int) -> None:
    # The parent watches memory and time too. These hold between its looks, and if it dies.
    limits = {resource.RLIMIT_DATA: 2 * most_bytes, resource.RLIMIT_CPU: 2 * most_seconds + 1}
    for limit, most in (limits | {resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError, OSError):  # It is lower already, or the system has none.
            resource.setrlimit(limit, (most, most))
    os.nice(10)  # Recall comes first.
    out, sys.stdout = sys.stdout, sys.stderr

    def send(kind: str, value: object) -> None:
        out.write(json.dumps([kind, value]) + "\n")
        out.flush()

    reader = import_module(f"memory.reading.{Format[name].module}")
    try:
        with watched_by(lambda progress: send("progress", progress)):
            contents = contents_of(reader.read(sys.stdin.buffer.read()), most_passages)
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
