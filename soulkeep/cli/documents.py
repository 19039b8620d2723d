"""`soulkeep knowledge`."""

from pathlib import Path
from typing import Annotated
from uuid import UUID

import typer

from governance.services.documents import delete_document, save_document
from memory.schemas import DocumentOut, NewDocument
from memory.selectors.documents import visible_documents
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.terminal import JsonFlag, note, print_json, print_table, say
from soulkeep.lib.uploads import Upload

app = typer.Typer()


@app.command()
def add(
    soul: SoulArgument,
    file: Annotated[Path | None, typer.Argument(help="Markdown, text, PDF or DOCX.")] = None,
    text: Annotated[str | None, typer.Option(help="In place of a file.")] = None,
    title: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    scope: Annotated[str | None, typer.Option(help="By default, the soul's.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Give a soul a document. One of the same title and scope is replaced."""
    new = NewDocument.of(title=title, text=text, scope=scope)
    upload = Upload.of_path(file) if file else None
    stored = save_document(operator(org), soul, new, upload)
    for warning in stored.warnings:
        note(warning, style="yellow")
    if as_json:
        print_json(stored)
    else:
        done = "Added" if stored.version == 1 else "Replaced"
        say(f"{done} {stored.title} in {stored.scope}. Passages: {stored.passage_count}.")


@app.command("list")
def list_(soul: SoulArgument, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List a soul's documents."""
    access = operator(org)
    found = [DocumentOut.of_document(row) for row in fetch(access, visible_documents(access, soul))]
    if as_json:
        print_json(found)
        return
    print_table(
        ["Id", "Title", "Scope", "Version", "Passages", "Updated"],
        [(d.id, d.title, d.scope, d.version, d.passage_count, d.updated_at) for d in found],
        empty="No documents.",
    )


@app.command()
def remove(
    soul: SoulArgument, document_id: UUID, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Remove a document and all of its passages."""
    document = delete_document(operator(org), soul, document_id)
    if as_json:
        print_json(DocumentOut.of_document(document))
    else:
        say(f"Removed {document.title}.")
