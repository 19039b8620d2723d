"""Reading a LoCoMo file (Maharana et al., ACL 2024) as memories and questions."""

import json
import re
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

# Category 5 asks about things that were never said, so it has no evidence to find.
ANSWERABLE = {1, 2, 3, 4}


class Question(NamedTuple):
    text: str
    evidence: frozenset[str]

    def recall(self, returned: Collection[str]) -> float:
        return len(self.evidence.intersection(returned)) / len(self.evidence)


class Conversation(NamedTuple):
    name: str
    # Each turn as the body of a `remember` request, by its id in the data set.
    turns: dict[str, dict[str, str]]
    questions: list[Question]


def read_conversations(path: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(path.read_bytes())]


def _conversation(sample: dict[str, Any]) -> Conversation:
    dialogue = sample["conversation"]
    sittings = [key for key in dialogue if re.fullmatch(r"session_\d+", key)]
    turns = {
        turn["dia_id"]: _memory(turn, sitting, dialogue[f"{sitting}_date_time"])
        for sitting in sorted(sittings, key=lambda key: int(key.partition("_")[2]))
        for turn in dialogue[sitting]
    }
    questions = []
    for item in sample["qa"]:
        evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(item["evidence"]))).intersection(
            turns
        )
        if item["category"] in ANSWERABLE and evidence:
            questions.append(Question(item["question"], evidence))
    return Conversation(sample["sample_id"], turns, questions)


def _memory(turn: dict[str, str], sitting: str, when: str) -> dict[str, str]:
    photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    occurred_at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
    return {
        "content": f"{turn['speaker']}: {turn['text']}{photo}",
        "layer": "episodic",
        "speaker": turn["speaker"],
        "conversation": sitting,
        "occurred_at": occurred_at.isoformat(),
    }
