"""`soulkeep archive`."""

from typing import Annotated

import typer

from soulkeep.cli.base import command, fetch, operator
from soulkeep.cli.options import YesFlag
from soulkeep.cli.output import report, report_rows
from soulkeep.lib.terminal import confirm
from soulkeep.portability.schemas import ArchiveOut
from soulkeep.portability.selectors.archives import access_archive, visible_archives
from soulkeep.portability.services import archives

app = typer.Typer()

Reference = Annotated[str, typer.Argument(help="An archive's reference or id.")]
ARCHIVE_COLUMNS = {
    "Soul": "soul_name",
    "Tier": "tier",
    "Id": "reference",
    "Bytes": "size",
    "Made": "created_at",
}


@command(app, "list")
def list_archives(
    soul: Annotated[str | None, typer.Option(help="It may have been deleted.")] = None,
) -> None:
    """List archives, newest first."""
    access = operator()
    found = list(map(ArchiveOut.of, fetch(access, visible_archives(access, soul))))
    report_rows(found, ARCHIVE_COLUMNS | {"Revoked": "revoked_at"}, empty="No archives.")


@command(app)
def revoke(reference: Reference, yes: YesFlag = False) -> None:
    """Destroy an archive's key, and remove it from its store."""
    access = operator()
    found = access_archive(access, reference)
    if not yes:
        confirm(f"Revoke this archive of {found.soul_name}, for good?")
    revoked = archives.revoke(access, reference)
    left = "" if revoked.is_removed else " Its store still has it, but nothing opens it now."
    report(revoked, f"It is revoked.{left}")
