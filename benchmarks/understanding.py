"""What a running server makes of conversations: `python -m benchmarks.understanding`.

The sets were written and labelled by a model that saw neither the code nor its training data.
"""

import json
import os
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from benchmarks.sandbox import sandbox  # isort: skip - it sets Django up.
from benchmarks import replay
from benchmarks.server import Api
from benchmarks.statements import LASTING
from memory.wording import Phrase
from soulkeep.lib.chunks import chunks
from soulkeep.lib.terminal import print_table, say

EARLIER, LATER = "2026-01-12T10:00:00Z", "2026-03-16T10:00:00Z"
# Other things that the person of each change of mind has said, from other lines of the set.
DISTRACTIONS = 4
TURNS = 20

Line = dict[str, Any]
Row = list[object]


class Agent:
    def __init__(self, admin: Api, split: str, *, show: bool) -> None:
        self.admin, self.split, self.show = admin, split, show
        self._soul = f"souls/{admin.call('POST', 'souls', name=f'Bench {time.time_ns()}')['id']}"
        key = admin.call("POST", "keys", name="Benchmark", kind="service", scopes=["org:*"])
        self._api = Api(admin.url, key["key"])

    def lines(self, name: str) -> list[Line]:
        file = Path(__file__).with_name(name) / f"{self.split}.jsonl"
        return list(map(json.loads, file.read_text("utf-8").splitlines()))

    def post(self, route: str, **body: object) -> Any:
        return self._api.call("POST", f"{self._soul}/{route}", **body)

    def get(self, route: str, **query: object) -> Any:
        return self._api.call("GET", f"{self._soul}/{route}?{urlencode(query)}")

    def hear(self, person: str, exchanges: Sequence[Sequence[str]], at: str) -> None:
        messages = [
            {"role": role, "content": text}
            for exchange in exchanges
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ]
        self.post("observe", messages=messages, user_id=person, occurred_at=at, conversation=at)

    def settle(self) -> None:
        while self.admin.call("GET", "status")["jobs_pending"]:
            time.sleep(0.2)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part} of {whole})"


def changes_of_mind(agent: Agent) -> Iterator[Row]:
    lines, dice = agent.lines("changes"), Random(1)
    chats = [line for line in agent.lines("statements") if line["kind"] != "promise"]
    for number, line in enumerate(lines):
        others = [each["text"] for each in dice.sample(chats, DISTRACTIONS)]
        agent.hear(str(number), [(text, "Noted.") for text in [line["earlier"], *others]], EARLIER)
        agent.hear(str(number), [(line["later"], "Noted.")], LATER)
    agent.settle()
    counts: Counter[str] = Counter()
    for number, line in enumerate(lines):
        episodes = agent.get("memories", user_id=number, layer="episodic")["results"]
        sides = {
            e["id"]: side
            for side in ("earlier", "later")
            for e in episodes
            if line[side] in e["content"]
        }
        recalled = agent.post("recall", query=line["query"], user_id=str(number))["memories"]
        in_recall = [sides[i] for m in recalled for i in [m["id"], *m["sources"]] if i in sides]
        items = agent.get("profile", user_id=number)["items"]
        in_profile = [sides[i] for item in items for i in item["sources"] if i in sides]
        if line["changed"]:
            leads = [found[:1] == ["later"] for found in (in_recall, in_profile)]
            outcome = {"changed": True, "recall": leads[0], "profile": leads[1], "both": all(leads)}
        else:
            facts = agent.get("memories", user_id=number, state="superseded")["results"]
            is_retired = any(sides.get(i) == "earlier" for fact in facts for i in fact["sources"])
            outcome = {
                "alike": True,
                "stays": not is_retired,
                "first": in_recall[:1] == ["earlier"],
            }
        counts.update(name for name in outcome if outcome[name])
        if agent.show and not all(outcome.values()):
            say(f"{line}\n  Recall: {in_recall}. Profile: {in_profile}. {outcome}")
    yield [
        "Changes of mind: the newer leads in recall",
        _share(counts["recall"], counts["changed"]),
    ]
    yield ["In the profile", _share(counts["profile"], counts["changed"])]
    yield ["In both", _share(counts["both"], counts["changed"])]
    yield ["Look-alikes: the earlier stays", _share(counts["stays"], counts["alike"])]
    yield ["And leads when asked for", _share(counts["first"], counts["alike"])]


def load_histories(agent: Agent) -> None:
    for line in agent.lines("histories"):
        for conversation in line["conversations"]:
            agent.hear(line["customer"], conversation["exchanges"], conversation["at"])


def profiles(agent: Agent, reader: str) -> Iterator[Row]:
    counts: Counter[str] = Counter()
    for line in agent.lines("histories"):
        profile = agent.get("profile", user_id=line["customer"], max_tokens=1000)
        items = profile["items"]
        for need in line["must_know"]:
            counts.update(needed=1, known=_place_of(need["words"], items) is not None)
            if agent.show and _place_of(need["words"], items) is None:
                say(f"Not in the profile: {need}")
        for old in line["outdated"]:
            then, now = (_place_of(old[name], items) for name in ("words", "now"))
            counts.update(outdated=1, misleads=then is not None and (now is None or then < now))
        still_open = [item for item in items if item["owner"]]
        for done in line["closed"]:
            counts.update(closed=1, open=_place_of(done["words"], still_open) is not None)
        if agent.show:
            say(f"{profile['text']}\nLeft out: {profile['left_out']}\n")
    yield [
        f"{reader}: what must be known is in the profile",
        _share(counts["known"], counts["needed"]),
    ]
    yield ["Old values that still lead", _share(counts["misleads"], counts["outdated"])]
    yield ["Finished items still shown as open", _share(counts["open"], counts["closed"])]


def _place_of(words: Sequence[str], items: Sequence[Line]) -> int | None:
    holding = (
        n
        for n, item in enumerate(items)
        if all(w.lower() in item["content"].lower() for w in words)
    )
    return next(holding, None)


def load_statements(agent: Agent) -> dict[str, list[Line]]:
    """A person for each twenty of them. They share a language, but make no one story."""
    by_language = defaultdict(list)
    for line in agent.lines("statements"):
        by_language[line["language"]].append(line)
    people = {}
    for language, lines in by_language.items():
        for number, own in enumerate(chunks(Random(1).sample(lines, len(lines)), TURNS)):
            people[f"{language}-{number}"] = own
            sides = [
                ("Ok.", s["text"]) if s["kind"] == "promise" else (s["text"], "Ok.") for s in own
            ]
            agent.hear(f"{language}-{number}", sides, LATER)
    return people


def statements(agent: Agent, people: dict[str, list[Line]]) -> Iterator[Row]:
    """One that a later line replaced was kept too."""
    counts: Counter[str] = Counter()
    for person, lines in people.items():
        active, replaced = (
            agent.get("memories", user_id=person, state=state, limit=200)["results"]
            for state in ("active", "superseded")
        )
        cited = {i for memory in [*active, *replaced] for i in memory["sources"][:1]}
        texts = [memory["content"] for memory in active if memory["id"] in cited]
        for line in lines:
            is_kept = any(map(Phrase(line["text"], "english"), texts))
            is_lasting = line["kind"] in LASTING
            counts.update(lasting=is_lasting, kept=is_kept, right=is_kept and is_lasting)
    yield ["With a model: lasting statements kept", _share(counts["right"], counts["lasting"])]
    yield ["Precision", _share(counts["right"], counts["kept"])]


def calls(agent: Agent, folder: Path) -> Iterator[Row]:
    """Live, an exchange at a time, with uneven gaps."""
    chats = agent.lines("histories")[0]["conversations"]
    before, dice = len(replay.calls_made(folder)), Random(1)
    for said, reply in [each for chat in chats for each in chat["exchanges"]][:TURNS]:
        agent.post("observe", user_input=said, agent_output=reply, user_id="live")
        time.sleep(dice.uniform(1, 5))
    agent.settle()
    yield [f"Model calls for {TURNS} turns", len(replay.calls_made(folder)) - before]


def main(
    held_out: Annotated[bool, typer.Option(help="In place of the development sets.")] = False,
    model: Annotated[
        bool, typer.Option(help="The rows with a model, in place of changes of mind.")
    ] = False,
    prompts: Annotated[Path | None, typer.Option(help="A folder for unanswered prompts.")] = None,
    show: Annotated[bool, typer.Option(help="List the development sets' errors.")] = False,
) -> None:
    folder = prompts or Path(tempfile.mkdtemp())
    folder.mkdir(exist_ok=True)
    (folder / "calls.log").unlink(missing_ok=True)
    os.environ |= {replay.FOLDER: str(folder), "SOULKEEP_THINK_HOOK": f"{replay.__name__}.think"}
    with sandbox() as (admin, _):
        for routine in ("reflect", "dream", "archive"):  # They would call the model too.
            admin.call("PUT", "schedules", routine=routine)
        agent = Agent(admin, "held_out" if held_out else "development", show=show and not held_out)
        load_histories(agent)
        people = load_statements(agent) if model else {}
        agent.settle()
        rows = list(profiles(agent, "No model"))
        if model:
            admin.call("PUT", "engine", provider="hook", daily_tokens=10**8)
            admin.call("POST", "engine/read-earlier")
            agent.settle()
            if missing := replay.count_unanswered(replay.calls_made(folder)):
                rows.append(["Prompts with no recorded answer", f"{missing}, in {folder}"])
            else:
                rows += [*profiles(agent, "With a model"), *statements(agent, people)]
                rows.append(["Verdicts", admin.call("GET", "engine")["engine"]["statements"]])
                rows += calls(agent, folder)
            admin.call("DELETE", "engine")
        rows += changes_of_mind(agent) if not model else ()
    print_table(["Measure", "Result"], rows, empty="")


if __name__ == "__main__":
    typer.run(main)
