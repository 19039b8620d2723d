"""How many lasting statements become a fact with no model: `python -m benchmarks.statements`.

The sentences were written and labelled by a model. A sentence counts as kept if it gives any fact;
whether that fact is right is what `benchmarks.facts` measures.
"""

import json
import os
from collections import Counter
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Annotated

import django
import typer

from soulkeep.lib.terminal import print_table, say

STATEMENTS = Path(__file__).with_name("statements")
LASTING = frozenset({"circumstance", "preference", "request", "plan", "promise"})
ENGLISH, OTHERS = "en", "de, fr, es, pt"


def is_kept(line: dict[str, str]) -> bool:
    from memory.facts.comparing import Comparer
    from memory.facts.sifting import sift

    sides = ("", line["text"]) if line["kind"] == "promise" else (line["text"], "")
    return bool(sift(Comparer(), *sides, date(2026, 3, 4)).statements)


def judge(
    file: Path, keeps: Callable[[dict[str, str]], bool] = is_kept, *, show: bool = False
) -> dict[str, Counter[str]]:
    groups: dict[str, Counter[str]] = {ENGLISH: Counter(), OTHERS: Counter()}
    for line in map(json.loads, file.read_text("utf-8").splitlines()):
        lasting, kept = line["kind"] in LASTING, keeps(line)
        groups[ENGLISH if line["language"] == ENGLISH else OTHERS].update(
            lines=1, lasting=int(lasting), kept=int(kept), right=int(lasting and kept)
        )
        if show and kept != lasting:
            say(f"{'Kept' if kept else 'Missed'} ({line['kind']}): {line['text']}")
    return groups


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part} of {whole})" if whole else "none kept"


def main(
    held_out: Annotated[bool, typer.Option(help="Score the held-out set too.")] = False,
    show: Annotated[bool, typer.Option(help="List the development set's errors.")] = False,
) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")
    django.setup()
    rows = []
    for name in ["development", "held_out"] if held_out else ["development"]:
        groups = judge(STATEMENTS / f"{name}.jsonl", show=show and name == "development")
        for languages, n in groups.items():
            shares = _share(n["right"], n["lasting"]), _share(n["right"], n["kept"])
            rows.append([name, languages, n["lines"], *shares])
    print_table(["Set", "Languages", "Sentences", "Kept", "Precision"], rows, empty="")


if __name__ == "__main__":
    typer.run(main)
