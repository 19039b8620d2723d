"""`soulkeep attachment`."""

from uuid import UUID

import typer

from governance.services.attachments import delete_attachment, release_attachment
from memory.selectors.attachments import items_of, visible_attachments
from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import YesFlag
from soulkeep.cli.output import report, report_rows
from soulkeep.lib.terminal import confirm
from soulkeep.portability.schemas import AttachmentOut, ItemOut, ItemQuery

app = typer.Typer()


@command(app, "list")
def list_attachments() -> None:
    """List what came with each import and has no owner."""
    access = operator()
    found = list(map(AttachmentOut.of, fetch(access, visible_attachments(access))))
    columns = {"Id": "id", "Soul": "soul_name", "Items": "item_count", "Admins only": "is_held"}
    report_rows(found, columns, empty="No attachments.")


@command(app)
def show(attachment: UUID, kind: str | None = None) -> None:
    """Show its items."""
    access = operator()
    items = fetch(access, items_of(access, attachment, ItemQuery.of(kind=kind).kind))
    columns = {"Id": "id", "Kind": "kind", "Name": "key", "Content": "content"}
    report_rows(list(map(ItemOut.of_item, items)), columns, empty="No items.")


@command(app)
def release(attachment: UUID) -> None:
    """Show its graph, self-model and skills to all who may read the soul's scope."""
    released = release_attachment(operator(), attachment)
    report(AttachmentOut.of(released), "It is released.")


@command(app)
def delete(attachment: UUID, item: UUID | None = None, yes: YesFlag = False) -> None:
    """Delete it, or one of its items."""
    if not yes:
        confirm(f"Delete {'this item' if item else 'all of it'}, for good?")
    delete_attachment(operator(), attachment, item)
    report({"deleted": item or attachment}, "It is deleted.")
