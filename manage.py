#!/usr/bin/env python
"""The `soulkeep` command, for a checkout."""

from soulkeep.main import main

if __name__ == "__main__":
    main()
