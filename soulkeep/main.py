"""The `soulkeep` command's entry. It imports the rest late, so that an early Ctrl-C is quiet."""

import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")
    try:
        from soulkeep.cli.dispatch import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
