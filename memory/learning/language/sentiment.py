"""Somatic markers. VADER scores valence; arousal is its strongest word, plus emphasis."""

from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from memory.learning.language.words import stems
from memory.terms import terms_of, tokens_of
from souls.moods import Marker

# VADER's time grows with the square of a text's length.
MOST_WORDS = 200
_STRONGEST = 4.0

_HEATED = stems(
    "furious angry outraged livid hate ridiculous unacceptable frustrated frustrating annoyed "
    "annoying useless infuriating panic terrified thrilled excited amazing ecstatic incredible"
)
_SUBDUED = stems("sad unhappy lonely miserable grief depressed disappointed tired sorry miss died")
_NAMED = {
    "gratitude": stems("thanks thank grateful appreciate cheers"),
    "confusion": stems("confused confusing unclear baffled puzzled"),
    "curiosity": stems("curious wondering intrigued interesting fascinating"),
}


@cache
def _analyzer() -> SentimentIntensityAnalyzer:
    return SentimentIntensityAnalyzer()


def marker_of(text: str) -> Marker:
    words = [word[:40] for word in text.split()]
    if len(words) > MOST_WORDS:  # Feeling is voiced around a pasted log, not in it.
        words = words[: MOST_WORDS // 2] + words[-MOST_WORDS // 2 :]
    text = " ".join(words)[: 10 * MOST_WORDS]
    valence = _analyzer().polarity_scores(text)["compound"]
    terms = set(terms_of(text, "english"))
    named = next((label for label, cues in _NAMED.items() if terms & cues), None)
    if not valence and not named:
        return Marker()
    strongest = max((abs(_analyzer().lexicon.get(word, 0)) for word in tokens_of(text)), default=0)
    is_shouted = sum(word.isupper() and len(word) > 3 for word in words) > 1
    arousal = 0.5 * strongest / _STRONGEST + 0.1 * min(text.count("!"), 2) + 0.2 * is_shouted
    arousal += 0.3 * bool(terms & _HEATED) - 0.1 * bool(terms & _SUBDUED)
    arousal = round(min(max(arousal, 0.0), 1.0), 3)
    return Marker(round(valence, 3), arousal, _label(valence, arousal, named))


def _label(valence: float, arousal: float, named: str | None) -> str:
    if abs(valence) >= 0.3 and arousal >= 0.5:
        return "excitement" if valence > 0 else "frustration"
    if named and (valence <= 0.1 if named == "confusion" else valence >= 0):
        return named
    return "joy" if valence >= 0.3 else "sadness" if valence <= -0.3 else "neutral"
