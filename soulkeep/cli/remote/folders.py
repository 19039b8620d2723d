"""Listing the documents in a folder or a git checkout."""

import hashlib
import os
import unicodedata
from collections import Counter
from pathlib import Path

from pathspec import GitIgnoreSpec

from soulkeep.lib.file_names import is_fit, is_hidden, why_skipped

# Each with the folder that it is relative to, the outermost first.
_Rules = list[tuple[Path, GitIgnoreSpec]]


class Folder:
    """A subfolder that cannot be listed raises, or its files would seem to have gone."""

    def __init__(self, root: Path, *, pictures: bool) -> None:
        self._root, self._pictures = root.resolve(), pictures
        self.files: dict[str, Path] = {}
        self.skipped = Counter[str]()
        self._walk(self._root, _rules_above(self._root))

    def _walk(self, folder: Path, rules: _Rules) -> None:
        rules = rules + _rules_in(folder / ".gitignore", folder)
        for entry in sorted(folder.iterdir()):
            # macOS and Linux spell an accent differently, and both must give one id.
            path = unicodedata.normalize("NFC", entry.relative_to(self._root).as_posix())
            if entry.name == ".git":
                continue
            if reason := self._why_skipped(entry, path, rules):
                self.skipped[reason] += 1
            elif entry.is_dir():
                self._walk(entry, rules)
            else:
                self.files[path] = entry

    def _why_skipped(self, entry: Path, path: str, rules: _Rules) -> str | None:
        if is_hidden(entry.name):
            return "hidden"
        if entry.is_symlink():  # Even one that stays inside could lead to what is ignored.
            return "links"
        if _is_ignored(entry, rules):
            return "ignored"
        if entry.is_dir():
            return None
        if not (entry.is_file() and is_fit(path)):
            return "unsupported"
        return why_skipped(path, pictures=self._pictures)


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _rules_above(root: Path) -> _Rules:
    """Those of its checkout; but none if they ignore all of it, as they may a build's output."""
    chain = [root, *root.parents]
    top = next((folder for folder in chain if (folder / ".git").exists()), None)
    if top is None:
        return []
    rules = _rules_in(top / ".git" / "info" / "exclude", top)
    for folder in reversed(chain[1 : chain.index(top) + 1]):
        rules += _rules_in(folder / ".gitignore", folder)
    return [] if root != top and _is_ignored(root, rules) else rules


def _rules_in(file: Path, folder: Path) -> _Rules:
    if not file.is_file():
        return []
    lines = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """git passes over one that is malformed."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(entry: Path, rules: _Rules) -> bool:
    end = "/" * entry.is_dir()
    for folder, spec in reversed(rules):
        verdict = spec.check_file(entry.relative_to(folder).as_posix() + end).include
        if verdict is not None:
            return verdict
    return False
