"""A migrated database, kept between runs, since migrating takes longer than most test files."""

import hashlib
import shutil
import subprocess
from pathlib import Path

from soulkeep.lib.files import locked
from soulkeep.runtime import installation
from soulkeep.runtime.home import Home

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / ".cache" / "clusters"
MOST_KEPT = 12
# All that decides what a new database is like.
SOURCES = [
    "[!.]*/**/migrations/*.py",
    "orgs/constraints.py",
    "soulkeep/runtime/fresh.py",
    "soulkeep/runtime/postgres.py",
    "soulkeep/runtime/programs.py",
    "soulkeep/runtime/schema.py",
    "constraints.txt",
]


def furnish(home):
    """Give this process's empty home a migrated database, and its passwords."""
    files = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    kept = KEPT / hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
    KEPT.mkdir(parents=True, exist_ok=True)
    with locked(KEPT / "lock"):
        if kept.exists():
            kept.touch()
            _copy(kept, home.path)
            return
        with installation.ready():
            pass
        _copy(home.path, draft := kept.with_suffix(".new"))
        Home(draft).master_key.unlink()  # Each run makes its own, as a first start does.
        draft.rename(kept)
        for old in sorted(KEPT.glob("*/"), key=lambda path: path.stat().st_mtime)[:-MOST_KEPT]:
            if old.is_dir():
                shutil.rmtree(old)


def _copy(source, target):
    """With owners, which `shutil` would not keep."""
    shutil.rmtree(target, ignore_errors=True)
    subprocess.run(["cp", "-a", source, target], check=True)
