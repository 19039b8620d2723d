"""A memory's terms as one value: a header, then four bytes for each term. No database.

A term is kept as its CRC-32, in the text's own order and as often as it occurs. Two terms of one
space rarely share one, and all that follows is a stray match.
"""

import re
import struct
from collections.abc import Iterable
from enum import IntEnum
from zlib import crc32

import numpy as np
import Stemmer
from numpy.typing import NDArray

from memory.languages import language_of
from memory.models import EPISODIC, SEMANTIC, TRANSCRIPT, UNANSWERED, Memory
from memory.terms import acronyms_in, entity_term, speaker_terms, terms_of, tokens_of
from orgs.schemas import NO_STEMMING

Digests = NDArray[np.uint32]

# `figures` stands for the numbers and codes that it has, if any.
HEADER = np.dtype([("language", "<u2"), ("traits", "<u2"), ("length", "<u2"), ("figures", "<u2")])
AGENTS_NAMES = frozenset({"assistant", "agent", "bot", "ai", "chatbot", "model"})

_MARK = re.compile("[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}]")
_FIGURE = re.compile(r"\d+")
_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|(?:week(?:end)?|month|year)s?)\b",
    re.IGNORECASE,
)


class Trait(IntEnum):
    ASKS = 1
    ENDS_ASKING = 2
    TELLS_WHEN = 4
    # It has an agent's words, which are no evidence.
    HAS_AGENT = 8
    # A turn that is all an agent's.
    IS_REPLY = 16
    # Or a passage of a document.
    IS_FACT = 32
    IS_SPOKEN = 64
    IS_PASSAGE = 128


def digest_of(term: str) -> int:
    return crc32(term.encode(errors="replace"))


def digests_of(terms: Iterable[str]) -> Digests:
    return np.array(list(map(digest_of, terms)), "<u4")


def number_of(language: str) -> int:
    return digest_of(language) & 0xFFFF


LANGUAGES = {number_of(language): language for language in (*Stemmer.algorithms(), NO_STEMMING)}


def pack(memory: Memory, usual_language: str) -> bytes:
    language = language_of(memory.content, usual_language)
    terms = terms_of(memory.content, language) + acronyms_in(memory.content)
    # Who said it and what it is about find it too, whether or not its text names them.
    labels = {
        term for name in (memory.speaker, *memory.entities) for term in terms_of(name, language)
    }
    labels |= speaker_terms(memory.speaker) | {entity_term(tokens_of(e)) for e in memory.entities}
    if language != usual_language:  # So that a wrong guess at its language cannot hide it.
        labels.update(
            terms_of("\n".join([memory.content, memory.speaker, *memory.entities]), usual_language)
        )
    figures = digest_of(" ".join(sorted(set(_FIGURE.findall(memory.content))))) & 0xFFFF
    size = min(len(terms), 0xFFFF)
    header = struct.pack("<4H", number_of(language), _traits_of(memory), size, figures)
    return header + digests_of([*terms, *sorted(labels.difference(terms))]).tobytes()


def language_in(packed: bytes | memoryview) -> str:
    return LANGUAGES[int.from_bytes(packed[:2], "little")]


def _traits_of(memory: Memory) -> int:
    text, layer = memory.content, memory.layer
    is_promise = layer == SEMANTIC and memory.metadata.get("kind") == "promise"
    is_reply = memory.speaker.lower() in AGENTS_NAMES
    is_exchange = layer == EPISODIC and UNANSWERED in text
    held = {
        Trait.ASKS: _MARK.search(text),
        Trait.ENDS_ASKING: _MARK.match(text.rstrip()[-1:]) and not is_exchange,
        Trait.TELLS_WHEN: _TIME.search(text),
        Trait.HAS_AGENT: is_promise or is_exchange or (is_reply and layer == TRANSCRIPT),
        Trait.IS_REPLY: is_reply,
        Trait.IS_SPOKEN: memory.speaker,
        # By its citation, since an import links it to its document only later.
        Trait.IS_PASSAGE: memory.domain == "knowledge" and "heading" in memory.metadata,
        Trait.IS_FACT: layer == SEMANTIC and not is_promise,
    }
    return sum(trait for trait, holds in held.items() if holds)
