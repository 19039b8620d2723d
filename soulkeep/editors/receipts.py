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


class Receipt(BaseModel):
    version: Literal[1] = 1
    root: Path
    file: Path
    entry: dict[str, Any]
    before: str | None  # None if there was no file.
    after: str | None
    created_folders: list[Path]
    created_at: datetime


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

    @property
    def backup_file(self) -> Path:
        return self.folder / "backup"

    def save_backup(self, content: bytes | None) -> None:
        if content is not None:
            save_privately(BytesIO(content), self.backup_file)

    def save_receipt(self, receipt: Receipt) -> None:
        save_privately(BytesIO(receipt.model_dump_json(indent=2).encode()), self.receipt_file)

    def receipt(self) -> Receipt:
        try:
            return Receipt.model_validate_json(self.receipt_file.read_bytes())
        except ValidationError:
            raise Conflict(
                f"{self.receipt_file} is damaged, or is from another version of Soulkeep."
            ) from None

    def backup(self) -> bytes | None:
        content = self.backup_file.read_bytes() if self.backup_file.exists() else None
        if fingerprint(content) != self.receipt().before:
            raise Conflict(f"The backup and the receipt in {self.folder} disagree.")
        return content

    def discard(self) -> None:
        shutil.rmtree(self.folder)


def _history(root: Path, editor: str) -> Path:
    project = sha256(bytes(root.resolve())).hexdigest()[:16]
    return home_folder() / "editors" / f"{editor}-{project}"
