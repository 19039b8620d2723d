"""Connecting an editor or an agent (detect, back up, apply, verify, receipt), and undoing that."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from soulkeep.editors import hermes, hooks
from soulkeep.editors.agents.link import Link
from soulkeep.editors.configs import CONFIGS, ENTRY, Editor, title_of
from soulkeep.editors.files import ProjectFile, restore
from soulkeep.editors.receipts import Change, Receipt, Record, fingerprint
from soulkeep.lib.errors import Conflict


class Outcome(BaseModel):
    editor: Editor
    file: Path
    files: list[Path]
    status: Literal["connected", "unchanged", "rolled_back"]
    dry_run: bool
    entry: dict[str, object]
    receipt: Path | None


class _Edit(NamedTuple):
    file: ProjectFile
    content: bytes

    @property
    def is_needed(self) -> bool:
        return self.content != self.file.content


def connect(
    root: Path, editor: Editor, address: str, *, dry_run: bool, hooked_to: Link | None = None
) -> Outcome:
    config = CONFIGS[editor]
    entry, record = config.entry(address), Record.latest(root, editor)

    def with_entry(text: str) -> str:
        found = config.servers_in(text).get(ENTRY, dict(entry))
        if not (_includes(found, entry) or (record and _includes(found, record.receipt().entry))):
            raise Conflict(
                f"{config.file} has a `{ENTRY}` entry that this command did not write; "
                "remove or rename it first."
            )
        return config.with_entry(text, entry)

    edits = [_detect(root, config.file, with_entry)]
    if hooked_to:
        with_hooks = partial(hooks.with_hooks, command=hooks.command_for(editor, hooked_to))
        edits.append(_detect(root, hooks.FILES[editor], with_hooks))
    return _apply(root, editor, edits, entry, dry_run=dry_run)


def connect_hermes(home: Path, link: Link, *, dry_run: bool) -> Outcome:
    if any((home / hermes.PLUGIN).glob("*.py")) and not (home / hermes.LINK).exists():
        raise Conflict(
            f"{home / hermes.PLUGIN} holds a plugin that this command did not write; "
            "remove or rename it first."
        )
    edits = [_detect(home, hermes.SETTINGS, hermes.with_provider)]
    for name, text in hermes.plugin_files(link).items():
        edits.append(_Edit(ProjectFile.find(home, name), text.encode()))
    return _apply(home, Editor.HERMES, edits, link._asdict(), dry_run=dry_run)


def roll_back(root: Path, editor: Editor, *, dry_run: bool) -> Outcome:
    """Undo the latest `connect` of this editor in this folder: in all of its files, or in none."""
    record = Record.latest(root, editor)
    if record is None:
        raise Conflict(f"There is nothing to roll back for {title_of(editor)} in {root}.")
    receipt = record.receipt()
    undoing = [
        (change, backup)
        for change, backup in zip(receipt.changes, record.backups(), strict=True)
        if change.before != change.after
    ]
    for change, _ in undoing:
        _check_untouched(root, change)
    if not dry_run:
        if editor is Editor.HERMES:  # Python's own files would keep the plugin's folder there.
            cache = ProjectFile.find(root, hermes.LINK).path.with_name("__pycache__")
            shutil.rmtree(cache, ignore_errors=True)
        for change, backup in reversed(undoing):
            restore(change.file, backup, change.created_folders)
        record.discard()
    return Outcome(
        editor=editor,
        file=receipt.file,
        files=[change.file for change, _ in undoing],
        status="rolled_back",
        dry_run=dry_run,
        entry=receipt.entry,
        receipt=None,
    )


def _check_untouched(root: Path, change: Change) -> None:
    file = ProjectFile.find(root, str(change.file))
    known = {change.after, change.before}  # The user may have put it back already.
    if file.path != change.file or fingerprint(file.content) not in known:
        raise Conflict(
            f"{file.name} has changed since it was connected, and rolling back would lose that; "
            f"remove its `{ENTRY}` entry by hand."
        )


def _detect(root: Path, name: str, edited: Callable[[str], str]) -> _Edit:
    file = ProjectFile.find(root, name)
    try:
        return _Edit(file, file.encode(edited(file.text)))
    except (ValueError, RecursionError) as error:
        raise Conflict(f"{name} cannot be edited safely ({error}).") from None


def _includes(found: object, entry: Mapping[str, object]) -> bool:
    return isinstance(found, dict) and all(found.get(name) == entry[name] for name in entry)


def _apply(
    root: Path, editor: Editor, edits: Sequence[_Edit], entry: dict[str, object], *, dry_run: bool
) -> Outcome:
    is_needed = any(edit.is_needed for edit in edits)
    record = None if dry_run else Record.latest(root, editor)
    if is_needed and not dry_run:
        record = _install(root, editor, edits, entry)
    return Outcome(
        editor=editor,
        file=edits[0].file.path,
        files=[edit.file.path for edit in edits],
        status="connected" if is_needed else "unchanged",
        dry_run=dry_run,
        entry=entry,
        receipt=record and record.receipt_file,
    )


def _install(
    root: Path, editor: Editor, edits: Sequence[_Edit], entry: dict[str, object]
) -> Record:
    changes = [
        Change(
            file=file.path,
            before=fingerprint(file.content),
            after=fingerprint(content),
            created_folders=file.missing_folders(),
        )
        for file, content in edits
    ]
    receipt = Receipt(
        **dict(changes[0]), others=changes[1:], root=root, entry=entry, created_at=datetime.now(UTC)
    )
    record, written = Record.start(root, editor), list[tuple[ProjectFile, Change]]()
    try:
        record.save_backups([edit.file.content for edit in edits])
        for edit, change in zip(edits, changes, strict=True):
            if edit.is_needed:
                edit.file.write(edit.content)
                written.append((edit.file, change))
        for file, content in edits:
            if file.path.read_bytes() != content:
                raise Conflict(f"{file.name} did not read back as written, so it was restored.")
        record.save_receipt(receipt)
    except BaseException:
        for file, change in reversed(written):
            restore(file.path, file.content, change.created_folders)
        record.discard()  # Not reached if restoring fails, so the backups are then kept.
        raise
    return record
