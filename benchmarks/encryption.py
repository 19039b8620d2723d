"""What encryption costs: `python -m benchmarks.encryption FILE COMMIT`, with one from before it.

Each runs as a throw-away installation of its own. They get the same data, and take turns.
"""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from benchmarks.installations import ROOT, checked_out, serving
from benchmarks.locomo_data import Conversation, read_conversations
from benchmarks.server import BenchSoul, FileArgument
from benchmarks.timing import Call, report, timed_in_turns
from soulkeep.lib.terminal import note, say

WRITES, STRANGERS, FILTERED = 600, 100, 100
EVERYONE = "everyone"


def main(file: FileArgument, before: Annotated[str, typer.Argument(help="A commit.")]) -> None:
    conversations = read_conversations(file)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(ROOT, Path(folder, "now")) as ours,
        serving(checked_out(before, Path(folder, "code")), Path(folder, "then")) as theirs,
    ):
        souls = [BenchSoul(ours), BenchSoul(theirs)]
        _recall(souls, conversations, lambda each: each.name, "each person's space")
        _remember(souls, list(conversations[0].turns.values()))
        _recall(souls, conversations, lambda _: EVERYONE, "one large space")
        questions = conversations[0].questions[:FILTERED]
        asked = {"user_id": EVERYONE, "where": {"of": conversations[0].name}}
        _compare(
            "Median recall with `where`, in one large space",
            souls,
            lambda soul: [partial(soul.recall, q.text, **asked) for q in questions],
        )


def _recall(
    souls: Sequence[BenchSoul],
    conversations: Sequence[Conversation],
    whose: Callable[[Conversation], str],
    place: str,
) -> None:
    note(f"Loading {place}…")
    turn_of: dict[str, tuple[str, str]] = {}
    for soul in souls:
        for each in conversations:
            labels = {"metadata": {"of": each.name}} if whose(each) == EVERYONE else {}
            turns = [
                {**turn, **labels, "conversation": f"{each.name} {turn['conversation']}"}
                for turn in each.turns.values()
            ]
            ids = soul.load(turns, user_id=whose(each))
            turn_of.update(zip(ids, ((each.name, turn) for turn in each.turns), strict=True))
        soul.wait_for_jobs()
    asked = [(each, question) for each in conversations for question in each.questions]
    timed = timed_in_turns(
        *([partial(s.recall, q.text, user_id=whose(c), limit=10) for c, q in asked] for s in souls)
    )
    now, then = (
        fmean(
            question.recall(
                [turn for name, turn in map(turn_of.__getitem__, ids) if name == c.name]
            )
            for (c, question), ids in zip(asked, each.results, strict=True)
        )
        for each in timed
    )
    say(f"Recall@10 in {place}: {now:.4f} against {then:.4f}")
    report(f"Median recall in {place}", timed[0].median_ms, timed[1].median_ms)


def _remember(souls: Sequence[BenchSoul], turns: Sequence[dict[str, str]]) -> None:
    for layer in ("episodic", "semantic"):
        _compare(f"Median remember, {layer}", souls, partial(_writes, turns[:WRITES], layer))
    _compare(
        "Median remember, of a new person each time",
        souls,
        lambda soul: [
            partial(soul.remember, turns[0], user_id=f"new-{n}") for n in range(STRANGERS)
        ],
    )


def _writes(turns: Sequence[dict[str, str]], layer: str, soul: BenchSoul) -> list[Call]:
    return [partial(soul.remember, turn | {"layer": layer}, user_id=layer) for turn in turns]


def _compare(
    measure: str, souls: Sequence[BenchSoul], calls_to: Callable[[BenchSoul], Sequence[Call]]
) -> None:
    def settle() -> None:
        """Or one's worker would slow the other's turn."""
        for soul in souls:
            soul.wait_for_jobs()

    now, then = timed_in_turns(*map(calls_to, souls), between=settle)
    report(measure, now.median_ms, then.median_ms)


if __name__ == "__main__":
    typer.run(main)
