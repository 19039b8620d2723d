"""A PDF's page, as PDFium finds it: words and ruled lines, measured from the top left."""

import math
import re
from collections.abc import Iterator
from ctypes import c_float, c_int, create_string_buffer
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

# PDFium puts this in place of a hyphen that ends a line.
_BROKEN = "\x02"
_WORD = re.compile(rf"[^\s{_BROKEN}]+{_BROKEN}?")
_MARKER = re.compile(r"[^\w\s]|[\ue000-\uf8ffo]|\(?(\d{1,2}(\.\d+)*|[a-z])[.)]")
# A page with more is a drawing.
MOST_SEGMENTS = 20_000


class Span(NamedTuple):
    """A word, or some that follow each other on a line."""

    text: str
    left: float
    right: float
    y: float
    size: float
    is_bold: bool
    # No space was typed before it, on a page whose spaces are: a narrow gap then parts two cells.
    is_placed: bool = False


class Rule(NamedTuple):
    at: float
    start: float
    end: float


class Sheet(NamedTuple):
    """One side of paper."""

    words: list[Span]
    across: list[Rule]
    down: list[Rule]
    height: float
    has_pictures: bool


class _Frame:
    """Turns the page's own coordinates into those of the page as it is shown."""

    def __init__(self, page: Any) -> None:
        self._box: tuple[float, float, float, float] = page.get_bbox()
        self._quarter: int = page.get_rotation() // 90

    def __call__(self, x: float, y: float) -> tuple[float, float]:
        left, bottom, right, top = self._box
        return [
            (x - left, top - y),
            (y - bottom, x - left),
            (right - x, y - bottom),
            (top - y, right - x),
        ][self._quarter]


def sheet_of(page: Any) -> Sheet:
    frame = _Frame(page)
    across: list[Rule] = []
    down: list[Rule] = []
    drawn = list(page.get_objects([pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE]))
    paths = [each for each in drawn if each.type == pdfium.FPDF_PAGEOBJ_PATH and not each.level]
    if sum(map(pdfium.FPDFPath_CountSegments, paths)) <= MOST_SEGMENTS:
        lines = (at for path in paths if not _is_backdrop(path, page) for at in _lines(path, frame))
        for (x0, y0), (x1, y1) in lines:
            if abs(y0 - y1) < 1 and abs(x0 - x1) > 4:
                across.append(Rule(y0, min(x0, x1), max(x0, x1)))
            elif abs(x0 - x1) < 1 and abs(y0 - y1) > 4:
                down.append(Rule(x0, min(y0, y1), max(y0, y1)))
    has_pictures = len(drawn) > len(paths) or len(paths) > 100
    return Sheet(_words(page, frame), across, down, page.get_height(), has_pictures)


def spans_of(words: list[Span]) -> list[Span]:
    """Words joined up to each gap that is too wide for a space, in the order of reading."""
    spans: list[Span] = []
    for word in words:
        last = spans[-1] if spans else None
        if last and is_level(last, word):
            gap = max(word.left - last.right, last.left - word.right)
            widest = 4 if _MARKER.fullmatch(last.text) else 0.1 if word.is_placed else 0.9
            if gap < widest * word.size:
                left, right = min(last.left, word.left), max(last.right, word.right)
                main = last if len(last.text) > len(word.text) else word
                is_bold = last.is_bold and word.is_bold
                spans[-1] = Span(
                    f"{last.text} {word.text}", left, right, main.y, main.size, is_bold
                )
                continue
        spans.append(word)
    return spans


def is_level(one: Span, other: Span) -> bool:
    return abs(one.y - other.y) < 0.5 * max(one.size, other.size)


def joined(lines: list[str]) -> str:
    """`reim-` and `bursement` lose the hyphen; `EXP-` and `4402` keep it."""
    text = re.sub(r"(?<=[a-z])-\n(?=[a-z])|(?<=\w-)\n(?=\w)", "", "\n".join(lines))
    return text.replace("\n", " ")


def _words(page: Any, frame: _Frame) -> list[Span]:
    text_page = page.get_textpage()
    raw, box, matrix = text_page.raw, pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    font = create_string_buffer(128)
    # One by one, since the page's text as a whole does not keep to the characters' numbers.
    codes = (pdfium.FPDFText_GetUnicode(raw, n) for n in range(text_page.count_chars()))
    letters = "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)
    spaces = [match.end() for match in re.finditer(" ", letters)]
    guessed = {end for end in spaces if pdfium.FPDFText_IsGenerated(raw, end - 1) == 1}
    placed = guessed if 4 * len(guessed) < 3 * len(spaces) else set()
    words: list[Span] = []
    for match in _WORD.finditer(letters):
        corners = []
        for number in (match.start(), match.end() - 1):
            pdfium.FPDFText_GetLooseCharBox(raw, number, box)
            corners += [frame(box.left, box.top), frame(box.right, box.bottom)]
        first = match.start()
        pdfium.FPDFText_GetMatrix(raw, first, matrix)
        size = pdfium.FPDFText_GetFontSize(raw, first) * math.hypot(matrix.c, matrix.d)
        font.value = b""
        pdfium.FPDFText_GetFontInfo(raw, first, font, len(font), None)
        text = match[0].replace(_BROKEN, "-").encode("utf-16", "surrogatepass")
        xs, y = [x for x, _ in corners], (corners[0][1] + corners[1][1]) / 2
        is_bold = b"bold" in font.value.lower()
        word = text.decode("utf-16", "ignore")
        span = Span(word, min(xs), max(xs), y, round(size, 1), is_bold, first in placed)
        is_guessed = words and pdfium.FPDFText_IsGenerated(raw, first - 1) == 1
        if is_guessed and _touches(words[-1], span):
            words[-1] = words[-1]._replace(text=words[-1].text + word, right=span.right)
        elif word:
            words.append(span)
    text_page.close()
    return words


def _touches(last: Span, span: Span) -> bool:
    """PDFium guesses at spaces between a browser's small letters, where there are none."""
    is_alike = (last.size, last.is_bold) == (span.size, span.is_bold) and is_level(last, span)
    return is_alike and abs(span.left - last.right) < 0.01 * span.size


def _is_backdrop(path: Any, page: Any) -> bool:
    """Slides and browsers fill the whole page first, which would pass for a table's frame."""
    left, bottom, right, top = path.get_bounds()
    pdfium.FPDFPath_GetDrawMode(path, c_int(), is_stroked := c_int())
    is_large = (right - left) * (top - bottom) > math.prod(page.get_size()) / 3
    return is_large and not is_stroked.value and pdfium.FPDFPath_CountSegments(path) < 8


def _lines(path: Any, frame: _Frame) -> Iterator[tuple[tuple[float, float], tuple[float, float]]]:
    matrix, x, y = path.get_matrix(), c_float(), c_float()
    points = []
    for number in range(pdfium.FPDFPath_CountSegments(path)):
        segment = pdfium.FPDFPath_GetPathSegment(path, number)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        is_line = pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO
        points.append((frame(*matrix.on_point(x.value, y.value)), is_line))
    return ((start, end) for (start, _), (end, is_line) in pairwise(points) if is_line)
