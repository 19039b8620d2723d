"""Facts from whole messages, with no language model: `python -m benchmarks.facts`.

The utterances were written and labelled by a model. Many hold a trap: a statement that is quoted,
supposed, asked or joked. Only what people say of themselves was labelled, so a fact counts as
wrong if it is unlabelled and comes from a trap.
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
TRAPS = {"agent", "chatter", "hypothetical", "question", "quotation", "recalled"}


def is_right(text: str, label: dict[str, Any]) -> bool:
    """It has each of the label's words."""
    from memory.terms import terms_of

    wanted, found = (
        {term for word in words.split() for term in terms_of(word, "english")}
        for words in (label["words"], text)
    )
    return wanted <= found


def judge(file: Path, *, show: bool = False) -> Counter[str]:
    from memory.facts.comparing import Comparer
    from memory.facts.sifting import sift

    counts: Counter[str] = Counter()
    for line in map(json.loads, file.read_text("utf-8").splitlines()):
        sifted, labels = sift(Comparer(), line["user"], "", date(2026, 3, 4)), line["facts"]
        found = [statement.text for statement in sifted.statements]
        unlabelled = [text for text in found if not any(is_right(text, each) for each in labels)]
        wrong = unlabelled if line["kind"] in TRAPS else []
        missed = [label for label in labels if not any(is_right(text, label) for text in found)]
        counts.update(
            lines=1, found=len(found), wrong=len(wrong), labelled=len(labels), missed=len(missed)
        )
        counts["trapped"] += bool(wrong)
        if show and (wrong or missed):
            say(f"{line['kind']}: {line['user']}\n  wrong: {wrong}; missed: {len(missed)}")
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
