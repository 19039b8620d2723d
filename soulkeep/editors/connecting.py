"""Installing the MCP entry (detect, back up, apply, verify, receipt), and undoing that."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from soulkeep.editors.configs import CONFIGS, ENTRY, Editor
from soulkeep.editors.files import ProjectFile, restore
from soulkeep.editors.receipts import Receipt, Record, fingerprint
from soulkeep.lib.errors import Conflict


class Outcome(BaseModel):
    editor: Editor
    file: Path
    status: Literal["connected", "unchanged", "rolled_back"]
    dry_run: bool
    entry: dict[str, object]
    receipt: Path | None


def connect(root: Path, editor: Editor, address: str, *, dry_run: bool) -> Outcome:
    config = CONFIGS[editor]
    file, entry = ProjectFile.find(root, config.file), config.entry(address)
    record = Record.latest(root, editor)
    content = _detect(file, editor, entry, record)
    is_there = content == file.content
    if not (is_there or dry_run):
        record = _install(root, editor, file, content, entry)
    return Outcome(
        editor=editor,
        file=file.path,
        status="unchanged" if is_there else "connected",
        dry_run=dry_run,
        entry=entry,
        receipt=record.receipt_file if record and not dry_run else None,
    )


def roll_back(root: Path, editor: Editor, *, dry_run: bool) -> Outcome:
    """Undo the latest `connect` of this editor in this folder."""
    config = CONFIGS[editor]
    record = Record.latest(root, editor)
    if record is None:
        raise Conflict(f"There is nothing to roll back for {config.title} in this folder.")
    receipt, backup = record.receipt(), record.backup()
    file = ProjectFile.find(root, config.file)
    known = {receipt.after, receipt.before}  # The user may have put it back already.
    if file.path != receipt.file or fingerprint(file.content) not in known:
        raise Conflict(
            f"{file.name} has changed since it was connected, and rolling back would lose that; "
            f"remove its `{ENTRY}` entry by hand."
        )
    if not dry_run:
        restore(file.path, backup, receipt.created_folders)
        record.discard()
    return Outcome(
        editor=editor,
        file=file.path,
        status="rolled_back",
        dry_run=dry_run,
        entry=receipt.entry,
        receipt=None,
    )


def _detect(
    file: ProjectFile, editor: Editor, entry: Mapping[str, object], record: Record | None
) -> bytes:
    """What the file should hold."""
    config = CONFIGS[editor]
    try:
        found = config.servers_in(file.text).get(ENTRY, dict(entry))
        if not (_includes(found, entry) or (record and _includes(found, record.receipt().entry))):
            raise Conflict(
                f"{file.name} has a `{ENTRY}` entry that this command did not write; "
                "remove or rename it first."
            )
        return file.encode(config.with_entry(file.text, entry))
    except (ValueError, RecursionError) as error:
        raise Conflict(f"{file.name} cannot be edited safely ({error}).") from None


def _includes(found: object, entry: Mapping[str, object]) -> bool:
    return isinstance(found, dict) and all(found.get(name) == entry[name] for name in entry)


def _install(
    root: Path, editor: Editor, file: ProjectFile, content: bytes, entry: dict[str, object]
) -> Record:
    receipt = Receipt(
        root=root,
        file=file.path,
        entry=entry,
        before=fingerprint(file.content),
        after=fingerprint(content),
        created_folders=file.missing_folders(),
        created_at=datetime.now(UTC),
    )
    record, is_written = Record.start(root, editor), False
    try:
        record.save_backup(file.content)
        file.write(content)
        is_written = True
        if file.path.read_bytes() != content:
            raise Conflict(f"{file.name} did not read back as written, so it was restored.")
        record.save_receipt(receipt)
    except BaseException:
        if is_written:
            restore(file.path, file.content, receipt.created_folders)
        record.discard()  # Not reached if restoring fails, so the backup is then kept.
        raise
    return record
