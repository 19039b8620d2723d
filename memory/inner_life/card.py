"""A soul card as text. No database."""

import re

from memory.inner_life.schemas.seed import CardFacts
from memory.inner_life.wording import counted

_MARKUP = re.compile(r"([\\`*_\[\]<>|#!~&@:])")


def rows_of(facts: CardFacts) -> dict[str, str]:
    rows = {
        "Role": facts.role,
        "Made by": facts.creator,
        "Born": f"{facts.born} ({counted(facts.age_days, 'day')} ago)",
        "Version": str(facts.version),
        "Mood": facts.mood,
        "Axioms": str(facts.axioms),
        "Shared memories": f"{facts.memories:,}",
        "Interests": ", ".join(facts.interests),
        "Last dream": str(facts.last_dream or ""),
        "Turned on": ", ".join(feature.replace("_", " ") for feature in facts.features),
    }
    return {label: value for label, value in rows.items() if value}


def as_markdown(facts: CardFacts) -> str:
    lines = [f"- **{label}:** {_plain(value)}" for label, value in rows_of(facts).items()]
    return "\n".join([f"# {_plain(facts.name)}", "", *lines, ""])


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))
