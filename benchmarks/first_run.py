"""From a clone to the first recall, against a release: `python -m benchmarks.first_run COMMIT`.

Each side gets an empty home and an empty pip cache, and so downloads all that it needs.
"""

import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from socket import create_server
from tempfile import TemporaryDirectory

import httpx2

from benchmarks.installations import checked_out

Figures = dict[str, float]


def measure(commit: str, folder: Path) -> Figures:
    code = checked_out(commit, folder / "code")
    ours = ("SOULKEEP_", "DATABASE_", "REDIS_", "PYTHON", "DJANGO_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"SOULKEEP_HOME": f"{folder}/home", "PIP_CACHE_DIR": f"{folder}/pip"}
    environment["PYTHONUNBUFFERED"] = "1"
    seconds = _until_first_recall(code, environment)
    size = subprocess.check_output(["du", "-sm", code / ".venv"], text=True).split()[0]
    helps = [_timed([f"{code}/.venv/bin/soulkeep", "--help"], environment) for _ in range(7)]
    return {
        "first recall, s": seconds,
        ".venv, MB": int(size),
        "--help, s": statistics.median(helps),
    }


def _until_first_recall(code: Path, environment: dict[str, str]) -> float:
    with create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    started, command = time.monotonic(), ["make", "run", f"ARGS=--port {port}"]
    with subprocess.Popen(
        command, cwd=code, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
    ) as run:
        try:
            curl = next(line for line in run.stdout or [] if line.startswith("curl"))
            _, _, url, _, bearer, _, _, _, body = shlex.split(curl)
            headers = {"Authorization": bearer.partition(": ")[2]}
            while not httpx2.post(url, json=json.loads(body), headers=headers).json()["memories"]:
                time.sleep(0.1)
            return time.monotonic() - started
        finally:
            os.killpg(run.pid, signal.SIGTERM)
            run.communicate()


def _timed(command: list[str], environment: dict[str, str]) -> float:
    started = time.monotonic()
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True, cwd="/")
    return time.monotonic() - started


def main() -> None:
    sides = []
    for commit in (sys.argv[1], "HEAD"):
        with TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # Under root, PostgreSQL runs as another user.
            sides.append(measure(commit, Path(folder)))
    for name, then in sides[0].items():
        print(f"{name}: {sides[1][name]:.2f} against {then:.2f} ({sides[1][name] / then:.2f})")  # noqa: T201


if __name__ == "__main__":
    main()
