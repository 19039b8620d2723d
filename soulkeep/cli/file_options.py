"""What the commands for files share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
from zipfile import ZipFile

import typer

from soulkeep.cli.base import wants_json
from soulkeep.cli.output import warn
from soulkeep.lib.errors import Invalid
from soulkeep.lib.files import Outgoing, save_privately
from soulkeep.lib.terminal import print_json, print_panel
from soulkeep.lib.uploads import Incoming
from soulkeep.portability.files.containers import Members
from soulkeep.portability.schemas import Imported, ImportedSoul

PasswordOption = Annotated[
    str | None,
    typer.Option(envvar="SOULKEEP_FILE_PASSWORD", help="The variable keeps it out of `ps`."),
]
ZoneOption = Annotated[
    str | None, typer.Option(help="Of times with no offset, as in Europe/Lisbon.")
]
MapOption = Annotated[
    list[str] | None, typer.Option("--map-user", help="As in user-ana=ana@example.com; repeatable.")
]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Report, but store nothing.")]
CopyFlag = Annotated[bool, typer.Option("--copy", help="Give it a new DID.")]
TamperedFlag = Annotated[
    bool, typer.Option("--accept-tampered", help="Take records that do not verify.")
]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", help="Where to write.")]


def user_map(pairs: list[str] | None) -> str:
    return "\n".join(pairs or [])


@contextmanager
def opened(path: Path) -> Iterator[Incoming | Members]:
    if path.is_dir():
        yield Members.of_folder(path)
    else:
        with path.open("rb") as stream:
            yield Incoming(path.name, stream)


def saved(file: Outgoing, output: Path | None) -> Path:
    path = output / file.name if output and output.is_dir() else output or Path(file.name)
    save_privately(file.stream, path)
    return path


def require_empty(folder: Path) -> None:
    """What was left of another soul would be read as part of this one."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Invalid(f"{folder} is not an empty folder; name another.")


def unzipped(file: Outgoing, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with ZipFile(file.stream) as archive:
        for name in archive.namelist():
            Path(archive.extract(name, folder)).chmod(0o600)
    return folder


def show_import(report: Imported) -> None:
    if wants_json():
        print_json(report)
        return
    title, facts = "Memories", dict[str, object]()
    if isinstance(report, ImportedSoul):
        chain = report.chain
        verdict = (
            chain.first_failure.reason if chain.first_failure else f"valid, of {chain.length:,}"
        )
        title = report.name
        facts = {
            "Id": report.id,
            "DID": report.did,
            "Scope": report.scope,
            "Read as": report.format,
        }
        facts |= {"Times read in": report.time_zone, "Chain": verdict if chain.length else None}
    facts |= {
        "Memories": [f"{layer} {n:,}" for layer, n in report.imported.items()],
        "People": report.people,
    }
    print_panel(
        f"{title}: {'a dry run, and nothing stored' if report.dry_run else 'imported'}", facts
    )
    warn(*report.warnings)
