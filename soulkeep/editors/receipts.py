"""What each `connect` changed, with the bytes from before it.

They are kept in `SOULKEEP_HOME`, away from the project, because a backup can hold other servers'
secrets. Each change has a numbered folder of its own, so none is written over another.
"""

import shutil
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from soulkeep.lib.errors import Conflict
from soulkeep.lib.files import home_folder, save_privately


def fingerprint(content: bytes | None) -> str | None:
    return None if content is None else sha256(content).hexdigest()


class Change(BaseModel):
    file: Path
    before: str | None  # None if there was no file.
    after: str | None
    created_folders: list[Path]


class Receipt(Change):
    """Of the file that has our entry, and of any others that were changed with it."""

    version: Literal[1] = 1
    root: Path
    entry: dict[str, Any]
    others: list[Change] = []
    created_at: datetime

    @property
    def changes(self) -> list[Change]:
        return [self, *self.others]


@dataclass(frozen=True)
class Record:
    folder: Path

    @classmethod
    def latest(cls, root: Path, editor: str) -> Self | None:
        finished = sorted(_history(root, editor).glob("[0-9]*/receipt.json"))
        return cls(finished[-1].parent) if finished else None

    @classmethod
    def start(cls, root: Path, editor: str) -> Self:
        history = _history(root, editor)
        for folder in (home_folder(), history.parent, history):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        numbers = [int(folder.name) for folder in history.iterdir() if folder.name.isdecimal()]
        record = cls(history / f"{max(numbers, default=0) + 1:06}")
        record.folder.mkdir(mode=0o700)
        return record

    @property
    def receipt_file(self) -> Path:
        return self.folder / "receipt.json"

    def save_backups(self, contents: list[bytes | None]) -> None:
        for place, content in enumerate(contents):
            if content is not None:
                save_privately(BytesIO(content), self._backup_file(place))

    def save_receipt(self, receipt: Receipt) -> None:
        save_privately(BytesIO(receipt.model_dump_json(indent=2).encode()), self.receipt_file)

    def receipt(self) -> Receipt:
        try:
            return Receipt.model_validate_json(self.receipt_file.read_bytes())
        except ValidationError:
            raise Conflict(
                f"{self.receipt_file} is damaged, or is from another version of Soulkeep."
            ) from None

    def backups(self) -> list[bytes | None]:
        """One for each of the receipt's changes."""
        changes = self.receipt().changes
        files = map(self._backup_file, range(len(changes)))
        contents = [file.read_bytes() if file.exists() else None for file in files]
        if list(map(fingerprint, contents)) != [change.before for change in changes]:
            raise Conflict(f"The backup and the receipt in {self.folder} disagree.")
        return contents

    def discard(self) -> None:
        shutil.rmtree(self.folder)

    def _backup_file(self, place: int) -> Path:
        return self.folder / (f"backup-{place}" if place else "backup")


def _history(root: Path, editor: str) -> Path:
    project = sha256(bytes(root.resolve())).hexdigest()[:16]
    return home_folder() / "editors" / f"{editor}-{project}"
