"""Installing PostgreSQL, pgvector and Valkey from conda-forge."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings

from soulkeep.lib.errors import Unavailable
from soulkeep.lib.files import locked
from soulkeep.lib.terminal import note

# A data folder opens only under the major version that made it.
POSTGRESQL_MAJOR = 18
PACKAGES = [f"postgresql {POSTGRESQL_MAJOR}.*", "pgvector >=0.8", "valkey-server >=9"]
# 85 MB that only a first start uses, so it is thrown away afterwards.
INSTALLER = "py-rattler==0.30.0"


def program(name: str) -> Path:
    """The path of one of the programs, which are installed first if they are missing."""
    prefix: Path = settings.PROGRAMS_DIR / f"postgresql-{POSTGRESQL_MAJOR}"
    finished = prefix / ".installed"
    if not finished.exists():
        previous_umask = os.umask(0o022)  # For root, another user must be able to run them.
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with locked(prefix.parent / "install.lock"):
                if not finished.exists():
                    _install(prefix)
                    finished.touch()
        finally:
            os.umask(previous_umask)
    return prefix / "bin" / name


def _install(prefix: Path) -> None:
    note(f"Installing PostgreSQL {POSTGRESQL_MAJOR}, pgvector and Valkey from conda-forge…")
    shutil.rmtree(prefix, ignore_errors=True)
    with TemporaryDirectory(dir=prefix.parent) as scratch:
        python, script = f"{scratch}/bin/python", Path(__file__).with_name("conda.py")
        _run(sys.executable, "-m", "venv", scratch)
        _run(python, "-m", "pip", "install", "--quiet", "--no-compile", INSTALLER)
        _run(python, "-P", script, prefix, scratch, *PACKAGES)


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
        raise Unavailable(
            f"Could not install PostgreSQL and Valkey from conda-forge ({cause}); check the "
            "network, or set DATABASE_URL and REDIS_URL to existing servers."
        )
