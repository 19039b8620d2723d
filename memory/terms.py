"""Turning text into the terms by which it is found. No database.

Stored postings were made by these rules, so changing one means indexing every memory again.
"""

import unicodedata

import regex
import Stemmer

from common.crypto import sha256_hex
from orgs.schemas import NO_STEMMING

LONGEST_TERM = 64

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*")

# In other languages, BM25's own weighting keeps common words from counting for much.
_STOP_WORDS = {
    "english": frozenset(
        """
        a about after again all also am an and any are as at be because been before being both but
        by can could d did didn do does doesn doing don each for from had has have having he her
        here hers herself him himself his how i if in into is isn it its itself just ll m me more
        most my myself no nor not of off on once only or other our ours out over own re s same she
        should so some such t than that the their theirs them themselves then there these they this
        those through to too under until up us ve very was wasn we were what when where which while
        who whom whose why will with would you your yours yourself
        """.split()  # noqa: SIM905
    )
}


def terms_of(text: str, language: str) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    stop_words = _STOP_WORDS.get(language, frozenset())
    # Text made only of stop words ("The Who") must still be findable.
    words = [word for word in words if word not in stop_words] or words
    if language != NO_STEMMING:
        words = Stemmer.Stemmer(language, 0).stemWords(words)
    return [word if len(word) <= LONGEST_TERM else sha256_hex(word) for word in words]
