"""Precision and recall of the rules that find facts: `python -m benchmarks.facts`.

The utterances were written and labelled by a model, which saw nothing of the extractor.
"""

import json
import os
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import django
import typer

from soulkeep.lib.terminal import print_table, say

UTTERANCES = Path(__file__).with_name("utterances")


def is_right(statement: Any, label: dict[str, Any]) -> bool:
    """The same attribute and polarity, and a text that has each of the label's words."""
    from memory.terms import terms_of

    attributes = {"home", "employer"} if statement.attribute == "move" else {statement.attribute}
    return (
        label["attribute"] in attributes
        and statement.is_negated == label.get("negated", False)
        and {term for word in label["words"].split() for term in terms_of(word, "english")}
        <= {term for word in statement.text.split() for term in terms_of(word, "english")}
    )


def judge(file: Path, *, show: bool = False) -> Counter[str]:
    from memory.learning.language.facts import statements_in

    counts: Counter[str] = Counter()
    for line in map(json.loads, file.read_text("utf-8").splitlines()):
        found, labels = statements_in(line["user"], date(2026, 3, 4)), line["facts"]
        wrong = [s for s in found if not any(is_right(s, label) for label in labels)]
        missed = [label for label in labels if not any(is_right(s, label) for s in found)]
        counts.update(
            lines=1, found=len(found), wrong=len(wrong), labelled=len(labels), missed=len(missed)
        )
        counts["trapped"] += bool(wrong) and line["kind"] not in {"statement", "retraction"}
        if show and (wrong or missed):
            say(f"{line['user']}\n  wrong: {[s.text for s in wrong]}; missed: {missed}")
    return counts


def main(
    show: Annotated[bool, typer.Option(help="List the development set's errors.")] = False,
) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "soulkeep.settings")
    django.setup()
    rows = []
    for file in sorted(UTTERANCES.glob("*.jsonl")):
        n = judge(file, show=show and file.stem == "development")
        shares = (1 - n["wrong"] / n["found"], 1 - n["missed"] / n["labelled"])
        rows.append(
            [file.stem, n["lines"], n["labelled"], *(f"{s:.3f}" for s in shares), n["trapped"]]
        )
    print_table(
        ["Set", "Utterances", "Facts", "Precision", "Recall", "Traps sprung"], rows, empty=""
    )


if __name__ == "__main__":
    typer.run(main)
