"""Whose words a memory has. An agent's say what was said, and never what is true. No database."""

from memory.facts.statements import is_agents_promise
from memory.learning.language.words import has_content, sentences_of, sides_of
from memory.models import EPISODIC, PROCEDURAL, TRANSCRIPT
from memory.schemas import MemoryOut

ONCE_SAID = "has what the agent once said, which may be wrong"
REFLECTION = "reflection"


def has_agents_words(memory: MemoryOut) -> bool:
    is_exchange = memory.layer == EPISODIC and has_content(sides_of(memory.content)[1])
    return is_exchange or _is_all_the_agents(memory)


def evidence_in(memory: MemoryOut) -> str:
    """What it says that someone other than the agent has stated. A question states nothing."""
    if _is_all_the_agents(memory):
        return ""
    said = sides_of(memory.content)[0]
    if said == memory.content and memory.layer != TRANSCRIPT:
        return said
    return "\n".join(sentence for sentence in sentences_of(said) if not sentence.endswith("?"))


def _is_all_the_agents(memory: MemoryOut) -> bool:
    """A reflection, and a procedure that was dreamt or harvested, retell replies."""
    if memory.layer == TRANSCRIPT:
        return memory.speaker == "assistant"
    is_retold = memory.layer == REFLECTION or (memory.layer == PROCEDURAL and bool(memory.sources))
    return is_retold or is_agents_promise(memory.metadata)
