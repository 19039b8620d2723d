"""Throw-away installations of any commit, side by side, as their users run them."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from socket import create_server

from benchmarks.server import Api
from soulkeep.runtime.home import Home

ROOT = Path(__file__).resolve().parent.parent
UP = "from soulkeep.main import main; main()"
ELSEWHERE = ("DATABASE_URL", "DATABASE_ADMIN_URL", "REDIS_URL", "SOULKEEP_PUBLIC_URL")


def checked_out(commit: str, folder: Path) -> Path:
    tree = subprocess.run(["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if tree.returncode:
        sys.exit(f"This checkout lacks the commit {commit}.")
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=tree.stdout, check=True)
    return folder


@contextmanager
def serving(code: Path, home: Path) -> Iterator[Api]:
    with create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    downloads = Home(ROOT / ".cache")
    environment = {
        "SOULKEEP_PROGRAMS_DIR": str(downloads.programs),
        "SOULKEEP_MODEL_DIR": str(downloads.models),
        **{name: value for name, value in os.environ.items() if name not in ELSEWHERE},
        "SOULKEEP_HOME": str(home),
        "SOULKEEP_MASTER_KEY": os.urandom(32).hex(),
        "PYTHONPATH": str(code),
        "PYTHONUNBUFFERED": "1",
    }
    command = [sys.executable, "-c", UP, "up", "--port", str(port)]
    home.parent.chmod(0o755)  # Under root, PostgreSQL runs as another user.
    with subprocess.Popen(
        command, cwd=code, env=environment, stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            keys = (line.split()[-1] for line in up.stdout or [] if line.startswith("API key:"))
            yield Api(f"http://127.0.0.1:{port}", next(keys, "") or sys.exit("It did not start."))
        finally:
            up.terminate()
