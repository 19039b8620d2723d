"""A web page, less its menus, scripts and other furniture."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import html

from memory.reading.parts import About, Heading, Part, Prose, first_address, is_address, one_line
from memory.reading.tables import MOST_COLUMNS, table

_UNSEEN = """
    .//script | .//style | .//template | .//noscript | .//svg | .//nav | .//select
    | .//button[not(parent::h2 or parent::h3 or parent::h4 or parent::h5 or parent::dt)]
    | .//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']
    | .//a[contains(@class, 'headerlink')] | .//div[@title='header' or @title='footer']
"""
_HIDDEN = """
    .//*[@hidden or @aria-hidden='true' or contains(translate(@style, ' ', ''), 'display:none')]
    [not(@role='tabpanel' or @hidden='until-found')]
"""
_FURNITURE = """
    (.//header | .//footer | .//aside[//article]
    | .//div[re:test(@id, $names) or re:test(@class, $names)])
    [not(ancestor::article or ancestor::main or .//article or .//main or .//*[@role='main'])]
    [not(.//h1) or //article//h1]
"""
_FURNITURE_NAMES = (
    r"(^|\s)((site-)?(footer|sidebar|navbar)|breadcrumbs?|cookie-(banner|consent|notice))(\s|$)"
)
_EXSLT = {"re": "http://exslt.org/regular-expressions"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "hr", "address"),
    *("section", "article", "main", "aside", "header", "footer", "details", "summary", "form"),
    *("figure", "figcaption", "table", "caption", "tr", "td", "th", *_HEADINGS),
}


def read(content: bytes) -> Iterator[Part]:
    page = _parsed(content)
    addresses = page.xpath("//link[@rel='canonical']/@href") + page.xpath(
        "//meta[@property='og:url']/@content"
    )
    yield About(page.findtext("head/title") or "", first_address(addresses))
    for element in page.xpath(_FURNITURE, namespaces=_EXSLT, names=_FURNITURE_NAMES):
        element.drop_tree()
    mains = page.xpath("//main[not(@hidden)] | //*[@role='main']")
    yield from _parts_of(mains[0] if mains else page)


def read_fragment(markup: str) -> Iterator[Part]:
    return _parts_of(_parsed(markup.encode()))


def _parsed(content: bytes) -> Any:
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # With nothing but a comment, it would find no document.
    return html.document_fromstring(content + b"<p></p>", parser)


def _parts_of(root: Any) -> Iterator[Part]:
    # What a click unfolds, such as the answer under a question, is part of the page.
    folded = set(root.xpath(".//*[not(@aria-haspopup)]/@aria-controls"))
    hidden = [element for element in root.xpath(_HIDDEN) if element.get("id") not in folded]
    for element in dict.fromkeys([*hidden, *root.xpath(f"{_UNSEEN} | .//head")]):
        element.drop_tree()
    line = ""
    for piece in _walk(root, is_flat=False):
        if isinstance(piece, str):
            line += piece
            continue
        if line.strip() == "-":  # An item whose text is in a paragraph of its own.
            continue
        yield Prose(re.sub(r"(?<=\S) +", " ", line))
        line = ""
        if piece:
            yield piece
    yield Prose(line)


def _walk(element: Any, *, is_flat: bool) -> Iterator[str | Part | None]:
    """Text as it comes, and None where a paragraph ends."""
    tag = element.tag
    if tag in _BLOCKS:
        yield None
    if not is_flat and tag in _HEADINGS:
        yield Heading(element.text_content(), _HEADINGS[tag])
    elif not is_flat and tag == "table" and _holds_data(element):
        yield from _table(element)
    elif tag == "pre":
        yield element.text_content()
    else:
        yield {"br": "\n", "li": "- "}.get(tag, "") + _spaced(element.text)
        for child in element:
            yield from _walk(child, is_flat=is_flat)
            yield _spaced(child.tail)
        if tag == "a" and is_address(url := element.get("href", "")):
            yield "" if one_line(element.text_content()) in url else f" ({url})"
    if tag in _BLOCKS:
        yield None


def _spaced(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _text(element: Any) -> str:
    return "".join(p if isinstance(p, str) else " " for p in _walk(element, is_flat=True))


def _rows(element: Any) -> list[list[Any]]:
    return [row.xpath("td | th") for row in element.xpath("tr | */tr")]


def _holds_data(element: Any) -> bool:
    """Mail and older pages use tables for layout."""
    if element.get("role") == "presentation" or max(map(len, _rows(element)), default=0) < 2:
        return False
    is_headed = element.xpath("tr/th | */tr/th")
    return bool(is_headed) or not element.xpath(".//table | .//h1 | .//h2")


def _table(element: Any) -> Iterator[Part]:
    yield from (Prose(_text(caption)) for caption in element.xpath("caption"))
    rows = [row for row in _rows(element) if row]
    marked = [cell.tag == "th" or _is_bold(cell) for cell in rows[0]]
    is_labelled = len(marked) > 1 and marked[0] and not any(marked[1:])
    is_headed = len(rows[0]) > 1 and all(cell.tag == "th" for cell in rows[0])
    yield from table(_grid(rows), is_headed=False if is_labelled else is_headed or None)


def _is_bold(cell: Any) -> bool:
    bold = one_line("".join(cell.xpath(".//b//text() | .//strong//text()")))
    return bool(bold) and bold == one_line(cell.text_content())


def _grid(rows: list[list[Any]]) -> Iterator[list[str]]:
    hanging: dict[int, tuple[str, int]] = {}
    for number, row in enumerate(rows):
        cells = {column: text for column, (text, end) in hanging.items() if number < end}
        column = 0
        for cell in row:
            text = _text(cell)
            for _ in range(min(_span(cell, "colspan"), MOST_COLUMNS - column)):
                while column in cells:
                    column += 1
                cells[column], hanging[column] = text, (text, number + _span(cell, "rowspan"))
        yield [cells.get(column, "") for column in range(max(cells, default=-1) + 1)]


def _span(cell: Any, name: str) -> int:
    value = cell.get(name, "").strip()
    return max(int(value[:4]), 1) if value.isdecimal() else 1
