"""Reading a document as sections that know their page and heading. No database.

The PDF and Word libraries are imported when needed, as each takes a while.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import pairwise
from pathlib import PurePath
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

from common.errors import Invalid, Refusal
from common.uploads import OLD_OFFICE_MARK, ZIP_MARK, Upload

TEXT_SUFFIXES = {"", ".md", ".markdown", ".txt", ".text"}
LONGEST_HEADING = 200

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_WORD_TEXT = ".//w:t[not(ancestor::w:txbxContent or ancestor::w:moveFrom)]"


class Section(NamedTuple):
    text: str
    page: int | None = None
    heading: str | None = None


def read_upload(upload: Upload) -> Iterator[Section]:
    """Lazily, so that a document over the limit is refused as soon as that is known."""
    suffix = PurePath(upload.name).suffix.lower()
    if suffix == ".pdf" or upload.content.startswith(b"%PDF-"):
        return _guarded(_pdf(upload), "a PDF")
    if upload.content.startswith(OLD_OFFICE_MARK):
        raise Invalid.field("file", "Is an old .doc, or has a password; save it as DOCX or PDF.")
    if suffix == ".docx" or upload.content.startswith(ZIP_MARK):
        return _guarded(_docx(upload), "a Word document (DOCX)")
    if suffix not in TEXT_SUFFIXES:
        raise Invalid.field("file", "Must be a PDF, DOCX, Markdown or text file.")
    try:
        text = upload.content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Invalid.field("file", "Is not UTF-8 text; save it as UTF-8.")
    return read_markdown(text)


def read_markdown(text: str) -> Iterator[Section]:
    """Plain text is Markdown with no headings."""
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    start, heading = 0, None
    if lines[0].strip() == "---" and (end := _end_of_front_matter(lines)):
        lines = [""] * end + lines[end:]
    parser = MarkdownIt("commonmark").disable("inline")
    for opening, inline in pairwise(parser.parse("\n".join(lines))):
        if opening.type == "heading_open" and opening.map:
            yield Section("\n".join(lines[start : opening.map[0]]), heading=heading)
            start, heading = opening.map[1], _heading(inline.content)
    yield Section("\n".join(lines[start:]), heading=heading)


def _end_of_front_matter(lines: list[str]) -> int:
    for number, line in enumerate(lines[1:50], start=2):
        if line.strip() == "---":
            return number
        if not re.match(r"[\w-]+:|\s|- ", line):
            break
    return 0


def _pdf(upload: Upload) -> Iterator[Section]:
    from pypdf import PdfReader

    reader = PdfReader(BytesIO(upload.content))
    if reader.is_encrypted and not reader.decrypt(""):
        raise Invalid.field("file", "Has a password; save a copy without one.")
    for number, page in enumerate(reader.pages, start=1):
        # A PDF's line ends are those of the page, not of its sentences.
        yield Section(" ".join(_UNSTORABLE.sub("", page.extract_text()).split()), number)


def _docx(upload: Upload) -> Iterator[Section]:
    import docx

    document = docx.Document(upload.as_archive())
    body: Any = document.element.body
    headings = {s.style_id for s in document.styles if re.match("Heading|Title", s.name or "")}
    # Word notes where pages broke when it saved. Other programs leave only the forced breaks.
    marks = [".//w:lastRenderedPageBreak", './/w:br[@w:type="page"]']
    mark = next((path for path in marks if body.xpath(path)), None)
    page, heading = 1, None
    lines: list[str] = []
    for block in body.xpath(".//w:p[not(ancestor::w:tbl or ancestor::w:p)] | .//w:tr"):
        if block.xpath("ancestor::w:tr"):
            continue  # A table within a cell, which was read with that cell.
        for place, text in enumerate(_word_texts(block, mark)):
            is_heading = bool(text) and not headings.isdisjoint(
                block.xpath("w:pPr/w:pStyle/@w:val")
            )
            if place or is_heading:
                yield Section("\n".join(lines), page if mark else None, heading)
                lines, page = [], page + bool(place)
            if is_heading:
                heading = _heading(text)
            elif text:
                lines.append(text)
    yield Section("\n".join(lines), page if mark else None, heading)


def _word_texts(block: Any, page_mark: str | None) -> list[str]:
    """A paragraph's or a table row's text, in one piece for each page that it is on."""
    breaks = block.xpath(page_mark) if page_mark else []
    is_row = block.tag.endswith("}tr")
    fillers = {"tab": " ", "br": "\n", "p": " ", "tc": " | ", "noBreakHyphen": "-"}
    wanted = [_WORD_TEXT, *(f".//w:{name}" for name in fillers), ".//w:lastRenderedPageBreak"]
    texts = [""]
    for element in block.xpath(" | ".join(wanted)):
        name = element.tag.rpartition("}")[2]
        # Word marks a break in each cell of a row that it falls in.
        if element in breaks and not (is_row and len(texts) > 1):
            texts.append("")
        else:
            texts[-1] += (element.text or "") if name == "t" else fillers.get(name, "")
    return [re.sub(" +", " ", text).strip(" |\n") for text in texts]


def _heading(text: str) -> str | None:
    return " ".join(text.split())[:LONGEST_HEADING] or None


def _guarded(sections: Iterator[Section], kind: str) -> Iterator[Section]:
    try:
        yield from sections
    except Refusal:
        raise
    except Exception:  # noqa: BLE001 - a damaged file raises all manner of things.
        raise Invalid.field("file", f"Cannot be read as {kind}; it may be damaged.") from None
