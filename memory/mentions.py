"""Which of a memory's sentences name someone. No database."""

from collections.abc import Iterable, Iterator

import regex

from memory.learning.language.words import sentences_of
from memory.models import Memory
from memory.redacting import REDACTED, pattern_of, texts_of
from memory.terms import tokens_of
from memory.wording import Phrase

# A shorter name, such as `7`, would be found everywhere.
SHORTEST_NAME = 2

# An exchange's own labels, which must stay or the agent's words would become the person's.
_LABEL = regex.compile(r"\AUser: |\A“.{1,200}?” \(another speaker\): |\nAgent: ")
_ENDED = regex.compile(r"[\p{Sentence_Terminal}:…]\W*\Z")


class Names:
    """All that one person is called. Each is found as whole words, side by side."""

    def __init__(self, names: Iterable[str], language: str) -> None:
        phrases = {name: Phrase(name, language) for name in names if len(name) >= SHORTEST_NAME}
        self.phrases = {name: phrase for name, phrase in phrases.items() if phrase.is_indexed}

    def __call__(self, text: str) -> bool:
        return any(phrase(text.replace(REDACTED, " ")) for phrase in self.phrases.values())

    def taken_from(self, text: str) -> str:
        """Any word of any of them."""
        words = {
            w for name in self.phrases for w in [*regex.findall(r"\w+", name), *tokens_of(name)]
        }
        return pattern_of(words, regex.IGNORECASE).sub(REDACTED, text)

    def sentences_in(self, memory: Memory) -> list[str]:
        """With whatever they said themselves, if they were its speaker."""
        found = [s for text in texts_of(memory) for s in sentences_with(text, self) if self(s)]
        if self(memory.speaker):
            found += sentences_with(memory.content.partition("\nAgent: ")[0], self)
        return [sentence for sentence in dict.fromkeys(found) if sentence != REDACTED]


def sentences_with(text: str, names: Names) -> Iterator[str]:
    """Each word for word. A document's line may end in mid-sentence, or even in mid-name."""
    for part in _LABEL.split(text):
        start = end = 0
        for piece in sentences_of(part):
            if (at := part.find(piece, end)) < 0:
                continue
            if not (before := part[start:end]):
                start = at
            elif not _runs_on(before, part[end:at], piece, names):
                yield before
                start = at
            end = at + len(piece)
        if end:
            yield part[start:end]


def _runs_on(before: str, gap: str, after: str, names: Names) -> bool:
    if gap.count("\n") != 1 or _ENDED.search(before[-20:]):
        return False
    tail = before[-200:]
    return after[0].islower() or (names(f"{tail} {after}") and not (names(tail) or names(after)))
