"""SoulSpec: a folder of four files, any of which may be missing."""

from typing import Any

from memory.models import PROCEDURAL, SEMANTIC
from soulkeep.lib.errors import Invalid
from soulkeep.portability.files.jsonstream import encoded
from soulkeep.portability.formats.markdown import title_of
from soulkeep.portability.formats.shapes import FileShape, parse_json
from soulkeep.portability.formats.sketch import Sketch, Slot
from soulkeep.portability.formats.text import decoded, labelled, number_in, one_line
from souls.dna import Personality

FILES = CONFIG, PERSONA, IDENTITY, STYLE = ("soul.json", "SOUL.md", "IDENTITY.md", "STYLE.md")
BACKGROUND = Slot("Identity background:\n", SEMANTIC, 7)
STYLE_GUIDE = Slot("Communication style guide:\n", PROCEDURAL, 7)
STYLES = {
    "warmth": "warmth",
    "verbosity": "verbosity",
    "humor": "humor_style",
    "emoji": "emoji_usage",
}
DEGREES = {
    **{"very low": 0.1, "low": 0.25, "below average": 0.35},
    **{"average": 0.5, "moderate": 0.5, "medium": 0.5},
    **{"above average": 0.65, "high": 0.75, "very high": 0.9},
}
ADJECTIVES = {
    **dict.fromkeys(["open", "curious", "creative"], "openness"),
    **dict.fromkeys(
        ["conscientious", "organized", "organised", "disciplined"], "conscientiousness"
    ),
    **dict.fromkeys(
        ["extraverted", "extroverted", "extroversion", "outgoing", "sociable"], "extraversion"
    ),
    **dict.fromkeys(["agreeable", "friendly", "cooperative", "kind"], "agreeableness"),
    **dict.fromkeys(["neurotic", "anxious", "emotional"], "neuroticism"),
}


class Config(FileShape):
    name: str = ""
    archetype: str = ""
    description: str = ""
    values: list[str] | str = []
    traits: dict[str, float | str] = {}


def read_soulspec(files: dict[str, bytes]) -> Sketch:
    config = Config.read(parse_json(files.get(CONFIG, b"{}"), CONFIG), CONFIG)
    persona, identity, style = (decoded(files.get(name, b""), name).strip() for name in FILES[1:])
    facts, manner = labelled(identity), labelled(style)
    name = config.name or facts.get("name") or title_of(identity)
    if not name:
        raise Invalid.field("file", f"Has no name, in {CONFIG} or in {IDENTITY}.")
    values = config.values or facts.get("values", "")
    if isinstance(values, str):
        values = [value for part in values.split(",") if (value := part.strip())]
    sketch = Sketch(
        name=name,
        archetype=config.archetype or facts.get("archetype", ""),
        origin_story=facts.get("backstory") or facts.get("background", ""),
        values=values,
        # An export adds the title, which must not pile up with each round trip.
        persona=persona.removeprefix(f"# {name}\n").strip() or config.description,
        dna={
            "personality": {},
            "communication": {field: manner[key] for key, field in STYLES.items() if key in manner},
        },
    )
    for word, degree in config.traits.items():
        trait = ADJECTIVES.get(word.strip().lower(), word.strip().lower())
        if trait in Personality.model_fields:
            sketch.dna["personality"][trait] = _share(degree, word)
        else:
            sketch.warnings.append(
                f"The trait {word[:50]!r} is none of the five, and was not read."
            )
    if len(identity) > len(name) + 10:
        sketch.memories.append(BACKGROUND.holding(identity))
    if style:
        sketch.memories.append(STYLE_GUIDE.holding(style))
    return sketch


def write_soulspec(sketch: Sketch) -> dict[str, bytes]:
    config = {
        "name": sketch.name,
        "archetype": sketch.archetype,
        "description": sketch.persona,
        "values": sketch.values,
        "traits": sketch.dna["personality"],
    }
    facts = {
        "Name": sketch.name,
        "Archetype": sketch.archetype,
        "Backstory": sketch.origin_story,
        "Values": ", ".join(sketch.values),
        "DID": sketch.did,
    }
    manner = {key.title(): sketch.dna["communication"][field] for key, field in STYLES.items()}
    return {
        CONFIG: encoded(config, indent=2),
        PERSONA: f"# {sketch.name}\n\n{sketch.persona}\n".encode(),
        IDENTITY: _page(sketch.name, facts),
        STYLE: _page("Communication Style", manner),
    }


def _page(title: str, facts: dict[str, Any]) -> bytes:
    lines = [f"{label}: {one_line(text)}" for label, text in facts.items() if text]
    return "\n".join([f"# {title}", "", *lines, ""]).encode()


def _share(degree: float | str, trait: str) -> float:
    if isinstance(degree, str):
        degree = DEGREES.get(one_line(degree.lower().replace("_", " "))) or number_in(degree, trait)
    return min(max(degree / 100 if degree > 1 else degree, 0.0), 1.0)
