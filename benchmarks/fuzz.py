"""Coverage-guided fuzzing of the parsers in `fuzz_targets`, for a few seconds of processor each.

    pip install atheris
    python -m benchmarks.fuzz [TARGET ...]

A finding is any error but a refusal, an input that takes too long, or one whose time grows
faster than its size when part of it is repeated. Each is saved to a file.
"""

import gc
import json
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NoReturn

import django
import typer

from soulkeep.lib.terminal import note, print_table, say

ROOT = Path(__file__).resolve().parent.parent
OURS = ["governance", "memory", "orgs", "soulkeep", "souls"]
SLOW_SECONDS = 5
MOST_BYTES = 4 * 1024**3
# Of a target's time, how much goes on inputs that are blown up.
BLOWN_UP_SHARE = 0.4
BLOWN_UP_BYTES = 16 * 1024
# Four times the size would take 4 times as long in linear time, and 16 times in quadratic.
MOST_GROWTH = 9
MEASURABLE_SECONDS = 0.05
AWKWARD: list[Any] = [
    *(None, True, -1, 0.5, 10**30, 1e308, float("nan"), [], {}, [None], {"": []}, [[1]]),
    *("", " ", "\0", "\ud800", "x" * 300, "../a", "0001-01-01T00:00+14:00", "9999-12-31T23:59-12"),
]


class TooSlow(BaseException):
    """Not an `Exception`, which a parser might catch."""


class Campaign:
    """One target, in a process of its own, since libFuzzer never returns."""

    def __init__(self, name: str, seconds: int, findings: Path, seed: int) -> None:
        self._targets, self._atheris = map(import_module, ["benchmarks.fuzz_targets", "atheris"])
        self._name, self._seconds, self._findings, self._seed = name, seconds, findings, seed
        self._target, self._random = self._targets.TARGETS[name], Random(seed)
        self._count, self._blown_up_seconds = 0, 0.0

    def run(self, folder: Path) -> NoReturn:
        self._tally = folder / "tally"
        (corpus := folder / "corpus").mkdir()
        for number, example in enumerate(self._target.examples):
            content = example.encode() if isinstance(example, str) else example
            (corpus / str(number)).write_bytes(content)
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT), sys.stderr.fileno())
        signal.signal(signal.SIGVTALRM, _too_slow)
        options = [f"-seed={self._seed}", f"-artifact_prefix={self._findings}/{self._name}-"]
        self._atheris.Setup(["", str(corpus), *options], self._test, custom_mutator=self._mutate)
        self._atheris.Fuzz()
        os._exit(1)

    def _test(self, data: bytes) -> None:
        self._attempt(data)
        if data and self._blown_up_seconds < BLOWN_UP_SHARE * (started := time.process_time()):
            self._check_growth(data)
            self._blown_up_seconds += time.process_time() - started
        if time.process_time() > self._seconds:
            self._tally.write_text(str(self._count))
            os._exit(0)

    def _attempt(self, data: bytes) -> float:
        """Returns the processor time that it took."""
        self._count += 1
        started = time.process_time()
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
            try:
                self._targets.attempt(self._name, data)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, TooSlow) as error:  # noqa: BLE001 - finding these is the point.
            frames = traceback.extract_tb(error.__traceback__)
            *_, last = (frame for frame in frames if _is_ours(Path(frame.filename)))
            self._save(f"{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}", data)
        return time.process_time() - started

    def _check_growth(self, data: bytes) -> None:
        start = self._random.randrange(len(data))
        piece = data[start : start + self._random.choice([1, 1, 2, 4, 12])]
        small, large = (
            data[:start] + piece * (size // len(piece)) + data[start:]
            for size in (BLOWN_UP_BYTES // 4, BLOWN_UP_BYTES)
        )
        # Twice, since one run may have paid for collecting garbage.
        if all(
            (seconds := self._attempt(large)) > MEASURABLE_SECONDS
            and seconds > MOST_GROWTH * self._attempt(small)
            for _ in range(2)
        ):
            self._save(f"Superlinear-{piece[:2].hex()}", large)

    def _save(self, fault: str, data: bytes) -> None:
        path = self._findings / f"{self._name}-{fault}"
        if not path.exists() or len(data) < path.stat().st_size:
            path.write_bytes(data)

    def _mutate(self, data: bytes, most: int, seed: int) -> bytes:
        """Changing bytes seldom leaves JSON valid, so half the time one value is swapped."""
        if seed % 2:
            with suppress(ValueError, RecursionError):
                return json.dumps(_with_one_swapped(json.loads(data), Random(seed))).encode()[:most]
        return bytes(self._atheris.Mutate(data, most))


def _too_slow(*signal_details: object) -> None:
    raise TooSlow


def _is_ours(path: Path) -> bool:
    folders = [ROOT / package for package in OURS]
    return path.name == "fuzz_targets.py" or any(map(path.is_relative_to, folders))


def _with_one_swapped(tree: Any, random: Random) -> Any:
    if not (isinstance(tree, dict | list) and tree) or random.random() < 0.1:
        return random.choice(AWKWARD)
    key = random.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    tree[key] = _with_one_swapped(tree[key], random)
    return tree


def _forked(run: Callable[[Path], NoReturn]) -> int:
    """How many inputs it tried."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        if not (child := os.fork()):
            run(folder)
        if os.waitpid(child, 0)[1]:
            sys.exit(f"The fuzzer stopped early:\n{(folder / 'log').read_text()[-2000:]}")
        return int((folder / "tally").read_text())


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Targets; by default all.")] = None,
    seconds: Annotated[int, typer.Option(min=1, help="Processor time for each.")] = 8,
    findings: Path = ROOT / ".cache" / "fuzz",
    seed: int = 1,
) -> None:
    try:
        atheris = import_module("atheris")
    except ModuleNotFoundError:
        sys.exit("This needs atheris: pip install atheris")
    os.environ["DJANGO_SETTINGS_MODULE"] = "soulkeep.settings"
    os.environ["SOULKEEP_MASTER_KEY"] = os.urandom(32).hex()
    django.setup()
    with atheris.instrument_imports(include=OURS):
        targets = import_module("benchmarks.fuzz_targets").TARGETS
    if unknown := set(names or []) - targets.keys():
        sys.exit(f"No target is named {min(unknown)}; there are {', '.join(targets)}.")
    gc.freeze()  # Or each collection would walk all of Django.
    findings.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in names or targets:
        note(f"Fuzzing {name}…")
        for earlier in findings.glob(f"{name}-*"):
            earlier.unlink()
        campaign = Campaign(name, seconds, findings, seed)
        count = _forked(campaign.run)
        rows.append((name, count, sorted(path.name for path in findings.glob(f"{name}-*"))))
    print_table(["Target", "Inputs", "Findings"], rows, empty="")
    say(f"{sum(row[1] for row in rows):,} inputs. Any findings are in {findings}.")
    raise typer.Exit(any(row[2] for row in rows))


if __name__ == "__main__":
    typer.run(main)
