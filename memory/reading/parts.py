"""What a format's reader yields, and what is made of it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from soulkeep.lib.errors import TooLarge

LONGEST_HEADING = 200
LONGEST_URL = 2000
# Lines or paragraphs. Each takes time to read, even if it is empty.
MOST_BLOCKS = 50_000
# Reading takes time even where there is no text.
MOST_PAGES = 2000

_UNSTORABLE = re.compile("[\0\xad\ud800-\udfff\ufeff]")


class Place(NamedTuple):
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None


class Heading(NamedTuple):
    text: str
    # It ends the sections of its own level, and of any with a higher number.
    level: int


class Prose(NamedTuple):
    text: str


class Row(NamedTuple):
    cells: list[str]
    columns: list[str]


class Turn(NamedTuple):
    """What follows is on this page, slide or sheet."""

    place: Place
    number: int
    total: int | None = None


class About(NamedTuple):
    """What the document says of itself."""

    title: str = ""
    url: str = ""


class Omission(NamedTuple):
    """Something that the sender should know was not read."""

    message: str


class Attachment(NamedTuple):
    """A file inside this one, which is then read as if it had been sent by itself."""

    name: str
    base64: str


Part = Heading | Prose | Row | Turn | About | Omission | Attachment


class Passage(NamedTuple):
    text: str
    place: Place = Place()
    headings: tuple[str, ...] = ()


class Contents(NamedTuple):
    passages: list[Passage]
    about: About
    pages: int | None
    warnings: list[str]
    attachments: Sequence[Attachment] = ()


def storable(text: str) -> str:
    return _UNSTORABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(storable(text).split())


def first_address(candidates: Iterable[object]) -> str:
    """Only a web address, since it is shown as a link."""
    return next((c.strip() for c in candidates if isinstance(c, str) and is_address(c.strip())), "")


def is_address(text: str) -> bool:
    if len(text) > LONGEST_URL or not text.isprintable() or not re.fullmatch(r"https?://\S+", text):
        return False
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return bool(parts.hostname) and "@" not in parts.netloc


def require_few_blocks(count: int) -> None:
    if count > MOST_BLOCKS:
        raise TooLarge(f"Has over {MOST_BLOCKS:,} lines or paragraphs; split it.")


def require_few_pages(count: int) -> None:
    if count > MOST_PAGES:
        raise TooLarge(f"Has over {MOST_PAGES:,} pages; split it.")
