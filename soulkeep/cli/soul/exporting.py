"""Writing souls out: to files, archives and an editor's rules."""

from pathlib import Path
from typing import Annotated

import typer
from django.utils import timezone

from memory.schemas import MOST_RECALLED
from soulkeep.cli.archive import ARCHIVE_COLUMNS
from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.file_options import (
    OutputOption,
    PasswordOption,
    ZoneOption,
    require_empty,
    saved,
    unzipped,
)
from soulkeep.cli.options import SoulArgument, UserOption, YesFlag
from soulkeep.cli.output import report, report_rows
from soulkeep.cli.remote.options import KeyOption, UrlOption
from soulkeep.cli.soul import app
from soulkeep.editors import block, local
from soulkeep.editors.remote import Server
from soulkeep.lib.files import Outgoing
from soulkeep.lib.terminal import confirm, note, pointless_option, print_json, showing_progress
from soulkeep.portability.formats.schemas import json_schemas
from soulkeep.portability.schemas import ArchiveOut, NewArchives, SoulExport
from soulkeep.portability.selectors.archives import eternal_status
from soulkeep.portability.services import archives
from soulkeep.portability.services.exporting import export_soul, file_stem
from soulkeep.runtime import installation
from souls.selectors.souls import access_soul

ReaderOption = Annotated[str | None, typer.Option("--user", help="Only what this person may see.")]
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


@command(app)
def export(
    soul: SoulArgument,
    output: OutputOption = None,
    file_format: Annotated[str, typer.Option("--format", "-f", help=FORMATS)] = "soul",
    user: ReaderOption = None,
    whole: WholeFlag = True,
    private_key: KeyFlag = False,
    password: PasswordOption = None,
    time_zone: ZoneOption = None,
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
    _wrote([saved(_exported(soul, asked), output)])


@command(app)
def unpack(
    soul: SoulArgument,
    folder: Annotated[
        Path | None, typer.Option("--dir", "-d", help="By default, .soul/NAME.")
    ] = None,
    user: ReaderOption = None,
    whole: WholeFlag = True,
    private_key: KeyFlag = False,
    time_zone: ZoneOption = None,
) -> None:
    """Write a soul as a folder, which the `soul` tool can work in."""
    folder = folder or Path(".soul", file_stem(access_soul(operator(), soul).name))
    require_empty(folder)
    asked = SoulExport.of(user_id=user, whole=whole, private_key=private_key, time_zone=time_zone)
    _wrote([unzipped(_exported(soul, asked, in_folders=True), folder)])


@command(app)
def export_soulspec(soul: SoulArgument, output: OutputOption = None) -> None:
    """Write who a soul is as a SoulSpec folder."""
    file = _exported(soul, SoulExport.of(format="soulspec"))
    _wrote([unzipped(file, output or Path(file.name.removesuffix(".zip")))])


@command(app)
def export_tavernai(
    soul: SoulArgument,
    output: OutputOption = None,
    png: Annotated[Path | None, typer.Option(help="Also write the card inside a PNG.")] = None,
) -> None:
    """Write who a soul is as a TavernAI V2 card."""
    wanted = {"tavern": output} | ({"tavern-png": png} if png else {})
    _wrote(
        [saved(_exported(soul, SoulExport.of(format=name)), path) for name, path in wanted.items()]
    )


@command(app, "export-a2a")
def export_agent_card(
    soul: SoulArgument,
    output: OutputOption = None,
    url: Annotated[str | None, typer.Option("--url", "-u", help="The agent's own address.")] = None,
) -> None:
    """Write a soul's A2A card."""
    _wrote([saved(_exported(soul, SoulExport.of(format="a2a", url=url)), output)])


@command(app)
def schemas() -> None:
    """Print the JSON Schemas of the files that are imported and exported."""
    print_json(json_schemas())


@command(app)
def archive(
    soul: SoulArgument,
    more_tiers: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    tiers: Annotated[
        list[str] | None,
        typer.Option("--tiers", "-t", help="folder, s3, ipfs, arweave or blockchain."),
    ] = None,
) -> None:
    """Put a whole soul in a store: by default, in each of SOULKEEP_ARCHIVE_TIERS."""
    asked = NewArchives.of(tiers=[*(tiers or []), *(more_tiers or [])])
    with showing_progress():
        made = archives.archive_soul(operator(), soul, asked)
    report_rows(list(map(ArchiveOut.of, made)), ARCHIVE_COLUMNS, empty="")


@command(app, "eternal-status")
def show_status(soul: SoulArgument) -> None:
    """Show a soul's newest archive in each tier, and whether its store still has it."""
    found = eternal_status(operator(), soul).results
    report_rows(found, ARCHIVE_COLUMNS | {"Available": "is_available"}, empty="It has no archive.")


@command(app, opens_database=False)
def inject(
    target: Annotated[block.Target, typer.Argument(help="The editor.")],
    soul: Annotated[
        str | None, typer.Option(help="A name, id or DID. By default, the oldest soul.")
    ] = None,
    memories: Annotated[
        int, typer.Option("--memories", "-m", min=0, max=MOST_RECALLED, help="Recent episodes.")
    ] = 10,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings.")] = False,
    directory: Annotated[
        str | None, pointless_option("--dir", "-d", instead="name the soul with --soul")
    ] = None,
    user: UserOption = None,
    url: UrlOption = None,
    key: KeyOption = None,
    yes: YesFlag = False,
) -> None:
    """Write a soul's identity and recent memories into an editor's rules file."""
    file = block.rules_file(Path.cwd(), target)
    if url:
        server = Server(url, key)
        server.check()
        portrait = server.portrait(soul, user, memories)
    else:
        with installation.ready():
            portrait = local.portrait(operator(), soul, user, memories)
    content = file.encode(block.with_block(file, block.render(portrait, timezone.now())))
    is_changed = content != file.content
    if is_changed and portrait.is_personal and file.may_be_committed():
        note(
            f"This puts personal memory into {file.name}, which may be committed: "
            "Git does not ignore it.",
            style="yellow",
        )
        if not yes:
            confirm("Write it anyway?")
    if is_changed:
        file.write(content)
    block.remove_former_block(Path.cwd(), target)
    name = portrait.soul.name
    outcome = {
        "target": target,
        "file": file.path,
        "soul": name,
        "memories": len(portrait.episodes),
        "personal": portrait.is_personal,
        "changed": is_changed,
    }
    if wants_json() or not quiet:
        done = f"Wrote {name} into {file.name}." if is_changed else f"{file.name} is up to date."
        report(outcome, done)


def _exported(soul: str, asked: SoulExport, *, in_folders: bool = False) -> Outgoing:
    with showing_progress():
        return export_soul(operator(), soul, asked, in_folders=in_folders)


def _wrote(paths: list[Path]) -> None:
    report({"paths": paths}, f"Wrote {' and '.join(map(str, paths))}.")
