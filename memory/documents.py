"""Cutting a document into passages that say where they came from. No database."""

from collections.abc import Iterable
from typing import NamedTuple

from django.conf import settings

from memory.passages import passages_of
from memory.reading import Section
from soulkeep.lib.errors import Invalid, TooLarge

# Long enough to answer a question, and short enough that ten fit in a prompt.
PASSAGE_BYTES = 1000


# Reading takes time even where there is no text.
MOST_PAGES = 2000


class Contents(NamedTuple):
    passages: list[Section]
    pages: int | None
    warnings: list[str]


def contents_of(sections: Iterable[Section]) -> Contents:
    passages: list[Section] = []
    pages, most = 0, settings.LIMITS.document_passages
    bare: dict[str, Section] = {}
    for text, page, heading, columns in sections:
        pages, text = page or pages, text.strip()
        if heading and not text:
            bare.setdefault(heading, Section(heading, page, heading))
        # What is past this could not fit, so there is no need to cut it up.
        for piece in passages_of(text[: 2 * most * PASSAGE_BYTES], PASSAGE_BYTES) if text else []:
            # Under its heading, "Never above 15%" is about discounts.
            whole = "\n".join(filter(None, [heading, columns, piece.strip()]))
            passages.append(Section(whole, page, heading))
        if len(passages) + len(bare) > most or len(text) > 2 * most * PASSAGE_BYTES:
            raise TooLarge(f"Has over {most:,} passages (SOULKEEP_LIMIT_DOCUMENT_PASSAGES).")
        if pages > MOST_PAGES:
            raise TooLarge(f"Has over {MOST_PAGES:,} pages; split it.")
    # A heading with nothing under it may be a rule in itself.
    parents = {h.rpartition(" > ")[0] for h in {*bare, *(p.heading or "" for p in passages)}}
    used = parents | {passage.heading for passage in passages}
    passages += [section for heading, section in bare.items() if heading not in used]
    if not passages:
        hint = " If it is a scan, run text recognition (OCR) on it first." if pages else ""
        raise Invalid(f"The document has no text to keep.{hint}")
    blank = sorted(set(range(1, pages + 1)) - {passage.page for passage in passages})
    listed = ", ".join(map(str, blank[:20])) + "…" * (len(blank) > 20)
    warning = f"No text was found on page {listed}. Pictures and scanned pages are not read."
    return Contents(passages, pages or None, [warning] if blank else [])
