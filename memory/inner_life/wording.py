"""Making text short enough for a line. No database."""

from memory.learning.language.words import sides_of
from soulkeep.lib.schemas import clipped

ELLIPSIS = "…"


def shortened(text: str, most_bytes: int) -> str:
    """On one line, and cut between words where there are any."""
    line = " ".join(text[: 4 * most_bytes].split())
    if len(line.encode()) <= most_bytes and len(text) <= 4 * most_bytes:
        return line
    start = clipped(line, most_bytes - len(ELLIPSIS.encode()))
    whole_words = start.rpartition(" ")[0]
    return (whole_words if 2 * len(whole_words) > len(start) else start) + ELLIPSIS


def said_in(content: str) -> str:
    """Of an exchange, the person's side; of any other memory, all."""
    said, reply = sides_of(content)
    return said.strip() or reply


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
