"""A reader can follow every link in the Markdown, and reach every page from the index."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.shared import CHECKOUT

INDEX = CHECKOUT / "docs" / "README.md"
MANUAL = sorted(INDEX.parent.rglob("*.md"))
PAGES = [*sorted(CHECKOUT.glob("*.md")), *MANUAL]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them: a repeated heading gets a number."""
    tokens, seen = tokens_of(page), Counter()
    for place, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[place + 1].children)
            anchor = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def links_of(page):
    """The file and anchor of each relative link and image."""
    for token in tokens_of(page):
        for part in token.children or []:
            if address := part.attrGet("href") or part.attrGet("src"):
                url = urlsplit(address)
                if not url.scheme:
                    file = (page.parent / unquote(url.path)).resolve() if url.path else page
                    yield file, unquote(url.fragment)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_every_link_and_anchor_resolves(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]

    assert broken == []


def test_the_index_links_to_every_page():
    assert set(MANUAL) - {file for file, _ in links_of(INDEX)} == {INDEX}
