"""A second sync against the first, and recall during one: `python -m benchmarks.sync`."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.long_pdf import WORDS
from benchmarks.sandbox import sandbox
from benchmarks.server import BenchSoul
from soulkeep.lib.terminal import print_table

PAUSE_SECONDS, IDLE_SECONDS = 0.05, 5


def main(files: int = 1000) -> None:
    """Time the command as a user runs it, and recall from the soul that it is filling."""
    with sandbox() as server, TemporaryDirectory() as scratch:
        admin, folder, chance = server.admin, Path(scratch), random.Random(1)
        key = admin.call("POST", "keys", name="Sync", kind="service", scopes=["org:*"])["key"]
        soul = BenchSoul(admin)
        soul.load([{"content": _sentence(chance)} for _ in range(200)], scope="org:*")
        admin.call("POST", f"souls/{soul.id}/sources", name="wiki", kind="folder")
        soul.wait_for_vectors()
        for number in range(files):
            (folder / f"page-{number}.md").write_text(_page(chance, number))

        def sync() -> "subprocess.Popen[bytes]":
            program = Path(sys.executable).with_name("soulkeep")
            return subprocess.Popen(
                [program, "knowledge", "sync", soul.id, folder, "--source", "wiki"],
                env=os.environ | {"SOULKEEP_URL": admin.url, "SOULKEEP_KEY": key},
            )

        before = _idle(soul, chance)
        started, running = time.perf_counter(), sync()
        busy = _recall_while(soul, chance, lambda: running.poll() is None)
        first = time.perf_counter() - started
        soul.wait_for_vectors()
        after = _idle(soul, chance)
        (folder / "page-0.md").write_text(_page(chance, 0))
        started = time.perf_counter()
        if running.returncode or sync().wait():
            raise SystemExit("A sync failed.")
        second = time.perf_counter() - started
    idle = (before + after) / 2  # The soul grows while it is measured.
    rows = [
        ("First sync and second, s", f"{first:.2f}", f"{second:.2f}", f"{second / first:.3f}"),
        (
            "Median recall, idle and in a sync, ms",
            f"{idle:.1f}",
            f"{busy:.1f}",
            f"{busy / idle:.2f}",
        ),
    ]
    print_table(["Measure", "Base", "Measured", "Ratio"], rows, empty="")


def _idle(soul: BenchSoul, chance: random.Random) -> float:
    until = time.monotonic() + IDLE_SECONDS
    return _recall_while(soul, chance, lambda: time.monotonic() < until)


def _recall_while(soul: BenchSoul, chance: random.Random, goes_on: Callable[[], bool]) -> float:
    times = []
    while goes_on():
        started = time.perf_counter()
        soul.recall(" ".join(chance.choices(WORDS, k=4)))
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(PAUSE_SECONDS)
    return median(times)


def _page(chance: random.Random, number: int) -> str:
    sections = (f"## Part {n}\n\n{_sentence(chance)} {_sentence(chance)}\n" for n in range(3))
    return "\n".join([f"# Page {number}\n", *sections])


def _sentence(chance: random.Random) -> str:
    return " ".join(chance.choices(WORDS, k=20)).capitalize() + "."


if __name__ == "__main__":
    typer.run(main)
