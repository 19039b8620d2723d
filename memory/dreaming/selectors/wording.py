"""When two texts say the same."""

import re
import unicodedata
from hashlib import sha256

from memory.learning.language.words import word_set

# One of these more or less does not change what a sentence says.
_PADDING = word_set("""
    a an the actually also currently definitely just now quite really so still that very
""")
_PUNCTUATION = re.compile(
    r"""[]\t-\r!"&'()*,./:;@[\\^_`{|}~"""
    r"\u00a0\u00a1\u00ab\u00bb\u00bf\u2000-\u2027\u202f\u3000-\u3002\uff01\uff0c]+"
)
_SIGNS = re.compile("[-+<>=%$€£?#]")


def wording_of(text: str) -> bytes:
    """Equal for two texts that differ only in case, punctuation, articles or padding.

    A share of words in common will not do: one word turns "approved" into "not approved".
    """
    plain = _PUNCTUATION.sub(" ", unicodedata.normalize("NFC", text).lower())
    words = [word for word in _SIGNS.sub(r" \g<0> ", plain).split() if word not in _PADDING]
    return sha256((" ".join(words) or text).encode()).digest()
