"""JSON that is too large to hold, read and written an item at a time."""

import json
import math
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import IO, Any, NamedTuple

import ijson

from soulkeep.lib.errors import Invalid
from soulkeep.portability.files.cipher import Sink
from soulkeep.portability.files.containers import check_part_size

Events = Iterator[tuple[str, Any]]

DEEPEST = 64
# Python reads no whole number of over 4,300 digits, and ijson's C parser does not survive that.
_MOST_DIGITS = 4300
_ENDLESS_NUMBER = re.compile(rb"[\s:,\[-]\d{%d}" % (_MOST_DIGITS + 1))
_OPENING, _CLOSING = {"start_map", "start_array"}, {"end_map", "end_array"}


class Piece(NamedTuple):
    """An item of the outermost list, or of a list in the outermost object; or another field."""

    key: str | None
    number: int | None
    value: Any

    @property
    def place(self) -> str:
        return (self.key or "") + ("" if self.number is None else f"[{self.number}]")


class _Metered:
    """Refuses a single value that would fill the memory, and drops a byte-order mark."""

    def __init__(self, stream: IO[bytes], name: str, is_limited: bool) -> None:
        self._is_limited, self._tail = is_limited, b" "
        self._stream, self._name, self._is_new, self.size = stream, name, True, 0

    def read(self, size: int) -> bytes:
        block = self._stream.read(size)
        if block and self._is_new:
            if block.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
                raise Invalid.field("file", f"{self._name} is in UTF-16; save it as UTF-8.")
            block, self._is_new = block.removeprefix(BOM_UTF8), False
        if _ENDLESS_NUMBER.search(seen := self._tail + block):
            raise ValueError("a number is too large")
        self._tail = seen[-_MOST_DIGITS - 1 :]
        self.size += len(block) * self._is_limited
        check_part_size(f"One value in {self._name}", self.size)
        return block


def pieces(stream: IO[bytes], name: str, *, is_limited: bool = True) -> Iterator[Piece]:
    source = _Metered(stream, name, is_limited)
    try:
        for piece in _pieces(_events(source), name):
            source.size = 0
            yield piece
    except (ijson.JSONError, ValueError) as error:
        # Its later lines quote the file.
        cause = "invalid UTF-8" if isinstance(error, UnicodeDecodeError) else error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        raise Invalid.field(
            "file", f"{name} is not valid JSON ({cause.splitlines()[0].rstrip('.')})."
        ) from None


def _events(source: _Metered) -> Events:
    """ijson's own `use_float` overflows on a whole number past 64 bits, which metadata may hold."""
    for event, value in ijson.basic_parse(source):
        if isinstance(value, Decimal) and not math.isfinite(value := float(value)):
            raise ValueError("a number is too large")
        yield event, value


def _built(events: Events, event: str, value: Any, name: str) -> Any:
    """The value that starts with this event."""
    builder, depth = ijson.ObjectBuilder(), 0
    while True:
        builder.event(event, value)
        depth += (event in _OPENING) - (event in _CLOSING)
        if depth == 0:
            return builder.value
        if depth > DEEPEST:
            raise Invalid.field("file", f"{name} is over {DEEPEST} levels deep.")
        event, value = next(events)


def _pieces(events: Events, name: str) -> Iterator[Piece]:
    def items(key: str | None) -> Iterator[Piece]:
        for number, (event, value) in enumerate(events):
            if event == "end_array":
                return
            yield Piece(key, number, _built(events, event, value, name))

    for event, value in events:
        if event == "start_array":
            yield from items(None)
        elif event == "map_key":
            inner, first = next(events)
            yield from (
                items(value)
                if inner == "start_array"
                else [Piece(value, None, _built(events, inner, first, name))]
            )
        elif event not in {"start_map", "end_map"}:
            yield Piece(None, None, value)


def encoded(value: object, *, indent: int | None = None) -> bytes:
    # Half a surrogate pair, in a field that we only pass on, comes out as its JSON escape.
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace")


def write_list(sink: Sink, items: Iterable[object]) -> None:
    sink.write(b"[")
    for number, item in enumerate(items):
        sink.write(b"," * bool(number) + b"\n" + encoded(item))
    sink.write(b"\n]")


def write_lists(
    sink: Sink, lists: Iterable[tuple[str, Iterable[object]]], fields: Mapping[str, object] = {}
) -> None:
    """An object of these `fields`, and then these lists."""
    sink.write(encoded(fields)[:-1])
    for number, (key, items) in enumerate(lists, start=len(fields)):
        sink.write(b"," * bool(number) + b"\n" + encoded(key) + b": ")
        write_list(sink, items)
    sink.write(b"}")
