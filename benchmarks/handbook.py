"""Whether the right passage is among the first three: `python -m benchmarks.handbook FOLDER`.

The folder is the TTS Handbook's pages, in Markdown. The questions are model-written and
model-labelled. The right passage is one of the labelled file that has all of the labelled words.
"""

import csv
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from benchmarks.sandbox import sandbox
from benchmarks.server import BenchSoul
from soulkeep.lib.terminal import print_table

QUESTIONS = Path(__file__).parent / "questions" / "handbook.tsv"


def main(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    rerank: Annotated[bool, typer.Option(help="Measure with `rerank` too.")] = False,
) -> None:
    """Give a new soul every page, and ask the questions."""
    questions = list(csv.DictReader(QUESTIONS.read_text().splitlines(), delimiter="\t"))
    results = []
    with sandbox() as (admin, _):
        soul, paths = BenchSoul(admin), {}
        for file in sorted(folder.rglob("*.md")):
            if file.read_text().rstrip().endswith("---") and file.stat().st_size < 500:
                continue  # It only redirects.
            page = {"text": file.read_text(), "external_id": f"/{file.relative_to(folder)}"}
            stored = admin.call("POST", f"souls/{soul.id}/knowledge", **page)
            paths[stored["id"]] = stored["external_id"]
        soul.wait_for_vectors()

        def is_found(labelled: dict[str, str], **options: bool) -> bool:
            asked = {"query": labelled["question"], "limit": 3, **options}
            return any(
                paths[memory["source"]["document_id"]].endswith(labelled["file"])
                and all(
                    words in " ".join(memory["content"].split())
                    for words in labelled["evidence"].split(";;")
                )
                for memory in admin.call("POST", f"souls/{soul.id}/recall", **asked)["memories"]
            )

        for is_reranked in [False, True][: 1 + rerank]:
            found = [(each["kind"], is_found(each, rerank=is_reranked)) for each in questions]
            shares = [
                fmean(hit for kind, hit in found if kind in kinds)
                for kinds in ({"prose", "table"}, {"prose"}, {"table"})
            ]
            results.append(
                ["With rerank" if is_reranked else "Plain", *map("{:.2f}".format, shares)]
            )
    print_table(["Recall", "All", "Prose", "Tables"], results, empty="")


if __name__ == "__main__":
    typer.run(main)
