"""The commands for archives, and for what came with an import."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.attachments import delete_attachment, release_attachment
from memory.selectors.attachments import items_of, visible_attachments
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.file_options import CopyFlag, OutputOption, saved, show_import
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import JsonFlag, YesFlag, confirm, print_rows, report, showing_progress
from soulkeep.portability.schemas import (
    ArchiveOut,
    AttachmentOut,
    ItemOut,
    ItemQuery,
    NewArchives,
    SoulImport,
)
from soulkeep.portability.selectors.archives import access_archive, eternal_status, visible_archives
from soulkeep.portability.services import archives

soul_app, archive_app, attachment_app = typer.Typer(), typer.Typer(), typer.Typer()

Reference = Annotated[str, typer.Argument(help="An archive's reference or id.")]
COLUMNS = {
    "Soul": "soul_name",
    "Tier": "tier",
    "Id": "reference",
    "Bytes": "size",
    "Made": "created_at",
}


@soul_app.command()
def archive(
    soul: SoulArgument,
    more_tiers: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    tiers: Annotated[
        list[str] | None, typer.Option("--tiers", "-t", help="folder, s3 or ipfs.")
    ] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Put a whole soul in a store: by default, in each of SOULKEEP_ARCHIVE_TIERS."""
    asked = NewArchives.of(tiers=[*(tiers or []), *(more_tiers or [])])
    with showing_progress():
        made = archives.archive_soul(operator(org), soul, asked)
    print_rows(list(map(ArchiveOut.of, made)), COLUMNS, as_json, empty="")


@soul_app.command()
def recover(
    reference: Reference,
    tier: Annotated[
        str | None, typer.Option("--tier", "-t", help="By default, wherever it is.")
    ] = None,
    output: OutputOption = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Import it, and write no file.")
    ] = False,
    copy: CopyFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fetch an archive, check it, and write it as a .soul file or import it."""
    NewArchives.of(tiers=[tier] if tier else [])
    if restore == bool(output):
        raise Invalid("Give either --output FILE or --restore.")
    with showing_progress():
        if restore:
            imported = archives.restore(operator(org), reference, SoulImport.of(copy=copy), tier)
        else:
            path = saved(archives.recover(operator(org), reference, tier), output)
    if restore:
        show_import(imported, as_json)
    else:
        size = path.stat().st_size
        report({"path": path, "bytes": size}, f"Wrote {size:,} bytes to {path}.", as_json)


@soul_app.command("eternal-status")
def show_status(soul: SoulArgument, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show a soul's newest archive in each tier, and whether its store still has it."""
    found = eternal_status(operator(org), soul).results
    print_rows(found, COLUMNS | {"Available": "is_available"}, as_json, empty="It has no archive.")


@archive_app.command("list")
def list_archives(
    soul: Annotated[str | None, typer.Option(help="It may have been deleted.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List archives, newest first."""
    access = operator(org)
    found = list(map(ArchiveOut.of, fetch(access, visible_archives(access, soul))))
    print_rows(found, COLUMNS | {"Revoked": "revoked_at"}, as_json, empty="No archives.")


@archive_app.command()
def revoke(
    reference: Reference, yes: YesFlag = False, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Destroy an archive's key, and remove it from its store."""
    access = operator(org)
    found = access_archive(access, reference)
    if not yes:
        confirm(f"Revoke this archive of {found.soul_name}, for good?")
    revoked = archives.revoke(access, reference)
    left = (
        ""
        if revoked.is_removed
        else " Its store did not answer, and keeps bytes that nothing opens."
    )
    report(revoked, f"It is revoked.{left}", as_json)


@attachment_app.command("list")
def list_attachments(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """List what came with each import and has no owner."""
    access = operator(org)
    found = list(map(AttachmentOut.of, fetch(access, visible_attachments(access))))
    columns = {"Id": "id", "Soul": "soul_name", "Items": "item_count", "Admins only": "is_held"}
    print_rows(found, columns, as_json, empty="No attachments.")


@attachment_app.command()
def show(
    attachment: UUID, kind: str | None = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Show its items."""
    access = operator(org)
    items = fetch(access, items_of(access, attachment, ItemQuery.of(kind=kind).kind))
    columns = {"Id": "id", "Kind": "kind", "Name": "key", "Content": "content"}
    print_rows(list(map(ItemOut.of_item, items)), columns, as_json, empty="No items.")


@attachment_app.command()
def release(attachment: UUID, org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Show its graph, self-model and skills to all who may read the soul's scope."""
    released = release_attachment(operator(org), attachment)
    report(AttachmentOut.of(released), "It is released.", as_json)


@attachment_app.command()
def delete(
    attachment: UUID,
    item: UUID | None = None,
    yes: YesFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete it, or one of its items."""
    if not yes:
        confirm(f"Delete {'this item' if item else 'all of it'}, for good?")
    delete_attachment(operator(org), attachment, item)
    report({"deleted": item or attachment}, "It is deleted.", as_json)
