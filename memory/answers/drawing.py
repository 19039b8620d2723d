"""Telling from its words whether a reply drew on a text. No database.

A context holds much that a reply never uses, and no model says what it did use. A wrong yes costs
an old answer, and a wrong no is a leak, so each test here is easy to meet.
"""

from collections.abc import Iterable
from functools import cache, partial

import regex

from memory.learning.language.words import sentences_of, subject_words, word_set
from memory.terms import terms_of, tokens_of

# In a text of so few words, any one of them is what it has to say.
FEW = 3

_NUMBER_WORDS = word_set("""
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty
    fifty sixty seventy eighty ninety hundred thousand million billion
""")
_NAME = regex.compile(r"(?<=[\p{L}\d,;] )\p{Lu}\p{L}+")
_QUESTION = regex.compile(
    r".*[?？؟]\W*$|(?:who|what|when|where|which|why|how|am|is|are|do|does|did|can|tell|remind)\b",  # noqa: RUF001
    regex.I | regex.S,
)


def words_of(text: str, language: str) -> set[str]:
    numbers = (word for word in tokens_of(text) if any(map(str.isdigit, word)))
    return {*subject_words(text, language), *terms_of(" ".join(numbers), language)}


def names_in(text: str, language: str) -> set[str]:
    return words_of(" ".join(_NAME.findall(text)), language)


def is_figure(word: str) -> bool:
    """One digit alone may be only the number of a step."""
    return len(word) > 1 and any(map(str.isdigit, word))


class Reply:
    def __init__(self, said: str, reply: str, language: str) -> None:
        self._words_of = cache(partial(words_of, language=language))
        self._topic = self._words_of(said)
        self._asked = self._words_of(" ".join(filter(_QUESTION.match, sentences_of(said))))
        # What the person has just said came from them, whatever else says it too.
        self._told = self._words_of(reply) - self._topic
        spelt_out = self._words_of(" ".join(_NUMBER_WORDS.intersection(tokens_of(reply))))
        self._figures = {word for word in self._told if is_figure(word) or word in spelt_out}
        self._names = names_in(reply, language)
        self._unexplained = set(self._told)

    def takes_from(self, text: str) -> bool:
        """It has a figure or a name of the text's, two of its words, or one that matters."""
        words = self._words_of(text)
        taken = self._told & words
        is_pointed = bool(self._topic & words) or min(len(self._told), len(words)) <= FEW
        is_telling = not taken.isdisjoint(self._figures | self._names)
        return is_telling or len(taken) > 1 or (bool(taken) and is_pointed)

    def is_about(self, text: str, *, only_if_asked: bool = False) -> bool:
        """The text is on what the person spoke of, so even a bare "yes" may tell what it says."""
        topic = self._asked if only_if_asked else self._topic
        return bool(topic) and 2 * len(topic & self._words_of(text)) >= len(topic)

    def has_news(self, text: str, earlier: str) -> bool:
        """It has a figure or a name that the text has, and its earlier version lacked."""
        news = self._words_of(text) - self._words_of(earlier)
        return not news.isdisjoint(self._figures | self._names)

    def explain_by(self, texts: Iterable[str]) -> None:
        """What these sources say need not have come from anywhere else."""
        for text in texts:
            self._unexplained -= self._words_of(text)

    def has_from(self, text: str) -> bool:
        """It takes from the text what no source so far explains."""
        return not self._unexplained.isdisjoint(self._words_of(text)) and self.takes_from(text)

    def repeats(self, *texts: str, by_names: bool = True) -> bool:
        """What all of these say. It is stricter, since an agent's replies share their manners."""
        taken = self._unexplained.intersection(*map(self._words_of, texts))
        telling = self._figures | self._names if by_names else self._figures
        return bool(taken & telling) or (bool(taken) and 2 * len(taken) >= len(self._told))

    @property
    def is_a_follow_up(self) -> bool:
        """It says nothing by itself, or has a figure from nowhere: perhaps one worked out."""
        return bool(self._unexplained & self._figures or (self._asked and not self._told))
