"""The commands that write souls out."""

from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.file_options import (
    OutputOption,
    PasswordOption,
    ZoneOption,
    require_empty,
    saved,
    unzipped,
)
from soulkeep.cli.soul.identity import SoulArgument
from soulkeep.lib.files import Outgoing
from soulkeep.lib.terminal import JsonFlag, print_json, report, showing_progress
from soulkeep.portability.formats.schemas import json_schemas
from soulkeep.portability.schemas import SoulExport
from soulkeep.portability.services.exporting import export_soul, file_stem
from souls.selectors.souls import access_soul

app = typer.Typer()

UserOption = Annotated[str | None, typer.Option("--user", help="Only what this person may see.")]
WholeFlag = Annotated[
    bool,
    typer.Option(
        "--all-users/--shared-only", help="Everyone's memory, on the record; or nobody's."
    ),
]
KeyFlag = Annotated[
    bool, typer.Option("--private-key", help="Include it, so that the chain can go on elsewhere.")
]
FORMATS = (
    "soul, json, yaml, md, soul-md, soulspec, tavern, tavern-png, a2a, seed or knowledge-graph."
)


@app.command()
def export(
    soul: SoulArgument,
    output: OutputOption = None,
    file_format: Annotated[str, typer.Option("--format", "-f", help=FORMATS)] = "soul",
    user: UserOption = None,
    whole: WholeFlag = True,
    private_key: KeyFlag = False,
    password: PasswordOption = None,
    time_zone: ZoneOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a soul to a file, by default with everyone's memory."""
    asked = SoulExport.of(
        format=file_format,
        user_id=user,
        whole=whole,
        private_key=private_key,
        password=password,
        time_zone=time_zone,
    )
    _wrote([saved(_exported(org, soul, asked), output)], as_json)


@app.command()
def unpack(
    soul: SoulArgument,
    folder: Annotated[
        Path | None, typer.Option("--dir", "-d", help="By default, .soul/NAME.")
    ] = None,
    user: UserOption = None,
    whole: WholeFlag = True,
    private_key: KeyFlag = False,
    time_zone: ZoneOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a soul as a folder, which the `soul` tool can work in."""
    folder = folder or Path(".soul", file_stem(access_soul(operator(org), soul).name))
    require_empty(folder)
    asked = SoulExport.of(user_id=user, whole=whole, private_key=private_key, time_zone=time_zone)
    _wrote([unzipped(_exported(org, soul, asked, in_folders=True), folder)], as_json)


@app.command()
def export_soulspec(
    soul: SoulArgument,
    output: OutputOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write who a soul is as a SoulSpec folder."""
    file = _exported(org, soul, SoulExport.of(format="soulspec"))
    _wrote([unzipped(file, output or Path(file.name.removesuffix(".zip")))], as_json)


@app.command()
def export_tavernai(
    soul: SoulArgument,
    output: OutputOption = None,
    png: Annotated[Path | None, typer.Option(help="Also write the card inside a PNG.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write who a soul is as a TavernAI V2 card."""
    wanted = {"tavern": output} | ({"tavern-png": png} if png else {})
    _wrote(
        [
            saved(_exported(org, soul, SoulExport.of(format=name)), path)
            for name, path in wanted.items()
        ],
        as_json,
    )


@app.command("export-a2a")
def export_agent_card(
    soul: SoulArgument,
    output: OutputOption = None,
    url: Annotated[str | None, typer.Option("--url", "-u", help="The agent's own address.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a soul's A2A card."""
    _wrote([saved(_exported(org, soul, SoulExport.of(format="a2a", url=url)), output)], as_json)


@app.command()
def schemas(org: OrgOption = None, as_json: JsonFlag = False) -> None:
    """Print the JSON Schemas of the files that are imported and exported."""
    print_json(json_schemas())


def _exported(
    org: str | None, soul: str, asked: SoulExport, *, in_folders: bool = False
) -> Outgoing:
    with showing_progress():
        return export_soul(operator(org), soul, asked, in_folders=in_folders)


def _wrote(paths: list[Path], as_json: bool) -> None:
    report({"paths": paths}, f"Wrote {' and '.join(map(str, paths))}.", as_json)
