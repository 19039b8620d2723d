"""Evidence recall on a LoCoMo file: `python -m benchmarks.locomo FILE --key KEY`."""

import time
from statistics import fmean, median, quantiles

import typer

from benchmarks.locomo_data import read_conversations
from benchmarks.server import DEFAULT_URL, Api, BenchSoul, FileArgument, KeyOption, UrlOption
from soulkeep.lib.terminal import print_table


def main(
    file: FileArgument,
    key: KeyOption,
    url: UrlOption = DEFAULT_URL,
) -> None:
    """Load a LoCoMo file into a new soul on a running server, and ask its questions."""
    conversations = read_conversations(file)
    soul = BenchSoul(Api(url, key))
    turn_of = soul.load_conversations(conversations)

    results: dict[str, list[tuple[float, float, float]]] = {}
    for conversation in conversations:
        for question in conversation.questions:
            started = time.perf_counter()
            ids = soul.recall(question.text, user_id=conversation.name, limit=10)
            milliseconds = 1000 * (time.perf_counter() - started)
            turns = [turn_of[memory_id] for memory_id in ids]
            result = (question.recall(turns[:5]), question.recall(turns), milliseconds)
            results.setdefault(conversation.name, []).append(result)
    soul.retire()

    results["all"] = [result for each in results.values() for result in each]
    print_table(
        ["Conversation", "Questions", "Recall@5", "Recall@10", "Median ms", "p95 ms"],
        [(name, len(each), *_summary(each)) for name, each in results.items() if each],
        empty="The file has no questions with evidence.",
    )


def _summary(results: list[tuple[float, float, float]]) -> list[str]:
    at_5, at_10, times = zip(*results, strict=True)
    p95 = quantiles(times, n=20)[-1] if len(times) > 1 else times[0]
    return [f"{fmean(at_5):.3f}", f"{fmean(at_10):.3f}", f"{median(times):.1f}", f"{p95:.1f}"]


if __name__ == "__main__":
    typer.run(main)
