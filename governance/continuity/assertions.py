"""Holding a candidate to a pinned baseline, under a pinned policy. No database."""

from typing import Any

import regex

from soulkeep.lib.crypto import canonical_json, sha256_hex
from souls import traits

RECALL, PROMPT = "recall", "prompt"
GROUPS = list(dict.fromkeys(trait.partition(".")[0] for trait in traits.dna_traits()))
PATHS = [RECALL, PROMPT, "name", "skills", *GROUPS, *traits.all_traits()]
LISTS = (RECALL, PROMPT, traits.AXIOMS, "core_values", "skills")

# Stored baselines are digests of sentences as this cuts them, so it can never change.
_SENTENCE = regex.compile(
    r"\S.*?(?:(?<!\b(?:Dr|Mr|Mrs|Ms|Prof|St|vs|e\.g|i\.e))[.!?](?=\s)|$)", regex.M
)


def sha256_of(document: object) -> str:
    return sha256_hex(canonical_json(document))


def parts_at(snapshot: traits.Snapshot, path: str) -> list[Any]:
    """A list's items, a text's sentences, a group's traits, or else the one value."""
    value = snapshot["dna"][path] if path in GROUPS else traits.flattened(snapshot)[path]
    match value:
        case dict():
            return sorted(value.items())
        case list():
            return value
        case str():
            return [sentence.strip() for sentence in _SENTENCE.findall(value)]
    return [value]


def holds(operator: str, baseline: list[str], candidate: list[str]) -> bool:
    if operator == "non_empty":
        return bool(candidate)
    return candidate == baseline if operator == "equal" else set(baseline) <= set(candidate)
