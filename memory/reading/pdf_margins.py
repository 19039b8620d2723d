"""Running heads and page numbers: lines at a page's edge that its neighbours have too."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from memory.reading.pdf_pages import Sheet, Span, is_level, spans_of

# Of the page's height, at the top and at the bottom.
MARGIN, STAMP_MARGIN = 0.15, 0.1
MOST_LINES = 3
_PAGE_NUMBER = re.compile(
    r"(?i)\W*((page|p\.|seite|página|pagina)\s*)?(\d{1,4}|[ivx]{1,5})(\s*(/|of|von|de|sur)\s*\d+)?\W*"
)


class Margins:
    """One page's lines, and what those near its edges can be known by on other pages."""

    def __init__(self, sheet: Sheet, number: int) -> None:
        self._sheet, self._number = sheet, number
        lines: list[list[Span]] = []
        for word in sorted(sheet.words, key=lambda word: word.y):
            if lines and is_level(lines[-1][0], word):
                lines[-1].append(word)
            else:
                lines.append([word])
        self._lines = [sorted(line, key=lambda word: word.left) for line in lines]
        top = [line for line in self._lines[:MOST_LINES] if line[0].y < MARGIN * sheet.height]
        low = (1 - MARGIN) * sheet.height
        self._edges = top, [line for line in self._lines[::-1][:MOST_LINES] if line[0].y > low]
        self._marks = {m for edge in self._edges for line in edge for m in self._marks_of(line)}

    def trimmed(self, neighbours: Iterable["Margins"], body_size: float) -> Sheet:
        others = [other._marks for other in neighbours if other is not self and other._lines]
        running: list[list[Span]] = []
        for edge, inwards in zip(self._edges, (self._lines, self._lines[::-1]), strict=True):
            count = 0
            while count < len(edge) and self._is_running(edge[count], others, body_size):
                count += 1
            # Text that only happens to repeat, such as a table's header, runs on into the page.
            while count and not (
                self._is_set_apart(inwards, count) or self._is_plain_head(inwards, count, others)
            ):
                count -= 1
            running += edge[:count]
        gone = {word for line in running for word in line}
        kept = [word for word in self._sheet.words if word not in gone]
        return self._sheet._replace(words=kept) if kept or self._sheet.has_pictures else self._sheet

    def _is_running(self, line: list[Span], others: list[set[str]], body_size: float) -> bool:
        if _PAGE_NUMBER.fullmatch(_text(line)):
            return True
        marks = self._marks_of(line)
        if line[0].size > 1.1 * body_size or len(line) > 16:  # As "Chapter 3" on page 3 is not.
            marks = marks[:1]
        needed = min(2, len(others)) or 1
        return any(sum(mark in other for other in others) >= needed for mark in marks)

    def _marks_of(self, line: list[Span]) -> list[str]:
        """Its text; and the same with each number in turn taken to count the pages."""
        text = f"{'top' if line[0].y < self._sheet.height / 2 else 'foot'} {_text(line)}"
        return [text] + [
            f"{text[: match.start()]}<{int(match[0]) - self._number}>{text[match.end() :]}"
            for match in re.finditer(r"\d{1,4}", text)
        ]

    def _is_set_apart(self, lines: list[list[Span]], count: int) -> bool:
        if count == len(lines):
            return True
        steps = [abs(a[0].y - b[0].y) for a, b in pairwise(lines)]
        size = lines[count][0].size
        usual = median_low(steps[count : count + 6] or [1.2 * size])
        larger = lines[count - 1][0].size - size
        is_unlike = larger < -0.5 or (larger > 0.5 and steps[count - 1] > 1.5 * size)
        return is_unlike or steps[count - 1] > min(1.25 * usual, 3 * size)

    def _is_plain_head(self, lines: list[list[Span]], count: int, others: list[set[str]]) -> bool:
        """With no more room around it than any line, but neither running on nor heading a table."""
        line, below = lines[count - 1], spans_of(lines[count])
        spans, size = spans_of(line), line[0].size
        is_in_table = any(rule.start < line[0].y < rule.end for rule in self._sheet.down)
        # One that counts the pages may as well be a heading: "Step 3".
        is_verbatim = any(self._marks_of(line)[0] in other for other in others)
        if is_in_table or not is_verbatim or any(len(spans_of(at)) > 3 for at in lines[:count]):
            return False
        if len(spans) > 1:
            is_spread = all(b.left - a.right > 10 * size for a, b in pairwise(spans))
            return is_spread and len(spans) != len(below)
        is_short = spans[0].right - spans[0].left < 0.6 * (below[-1].right - below[0].left)
        is_spaced = abs(below[0].y - line[0].y) > 1.6 * size
        return (is_short or is_spaced) and not below[0].text[0].islower()


def is_only_stamped(sheet: Sheet) -> bool:
    """A picture with no words but at its edges, where scanners put their name or the date."""
    top, foot = STAMP_MARGIN * sheet.height, (1 - STAMP_MARGIN) * sheet.height
    return sheet.has_pictures and not any(top < word.y < foot for word in sheet.words)


def _text(line: list[Span]) -> str:
    return " ".join(word.text for word in line)
