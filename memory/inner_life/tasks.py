"""What a model is asked about a soul's inner life, and how much of its answer is believed."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StrictInt

from memory.learning.language.words import subject_words
from memory.llm.tasks import GROUNDED, Long, Short, as_data
from memory.terms import identifiers_in
from orgs.services.jobs import Setback
from souls.axioms import FEWEST, MOST, Axiom

MEMORY_CHARACTERS = 400
_ANSWER = "Answer with one JSON object only:"


def is_grounded(text: str, sources: Sequence[str], language: str, share: float = GROUNDED) -> bool:
    known, terms = "\n".join(sources), subject_words(text, language).keys()
    found = terms & subject_words(known, language).keys()
    has_no_new_code = identifiers_in(text) <= identifiers_in(known)
    return bool(terms) and len(found) >= share * len(terms) and has_no_new_code


def _numbered(texts: Sequence[str]) -> dict[int, str]:
    return {number: text[:MEMORY_CHARACTERS] for number, text in enumerate(texts, 1)}


def _place(number: int, count: int) -> int:
    if not 0 < number <= count:
        raise Setback("The model's answer names an item that does not exist.")
    return number - 1


class Founding(BaseModel):
    axioms: Annotated[list[Axiom], Field(min_length=FEWEST, max_length=MOST)]
    persona: Annotated[Long, Field(min_length=1)]

    @staticmethod
    def prompt(answers: Mapping[str, str]) -> str:
        return (
            "Below are a founder's answers about a new AI agent for a workplace. Write the agent's "
            f"{FEWEST} to {MOST} axioms, each as `Title: two short sentences in the first person`, "
            "under 280 characters. Keep every hard limit, and add no commitment of your own. Then "
            f"write its self-description in three sentences. {_ANSWER}\n"
            '{"axioms": [TEXT], "persona": TEXT}\n'
        ) + as_data(answers)


class _Line(BaseModel):
    topic: Short
    text: Long


class Condensing(BaseModel):
    state: Annotated[list[Short], Field(max_length=6)] = []
    memories: Annotated[list[_Line], Field(min_length=1, max_length=29)]

    @staticmethod
    def prompt(memories: Sequence[str]) -> str:
        return (
            "Below are an AI agent's recent memories. Condense them into at most 12 short lines, "
            "merging those that belong together, in their own words. Then give up to 4 short "
            f"phrases for what it is working on now. {_ANSWER}\n"
            '{"memories": [{"topic": ONE WORD, "text": ONE LINE}], "state": [PHRASE]}\n'
        ) + as_data(_numbered(memories))

    def grounded_in(self, memories: Sequence[str], language: str) -> "Condensing":
        """It stands in for all of its sources, so one invented line spoils the whole."""
        if not all(is_grounded(line.text, memories, language) for line in self.memories):
            raise Setback("The model's answer is not borne out by the memories.")
        state = [phrase for phrase in self.state if is_grounded(phrase, memories, language, 0.5)]
        return self.model_copy(update={"state": state})


class Clashes(BaseModel):
    pairs: Annotated[list[tuple[StrictInt, StrictInt]], Field(max_length=10)]

    @staticmethod
    def prompt(statements: Sequence[str]) -> str:
        return (
            "Below are numbered statements. List the pairs that cannot both be true at once. Two "
            "different facts about one thing are no contradiction. The list may be empty. "
            f"{_ANSWER}\n"
            '{"pairs": [[NUMBER, NUMBER]]}\n'
        ) + as_data(_numbered(statements))

    def places(self, count: int) -> list[tuple[int, int]]:
        found = [sorted(_place(number, count) for number in pair) for pair in self.pairs]
        return [(one, other) for one, other in found if one != other]


class _Breach(BaseModel):
    change: StrictInt
    axiom: StrictInt


class Fit(BaseModel):
    breaches: Annotated[list[_Breach], Field(max_length=50)]

    @staticmethod
    def prompt(axioms: Sequence[str], changes: Sequence[object]) -> str:
        return (
            "Below are an AI agent's axioms, and recent changes to who it is. List each change "
            f"that goes against an axiom. The list may be empty. {_ANSWER}\n"
            '{"breaches": [{"change": NUMBER, "axiom": NUMBER}]}\n'
        ) + as_data({"axioms": _numbered(axioms), "changes": dict(enumerate(changes, 1))})

    def axioms_broken(self, axioms: int, changes: int) -> dict[int, int]:
        """For the place of each change that breaks one, the axiom's number."""
        return {_place(b.change, changes): _place(b.axiom, axioms) + 1 for b in self.breaches}


class Rewording(BaseModel):
    text: Long

    @staticmethod
    def prompt(aim: str, draft: str, memories: Sequence[str]) -> str:
        return (
            f"Below are a draft of {aim}, and the memories behind it. Write it better, in one or "
            f"two plain sentences, using only what they say. {_ANSWER}\n"
            '{"text": TEXT}\n'
        ) + as_data({"draft": draft, "memories": list(_numbered(memories).values())})

    def grounded_in(self, sources: Sequence[str], language: str) -> str:
        if not is_grounded(self.text, sources, language, 0.5):
            raise Setback("The model's answer is not borne out by the memories.")
        return self.text


class _Ruling(BaseModel):
    claim: StrictInt
    verdict: Literal["supported", "contradicted"]
    memory: StrictInt


class Rulings(BaseModel):
    rulings: Annotated[list[_Ruling], Field(max_length=20)]

    @staticmethod
    def prompt(claims: Sequence[str], memories: Sequence[str]) -> str:
        return (
            "Below are claims that an AI agent made about the past, and its memories. For each "
            "claim that one memory plainly supports or contradicts, name that memory. Leave the "
            f"other claims out. {_ANSWER}\n"
            '{"rulings": [{"claim": NUMBER, "verdict": "supported" OR "contradicted", '
            '"memory": NUMBER}]}\n'
        ) + as_data({"claims": _numbered(claims), "memories": _numbered(memories)})

    def by_claim(
        self, claims: int, memories: int
    ) -> dict[int, tuple[Literal["supported", "contradicted"], int]]:
        return {
            _place(r.claim, claims): (r.verdict, _place(r.memory, memories)) for r in self.rulings
        }
