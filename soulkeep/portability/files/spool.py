import json
from collections.abc import Iterator
from typing import Any

from soulkeep.lib.files import scratch_file


class Spool:
    """Many JSON values, kept on disk and read back in the order of their ranks."""

    def __init__(self) -> None:
        self._file = scratch_file()
        self._places: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._places)

    def add(self, rank: float, value: object) -> None:
        self._places.append((rank, self._file.tell()))
        self._file.write(json.dumps(value).encode() + b"\n")

    def __iter__(self) -> Iterator[Any]:
        for _, offset in sorted(self._places):
            self._file.seek(offset)
            yield json.loads(self._file.readline())
