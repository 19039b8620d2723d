"""A language model that says what a capable one said to the very same prompt.

A prompt with no answer is written to the folder in `BENCHMARK_PROMPTS`. Give it to a model, save
the answer beside it as NAME.json, and `python -m benchmarks.replay FOLDER` adds it to the record.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

import typer

RECORD = Path(__file__).with_name("answers.jsonl")
FOLDER = "BENCHMARK_PROMPTS"


def think(prompt: str) -> str:
    """For `SOULKEEP_THINK_HOOK`. Each call is logged, so that the benchmark can count them."""
    name, folder = hashlib.sha256(prompt.encode()).hexdigest()[:16], Path(os.environ[FOLDER])
    with (folder / "calls.log").open("a") as log:
        log.write(f"{name}\n")
    if name not in _recorded():
        (folder / f"{name}.txt").write_text(prompt, "utf-8")
    return _recorded().get(name, '{"statements": []}')


def calls_made(folder: Path) -> list[str]:
    log = folder / "calls.log"
    return log.read_text().split() if log.exists() else []


def count_unanswered(calls: list[str]) -> int:
    return sum(name not in _recorded() for name in calls)


@cache
def _recorded() -> dict[str, str]:
    lines = RECORD.read_text("utf-8").splitlines() if RECORD.exists() else []
    return {line["prompt"]: line["answer"] for line in map(json.loads, lines)}


def main(folder: Path) -> None:
    answers = _recorded() | {f.stem: f.read_text("utf-8").strip() for f in folder.glob("*.json")}
    lines = ({"prompt": name, "answer": answer} for name, answer in sorted(answers.items()))
    RECORD.write_text(
        "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines), "utf-8"
    )


if __name__ == "__main__":
    typer.run(main)
