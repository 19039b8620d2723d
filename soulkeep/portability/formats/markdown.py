"""The two Markdown forms: the DNA sheet, and SOUL.md."""

import re
from itertools import pairwise
from typing import Any

from markdown_it import MarkdownIt

from soulkeep.lib.errors import Invalid
from soulkeep.portability.formats.sketch import Sketch
from soulkeep.portability.formats.text import (
    labelled,
    listed,
    number_in,
    one_line,
    read_yaml,
    write_yaml,
)
from souls.axioms import would_fit
from souls.dna import Biorhythms, Personality

UNNAMED = "unnamed-soul"
OCEAN = "Personality (OCEAN)"
COMMUNICATION = {
    "Warmth": "warmth",
    "Verbosity": "verbosity",
    "Humor": "humor_style",
    "Emoji usage": "emoji_usage",
}
# Each label's field, and how it is written.
BIORHYTHMS = {
    "Chronotype": ("chronotype", "{}"),
    "Social battery": ("social_battery", "{:g}%"),
    "Energy regen rate": ("energy_regen_rate", "{}/hr"),
    "Energy drain rate": ("energy_drain_rate", "{}/interaction"),
    "Social drain rate": ("social_drain_rate", "{}/interaction"),
    "Tired threshold": ("tired_threshold", "{:g}%"),
    "Mood inertia": ("mood_inertia", "{}"),
    "Mood sensitivity": ("mood_sensitivity", "{}"),
    "Auto-regen": ("auto_regen", "{}"),
}
_PERSONA = ("persona", "about", "description")
_SECTIONS = {"identity", "personality", "core values", "values", *_PERSONA}
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


def read_markdown(text: str) -> Sketch:
    if OCEAN.lower() in _sections(text, "h2"):
        return _read_sheet(text)
    return _read_soul_md(text)


def write_sheet(sketch: Sketch) -> str:
    dna = sketch.dna
    facts = {
        "Archetype": sketch.archetype,
        "Origin": sketch.origin_story,
        "Prime Directive": sketch.prime_directive,
    }
    rhythms = dna["biorhythms"] | {"auto_regen": "yes" if dna["biorhythms"]["auto_regen"] else "no"}
    traits = [f"| {name.title()} | {score} |" for name, score in dna["personality"].items()]
    sections = {
        "Core Values": [f"- {one_line(value)}" for value in sketch.values],
        OCEAN: ["| Trait | Score |", "|-------|-------|", *traits],
        "Communication Style": [
            f"- **{label}:** {dna['communication'][name]}" for label, name in COMMUNICATION.items()
        ],
        "Biorhythms": [
            f"- **{label}:** {form.format(rhythms[name])}"
            for label, (name, form) in BIORHYTHMS.items()
        ],
    }
    parts = [f"# {sketch.name}", *(f"**{k}:** {one_line(v)}" for k, v in facts.items() if v)]
    parts += ["\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join(parts) + "\n"


def write_soul_md(sketch: Sketch) -> str:
    front = {name: getattr(sketch, name) for name in ("name", "did", "archetype", "origin_story")}
    block = write_yaml(front | {"core_values": sketch.values}).decode().partition("---\n")[2]
    traits = "\n".join(f"{name}: {score}" for name, score in sketch.dna["personality"].items())
    # A heading of the persona's own would end its section.
    persona = re.sub(r"(?m)^( {0,3})(#(?=\s|$)|=+\s*$)", r"\1\\\2", sketch.persona)
    axioms = "".join(f"- {axiom}\n" for axiom in sketch.mark.get("axioms", []))
    leading = f"# Axioms\n\n{axioms}\n" if axioms else ""
    return f"---\n{block}---\n\n{leading}# Personality\n\n{traits}\n\n# Persona\n\n{persona}\n"


def _sections(text: str, tag: str) -> dict[str, str]:
    """By lower-case title. The text before the first has the title ""."""
    lines, found, title, start = text.split("\n"), dict[str, str](), "", 0
    tokens = MarkdownIt().disable("inline").parse(text)
    for token, inner in pairwise(tokens):
        if token.type == "heading_open" and token.tag == tag and token.level == 0 and token.map:
            found.setdefault(title, "\n".join(lines[start : token.map[0]]).strip())
            title, start = inner.content.strip("*: ").lower(), token.map[1]
    found.setdefault(title, "\n".join(lines[start:]).strip())
    return found


def title_of(text: str) -> str | None:
    found = re.search(r"(?m)^# ++(.*\S)", text)
    return found[1] if found else None


def _traits(text: str) -> dict[str, float]:
    given = labelled(text)
    return {
        name: number_in(given[name], name) / (100 if given[name].endswith("%") else 1)
        for name in Personality.model_fields
        if name in given
    }


def _read_sheet(text: str) -> Sketch:
    sections = _sections(text, "h2")
    facts = labelled(sections[""])
    style = labelled(sections.get("communication style", ""))
    given = labelled(sections.get("biorhythms", ""))
    rhythms: dict[str, Any] = {}
    for label, (name, _) in BIORHYTHMS.items():
        if value := given.get(_key(label)):
            default = Biorhythms.model_fields[name].default
            is_number = isinstance(default, float)
            rhythms[name] = number_in(value, label) if is_number else value
    if "auto_regen" in rhythms:
        rhythms["auto_regen"] = rhythms["auto_regen"].lower() in {"yes", "true"}
    return Sketch(
        name=title_of(sections[""]) or UNNAMED,
        archetype=facts.get("archetype", ""),
        origin_story=facts.get("origin", ""),
        prime_directive=facts.get("prime_directive", ""),
        values=listed(sections.get("core values", "")),
        dna={
            "personality": _traits(sections[OCEAN.lower()]),
            "communication": {
                n: style[_key(k)] for k, n in COMMUNICATION.items() if _key(k) in style
            },
            "biorhythms": rhythms,
        },
    )


def _key(label: str) -> str:
    return label.lower().replace(" ", "_")


def _read_soul_md(text: str) -> Sketch:
    front: Any = {}
    if block := _FRONT_MATTER.match(text):
        front, text = read_yaml(block[1]) or {}, text[block.end() :]
    if not isinstance(front, dict):
        raise Invalid.field("file", "The block between --- lines must hold named fields.")
    sections, title = _sections(text, "h1"), title_of(text)
    if _SECTIONS.isdisjoint(sections):  # As people write it: one title, and sections below it.
        sections = _sections(text, "h2")
    title = None if (title or "").lower() in {*_SECTIONS, "axioms", "soul.md"} else title
    axioms = listed(sections.get("axioms", ""))
    if would_fit(axioms):
        sections.pop("axioms", None)
    facts = labelled(sections.get("identity", "")) | {k: v for k, v in front.items() if v}
    values = listed(sections.get("core values") or sections.get("values", ""))
    persona = next((sections[name] for name in _PERSONA if name in sections), None)
    unread = [name for name, body in sections.items() if body and name not in {"", *_SECTIONS}]
    sketch = Sketch(
        name=facts.get("name") or title or UNNAMED,
        did=front.get("did") or "",
        archetype=facts.get("archetype", ""),
        origin_story=facts.get("origin_story") or facts.get("origin", ""),
        values=values or front.get("core_values") or [],
        dna={"personality": _traits(sections.get("personality", ""))},
        mark={"axioms": axioms} if axioms and would_fit(axioms) else {},
    )
    if persona is not None:
        sketch.persona = re.sub(r"(?m)^( {0,3})\\(?=[#=])", r"\1", persona)
        if unread:
            sketch.warnings.append(f"Sections that were not read: {', '.join(unread)[:300]}.")
    elif unread or _SECTIONS.isdisjoint(sections):
        sketch.persona = text.strip()
        sketch.warnings.append("It has no Persona section, so all of its text became the persona.")
    return sketch
