"""The commands that bring souls and memories in."""

from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.file_options import (
    CopyFlag,
    DryRunFlag,
    MapOption,
    PasswordOption,
    TamperedFlag,
    ZoneOption,
    opened,
    saved,
    show_import,
    user_map,
)
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.terminal import JsonFlag, note, showing_progress
from soulkeep.lib.uploads import Incoming
from soulkeep.portability.schemas import MemoryImport, SoulExport, SoulImport
from soulkeep.portability.services.exporting import export_soul
from soulkeep.portability.services.importing import import_soul
from soulkeep.portability.services.memories import import_memories

app = typer.Typer()


def import_any(
    source: Annotated[Path, typer.Argument(help="A file or a folder; its format is recognised.")],
    password: PasswordOption = None,
    name: Annotated[str | None, typer.Option(help="By default, its own.")] = None,
    scope: Annotated[str | None, typer.Option(help="Who may use it; org:* is everyone.")] = None,
    map_user: MapOption = None,
    time_zone: ZoneOption = None,
    copy: CopyFlag = False,
    accept_tampered: TamperedFlag = False,
    dry_run: DryRunFlag = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write it as a .soul file.")
    ] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Import a soul: .soul, JSON, YAML, Markdown, SEED.md, SoulSpec, or a TavernAI or A2A card."""
    access = operator(org)
    asked = SoulImport.of(
        password=password,
        name=name,
        scope=scope,
        users=user_map(map_user),
        time_zone=time_zone,
        copy=copy,
        accept_tampered=accept_tampered,
        dry_run=dry_run,
    )
    with opened(source) as file, showing_progress():
        report = import_soul(access, file, asked)
    show_import(report, as_json)
    if output and report.id:
        note(f"Wrote {saved(export_soul(access, str(report.id), SoulExport()), output)}.")


for _verb in ("import", "migrate", "import-soulspec", "import-tavernai", "import-a2a"):
    app.command(_verb)(import_any)


@app.command("import-memories")
def import_records(
    soul: SoulArgument,
    source: Annotated[
        Path, typer.Argument(help="JSON Lines, CSV, mem0's JSON, or knowledge-graph.jsonl.")
    ],
    user: Annotated[str | None, typer.Option(help="For records with no user_id or scope.")] = None,
    scope: Annotated[str | None, typer.Option(help="For records with no user_id or scope.")] = None,
    map_user: MapOption = None,
    time_zone: ZoneOption = None,
    dry_run: DryRunFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Add memories from a file: all or none, and repeats included."""
    asked = MemoryImport.of(
        user_id=user, scope=scope, users=user_map(map_user), time_zone=time_zone, dry_run=dry_run
    )
    with source.open("rb") as stream, showing_progress():
        report = import_memories(operator(org), soul, Incoming(source.name, stream), asked)
    show_import(report, as_json)
