"""`soulkeep knowledge`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.services.documents import delete_document, save_document
from memory.reading.formats import NAMES
from memory.schemas import DocumentOut, NewDocument
from memory.selectors.documents import visible_documents
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import SoulArgument
from soulkeep.cli.output import report, report_table, warn
from soulkeep.lib.uploads import Upload

app = typer.Typer()


@command(app)
def add(
    soul: SoulArgument,
    file: Annotated[Path | None, typer.Argument(help=f"{NAMES}.")] = None,
    text: Annotated[str | None, typer.Option(help="In place of a file.")] = None,
    title: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    scope: Annotated[str | None, typer.Option(help="By default, its own or the soul's.")] = None,
    replaces: Annotated[
        str | None, typer.Option(help="A document's id, to replace it in any title or scope.")
    ] = None,
    external_id: Annotated[
        str | None, typer.Option(help="Your own id for it, under which it can be renamed or moved.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="Its own address, for results to cite.")] = None,
) -> None:
    """Give a soul a document. One of the same id, or else title, is replaced."""
    new = NewDocument.of(
        title=title, text=text, scope=scope, replaces=replaces, external_id=external_id, url=url
    )
    upload = Upload.of_path(file) if file else None
    stored = save_document(operator(), soul, new, upload)
    warn(*stored.warnings)
    done = "Added" if stored.version == 1 else "Replaced"
    report(stored, f"{done} {stored.title} in {stored.scope}. Passages: {stored.passage_count}.")


@command(app, "list")
def list_(soul: SoulArgument) -> None:
    """List a soul's documents."""
    access = operator()
    rows = sorted(fetch(access, visible_documents(access, soul)), key=lambda row: row.title_key)
    found = list(map(DocumentOut.of_document, rows))
    report_table(
        found,
        ["Id", "Title", "Scope", "Version", "Passages", "Updated"],
        [(d.id, d.title, d.scope, d.version, d.passage_count, d.updated_at) for d in found],
        empty="No documents.",
    )


@command(app)
def remove(soul: SoulArgument, document_id: UUID) -> None:
    """Remove a document and all of its passages."""
    document = delete_document(operator(), soul, document_id)
    report(DocumentOut.of_document(document), f"Removed {document.title}.")
