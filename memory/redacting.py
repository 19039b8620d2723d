"""Taking sentences out of a memory, and telling what else has their words. No database."""

from collections.abc import Collection, Iterator
from typing import Any

import regex

from memory.learning.language.words import as_episode
from memory.models import Memory
from memory.terms import is_stop_word, terms_of, tokens_of

REDACTED = "[redacted]"
QUOTATION = "quotation"

_LETTER = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d]"
_TEXTS = ("content", "speaker", "entities", "metadata", "correction_reason")
# What a memory may still say when it says nothing.
_FRAME = frozenset(tokens_of(as_episode(REDACTED, "") + as_episode("", "", speaker=REDACTED)))


class Cut:
    """Some sentences, as they are taken out of one memory."""

    def __init__(self, memory: Memory, sentences: Collection[str], language: str) -> None:
        self.memory, self._language = memory, language
        self.sentences = {sentence.strip() for sentence in sentences} - {"", REDACTED}
        self._pattern = pattern_of(self.sentences)
        self.content = self._without(memory.content)
        said = " ".join(self.sentences)
        # The words that it no longer has. Whatever has one of them may have had it from here.
        self._lost = self._words(said) - self._words(self.content)

    @property
    def is_total(self) -> bool:
        return self.content != self.memory.content and set(tokens_of(self.content)) <= _FRAME

    @property
    def is_verbatim(self) -> bool:
        """Whether the memory has one of the sentences, word for word."""
        return any(map(self._pattern.search, texts_of(self.memory)))

    def changes(self) -> dict[str, Any]:
        memory = self.memory
        metadata = self._redacted(memory.metadata)
        if isinstance(quoted := metadata.get(QUOTATION), str) and self.touches(quoted):
            metadata[QUOTATION] = REDACTED
        if isinstance(dates := metadata.get("dates"), list):
            metadata["dates"] = [date for date in dates if REDACTED not in texts_in(date)]
        reason = memory.correction_reason
        after = {
            "content": self.content,
            "speaker": self._redacted(memory.speaker),
            "entities": [name for name in memory.entities if self._redacted(name) == name],
            "metadata": metadata,
            "correction_reason": "" if self.touches(reason) else self._without(reason),
        }
        return {name: value for name, value in after.items() if value != getattr(memory, name)}

    def touches(self, value: object) -> bool:
        """Whether a text, or any in some JSON, has a word that only the sentences had."""
        return any(not self._lost.isdisjoint(self._words(text)) for text in texts_in(value))

    def undermines(self, derived: "Cut", *, is_needed: bool) -> bool:
        """Whether what is left of a memory that was drawn from this one may still tell of them.

        Nobody can cut a sentence out of a paraphrase, so in doubt it does.
        """
        if derived.memory.exchange_id == self.memory.id:  # Its answer, which is cut alike.
            return self.touches(derived.content)
        quoted = derived.memory.metadata.get(QUOTATION)
        if isinstance(quoted, str) and _plain(quoted) in _plain(self.memory.content):
            return _plain(quoted) not in _plain(self.content)
        is_repeat = derived.memory.content == self.memory.content
        return (is_needed and not is_repeat) or self.touches([derived.content, quoted])

    def _without(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text)

    def _redacted(self, value: Any) -> Any:
        """A label that is only a piece of one of the sentences goes too."""
        if isinstance(value, dict):
            return {self._without(key): self._redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        if not isinstance(value, str):
            return value
        is_piece = any(_plain(value) in _plain(sentence) for sentence in self.sentences)
        return REDACTED if is_piece and self.touches(value) else self._without(value)

    def _words(self, text: str) -> set[str]:
        """As written and as stemmed, since a graph's keys are stems already."""
        tokens = tokens_of(text.replace(REDACTED, " "))
        words = [word for word in tokens if not is_stop_word(word, self._language)]
        return {*words, *terms_of(" ".join(words), self._language)}


def pattern_of(texts: Collection[str], flags: int = 0) -> "regex.Pattern[str]":
    """Finds any of them, the longest first, and never inside a longer word."""
    inside_word = f"(?<={_LETTER})(?={_LETTER})"
    choices = "|".join(map(regex.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
    return regex.compile(f"(?!{inside_word})(?:{choices})(?!{inside_word})", flags)


def overlap(sentence: str, quotation: str) -> bool:
    """A quotation may be a piece of a sentence, or several."""
    first, second = _plain(sentence), _plain(quotation)
    return bool(first.strip() and second.strip()) and (first in second or second in first)


def texts_of(memory: Memory) -> list[str]:
    """All of it that a sentence can be taken out of."""
    return list(texts_in([getattr(memory, name) for name in _TEXTS], with_keys=True))


def texts_in(value: object, *, with_keys: bool = False) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in([*(value if with_keys else ()), *value.values()], with_keys=with_keys)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, with_keys=with_keys)


def _plain(text: str) -> str:
    return f" {' '.join(tokens_of(text))} "
