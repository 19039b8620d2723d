"""A scanned page, in the child. It is drawn here, and the parent has it read like any picture."""

import re
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from io import BytesIO
from typing import Any

from memory.reading.parts import Prose

# Is given a JPEG. It answers None once no more can be read, and then no more are drawn.
ScanReader = Callable[[bytes], str | None]
scan_reader: ContextVar[ScanReader | None] = ContextVar("scan_reader", default=None)

_DOTS_TO_A_POINT = 300 / 72
_LONGEST_SIDE = 4200


def read_scanned_page(document: Any, number: int) -> list[Prose]:
    """Of a page that has a picture and no text of its own. With no parts, it is unread."""
    if (read := scan_reader.get()) is None:
        return []
    with closing(document[number - 1]) as page:
        scale = min(_DOTS_TO_A_POINT, _LONGEST_SIDE / max(*page.get_size(), 1))
        page.render(scale=scale, grayscale=True).to_pil().save(
            drawn := BytesIO(), "JPEG", quality=90
        )
    if (text := read(drawn.getvalue())) is None:
        scan_reader.set(None)
    return paragraphs_in(text or "")


def paragraphs_in(text: str) -> list[Prose]:
    """A word that was broken at the end of a line is made whole."""
    whole = re.sub(r"(?<=[^\W\d])-\n(?=[a-zß-ÿа-я])", "", text)
    return [Prose(paragraph) for paragraph in whole.split("\n\n") if paragraph.strip()]
