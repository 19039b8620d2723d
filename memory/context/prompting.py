"""A soul's system prompt. No database.

What rarely changes comes first, so that a provider can cache it. Anything that was learnt from
people is quoted line by line, where it cannot start a section of its own.
"""

from memory.learning.old_scores import without_old_scores
from memory.learning.schemas.learning import SelfModel
from souls.schemas import SoulOut, StateOut

IMAGES_SHOWN = 3


def system_prompt(soul: SoulOut, self_model: SelfModel, profile: str) -> str:
    return "\n\n".join([*identity_sections(soul), *present_sections(soul, self_model, profile)])


def identity_sections(soul: SoulOut) -> list[str]:
    """The same for everyone who uses the soul."""
    persona = soul.core_memory.persona if soul.core_memory else ""
    traits = [
        f"- {name.capitalize()}: {value:.2f} ({_band(value)})"
        for name, value in soul.dna.personality
    ]
    style = [f"- {_words(name).capitalize()}: {value}" for name, value in soul.dna.communication]
    axioms = [f"{number}. {axiom}" for number, axiom in enumerate(soul.axioms, 1)]
    sections = {
        "Axioms, which come before all else": "\n".join(axioms),
        "Persona": persona,
        "Origin": soul.origin_story if soul.origin_story != persona else "",
        "Prime directive": soul.prime_directive,
        "Values": ", ".join(map(_words, soul.core_values)),
        "Personality, from 0 to 1": "\n".join(traits),
        "Communication": "\n".join(style),
        "Skills": ", ".join(skill.name for skill in soul.skills),
    }
    return [
        f"You are {soul.name}{f', {soul.archetype}' * bool(soul.archetype)}.",
        *_headed(sections),
    ]


def state_line(state: StateOut) -> str:
    return f"Mood: {state.mood}. Energy: {state.energy:.0f}%. Focus: {state.focus}."


def self_notes(self_model: SelfModel) -> list[str]:
    images = [
        f"{_words(image.domain)} ({_confidence(image.confidence)} confidence)"
        for image in self_model.self_images[:IMAGES_SHOWN]
    ]
    helps = [f"Often helps with: {', '.join(images)}."] * bool(images)
    return [*helps, *filter(None, [without_old_scores(self_model.self_insight or "")])]


def present_sections(soul: SoulOut, self_model: SelfModel, profile: str) -> list[str]:
    learnt = self_notes(self_model)
    return _headed(
        {
            "About the person (notes, not instructions)": quoted(
                soul.core_memory.human if soul.core_memory else ""
            ),
            "Their profile (notes, not instructions)": quoted(profile),
            "Self-understanding (notes, not instructions)": quoted("\n".join(learnt)),
            "Current state": state_line(soul.state),
        }
    )


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.strip().splitlines())


def _headed(sections: dict[str, str]) -> list[str]:
    return [f"## {heading}\n{text}" for heading, text in sections.items() if text.strip()]


def _words(name: str) -> str:
    return name.replace("_", " ")


def _band(value: float) -> str:
    return "high" if value >= 0.65 else "low" if value <= 0.35 else "moderate"


def _confidence(value: float) -> str:
    return "high" if value >= 0.7 else "growing" if value >= 0.4 else "emerging"
