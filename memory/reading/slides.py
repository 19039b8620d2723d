"""A deck: each slide under its title, with its tables, charts and notes."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.shapes.group import GroupShape

from memory.reading.parts import Heading, Omission, Part, Place, Prose, Turn, require_few_pages
from memory.reading.tables import table

_RUNNING = {
    PP_PLACEHOLDER.HEADER,
    PP_PLACEHOLDER.FOOTER,
    PP_PLACEHOLDER.DATE,
    PP_PLACEHOLDER.SLIDE_NUMBER,
}


def read(content: bytes) -> Iterator[Part]:
    slides = Presentation(BytesIO(content)).slides
    require_few_pages(len(slides))
    for number, slide in enumerate(slides, start=1):
        if slide.element.get("show") in {"0", "false"}:
            yield Omission(f"The hidden slide {number} was not read.")
            continue
        yield Turn(Place(slide=number), number, len(slides))
        if (title := slide.shapes.title) is not None:
            yield Heading(title.text, 1)
        yield from _shapes(shape for shape in slide.shapes if shape != title)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield Prose(f"Notes: {notes.text}".replace("\v", "\n"))


def _shapes(shapes: Iterable[Any]) -> Iterator[Part]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type in _RUNNING:
            continue
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes)
        elif shape.has_text_frame:
            if not shape.element.xpath(".//a:fld[@type='slidenum']") or len(shape.text) > 20:
                yield Prose(shape.text.replace("\v", "\n"))
        elif getattr(shape, "has_table", False):
            yield from table(_grid(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)


def _grid(shown: Any) -> list[list[str]]:
    grid = [[cell.text for cell in row.cells] for row in shown.rows]
    for top, row in enumerate(shown.rows):
        for left, cell in enumerate(row.cells):
            if cell.is_merge_origin:
                for covered in grid[top : top + cell.span_height]:
                    covered[left : left + cell.span_width] = [cell.text] * cell.span_width
    return grid


def _chart(chart: Any) -> Iterator[Part]:
    if chart.has_title:
        yield Prose(chart.chart_title.text_frame.text)
    try:
        plots = [(list(p.categories), [(s.name, s.values) for s in p.series]) for p in chart.plots]
    except (ValueError, NotImplementedError):  # The library knows only the common kinds.
        yield Omission("The figures of a chart were not read.")
        return
    for categories, series in plots:
        columns = [[name, *("" if v is None else f"{v:.15g}" for v in vs)] for name, vs in series]
        yield from table(zip(["", *categories], *columns, strict=False), is_headed=True)
