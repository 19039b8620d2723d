"""A soul's seed and card."""

from datetime import date

from pydantic import Field

from soulkeep.lib.schemas import Output


class SeedOut(Output):
    seed: str = Field(description="The text of SEED.md, as this reader may see it.")
    bytes: int
    is_condensed: bool = Field(description="Whether a model's condensing is part of it.")
    warnings: list[str]


class CardFacts(Output):
    name: str
    role: str
    creator: str
    born: date
    age_days: int
    version: int
    mood: str
    axioms: int
    memories: int = Field(description="Shared with all who use the soul, and about nobody.")
    interests: list[str]
    last_dream: date | None
    features: list[str]


class CardOut(Output):
    card: str = Field(description="Markdown.")
    facts: CardFacts
