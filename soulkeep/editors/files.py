"""A text file of the user's project, changed without disturbing the rest of it."""

import os
import secrets
import shutil
import subprocess
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from soulkeep.lib.errors import Conflict


@dataclass(frozen=True)
class ProjectFile:
    name: str
    path: Path
    content: bytes | None  # As it was found; None if there was no file.

    @classmethod
    def find(cls, root: Path, name: str) -> Self:
        # A cloned repository can hold a link to any file of the user's.
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root.resolve()):
            raise Conflict(f"{name} leads outside this folder, so it was left alone.")
        if path.exists() and not path.is_file():
            raise Conflict(f"{name} is not a regular file, so it was left alone.")
        return cls(name, path, _read(path))

    @property
    def text(self) -> str:
        try:
            text = (self.content or b"").decode("utf-8-sig")
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text:
            raise Conflict(f"{self.name} is not UTF-8 text, so it was left alone.")
        return text.replace("\r\n", "\n") if self._has_windows_lines else text

    @property
    def _has_windows_lines(self) -> bool:
        content = self.content or b""
        return content.count(b"\r\n") == content.count(b"\n") > 0

    def encode(self, text: str) -> bytes:
        """With the byte-order mark and line ends that `text` took away."""
        mark = BOM_UTF8 if (self.content or b"").startswith(BOM_UTF8) else b""
        return mark + (text.replace("\n", "\r\n") if self._has_windows_lines else text).encode()

    def missing_folders(self) -> list[Path]:
        """Those that writing would create, innermost first."""
        return [folder for folder in self.path.parents if not folder.exists()]

    def write(self, content: bytes) -> None:
        if _read(self.path) != self.content:
            raise Conflict(f"{self.name} has just been changed by something else; try again.")
        if self.content is not None and not os.access(self.path, os.W_OK):
            raise Conflict(f"{self.name} is read-only, so it was left alone.")
        _replace(self.path, content)

    def may_be_committed(self) -> bool:
        """True unless Git says that it ignores the file: a folder can become a repository later."""
        command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", str(self.path)]
        folder = next(folder for folder in self.path.parents if folder.is_dir())
        try:
            return subprocess.run(command, cwd=folder, capture_output=True).returncode != 0
        except OSError:
            return True


def restore(path: Path, content: bytes | None, created_folders: list[Path]) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    elif _read(path) != content:
        _replace(path, content)
    for folder in created_folders:
        with suppress(OSError):  # Something else has been put in it since.
            folder.rmdir()


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _replace(path: Path, content: bytes) -> None:
    """Whole or not at all, with the permissions that the file had."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".soulkeep-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
