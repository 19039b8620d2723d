"""The process that decodes one file: a call comes in, and a line of JSON and some bytes go out."""

import json
import os
import pickle
import sys

from soulkeep.lib.capped import OUT_OF_MEMORY, Caps, limit_self
from soulkeep.lib.errors import Invalid, Refusal


def main(caps: Caps) -> None:
    limit_self(caps)
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    # Only this way round: nothing that a file could have shaped is ever unpickled.
    work, arguments = pickle.load(sys.stdin.buffer)
    refusal: Refusal | None = None
    result = b""
    try:
        result = work(*arguments)
    except Refusal as error:
        refusal = error
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except Exception:  # noqa: BLE001 - a damaged file raises all manner of things.
        refusal = Invalid.field("file", "Is damaged, or was only partly copied.")
    outcome = [refusal.status, refusal.detail.removeprefix("file: ")] if refusal else len(result)
    out.write(json.dumps(outcome).encode() + b"\n" + result)
    out.flush()


if __name__ == "__main__":
    main(Caps(*map(int, sys.argv[1:])))
