"""The cost of observing and dreaming: `python -m benchmarks.cognition FILE`."""

import json
import time
from functools import partial
from statistics import fmean, median

import typer

from benchmarks.sandbox import sandbox  # isort: skip - it sets Django up.
from benchmarks.facts import UTTERANCES
from benchmarks.locomo_data import Conversation, read_conversations
from benchmarks.server import BenchSoul, FileArgument
from benchmarks.synthetic import Mixer, settle
from benchmarks.timing import report, timed_in_turns
from orgs.access import Access
from orgs.selectors.orgs import choose_org
from soulkeep.lib.terminal import note, say

CALLS = 200
DREAMS = 3
WAITS = 20


def main(file: FileArgument, observe_only: bool = False) -> None:
    """Measure on a throw-away server, with its own worker, over HTTP."""
    conversations = read_conversations(file)
    with sandbox() as (admin, _):
        for routine in ("reflect", "dream", "archive"):  # Or they would run during the timings.
            admin.call("PUT", "schedules", routine=routine)
        if not observe_only:
            _recall_after_dreams(BenchSoul(admin), conversations)
        soul, mixer = BenchSoul(admin), Mixer(conversations)
        sizes = {
            "100": 100,
            **{
                f"{size}-{n}": size
                for size in (1000, 10_000)
                for n in range(1 if observe_only else DREAMS)
            },
        }
        for seed, (person, size) in enumerate(sizes.items()):
            note(f"Loading {size:,} episodes.")
            soul.load(mixer.memories(size, seed), user_id=person)
        mixer.give_vectors(Access.operator(choose_org(None)), soul.id)
        soul.wait_for_vectors()
        settle()
        _observing(soul, conversations)
        if not observe_only:
            _dreaming(soul)


def _recall_after_dreams(soul: BenchSoul, conversations: list[Conversation]) -> None:
    turn_of = soul.load_conversations(conversations)

    def recall_at_10() -> float:
        # As of now, so that asking is not itself a use that changes the next ranking.
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
        return fmean(
            question.recall(
                [
                    turn_of.get(i, "")
                    for i in soul.recall_sources(question.text, user_id=each.name, as_of=now)
                ]
            )
            for each in conversations
            for question in each.questions
        )

    before = recall_at_10()
    for route in ("reflect", "dream", "archive-episodes"):
        soul.run(route)
    soul.wait_for_vectors()
    say(
        f"Recall@10 before and after reflecting, dreaming and archiving: {before:.3f}, "
        f"{recall_at_10():.3f}"
    )


def _observing(soul: BenchSoul, conversations: list[Conversation]) -> None:
    lines = map(json.loads, (UTTERANCES / "held_out.jsonl").read_text("utf-8").splitlines())
    said = [line["user"] for line in lines][:CALLS]
    replies = [turn["content"] for turn in conversations[0].turns.values()]
    pairs = list(zip(said, replies, strict=False))
    remembered, small, large = timed_in_turns(
        [partial(soul.remember, {"content": f"{a}\n{b}"}, user_id="remembering") for a, b in pairs],
        [partial(soul.observe, a, b, user_id="100") for a, b in pairs],
        [partial(soul.observe, a, b, user_id="10000-0") for a, b in pairs],
        between=soul.wait_for_jobs,
    )
    report("Observe / remember", small.median_ms, remembered.median_ms)
    report("Observe, from 10,000 memories / from 100", large.median_ms, small.median_ms)
    waits = []
    for number, (text, reply) in enumerate(pairs[:WAITS]):
        started = time.perf_counter()
        soul.observe(text, reply, user_id=f"waiting-{number}")
        soul.wait_for_jobs()
        waits.append(time.perf_counter() - started)
    say(f"Until it is read: median {median(waits):.2f} s, most {max(waits):.2f} s")


def _dreaming(soul: BenchSoul) -> None:
    times: dict[int, list[float]] = {10_000: [], 1000: []}
    for number in range(DREAMS):
        for size, own in times.items():
            started = time.perf_counter()
            reviewed = soul.run("dream", user_id=f"{size}-{number}")["dream"]["episodes_reviewed"]
            own.append(1000 * (time.perf_counter() - started))
            note(f"Dreamt of {reviewed:,} episodes.")
    report("Dream over 10,000 episodes / 1,000", *map(median, times.values()))


if __name__ == "__main__":
    typer.run(main)
