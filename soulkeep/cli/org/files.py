"""Importing, exporting and destroying a whole org."""

from pathlib import Path
from typing import Annotated

import typer

from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.file_options import (
    DryRunFlag,
    MapOption,
    OutputOption,
    PasswordOption,
    TamperedFlag,
    ZoneOption,
    saved,
    user_map,
)
from soulkeep.cli.options import DataDirOption
from soulkeep.cli.org import app
from soulkeep.cli.output import report, warn
from soulkeep.lib.terminal import ask, print_json, print_panel, showing_progress
from soulkeep.portability.schemas import Destruction, OrgExport, OrgImport
from soulkeep.portability.services.org_export import destroy_org, export_org
from soulkeep.portability.services.org_import import import_org


@command(app, "import", on_org=False)
def import_(
    source: Annotated[Path, typer.Argument(help="A `soul org` folder or tarball, or our export.")],
    name: Annotated[str | None, typer.Option("--org-name", help="By default, its own.")] = None,
    password: PasswordOption = None,
    map_user: MapOption = None,
    time_zone: ZoneOption = None,
    accept_tampered: TamperedFlag = False,
    secrets: Annotated[
        str | None, typer.Option(help="Its policy on secrets: refuse, redact or allow.")
    ] = None,
    dry_run: DryRunFlag = False,
) -> None:
    """Create an org from a file, whole or not at all."""
    asked = OrgImport.of(
        name=name,
        password=password,
        users=user_map(map_user),
        time_zone=time_zone,
        accept_tampered=accept_tampered,
        secrets=secrets,
        dry_run=dry_run,
    )
    with showing_progress():
        found = import_org(source, asked)
    if wants_json():
        print_json(found)
        return
    facts = {
        "Org": found.org,
        "Root DID": found.root_did,
        "Members": found.members,
        "Souls": found.souls,
        "Events": found.events,
        "Scopes": found.scopes,
    }
    print_panel(
        f"{found.name}: {'a dry run, and nothing stored' if dry_run else 'imported'}", facts
    )
    warn(*found.warnings)


@command(app)
def export(output: OutputOption = None, password: PasswordOption = None) -> None:
    """Write the whole org to a tarball: everyone's memory, and its signing keys too."""
    with showing_progress():
        path = saved(export_org(operator(), OrgExport.of(password=password)), output)
    report({"path": path}, f"Wrote {path}. It holds the org's private keys; guard it.")


@command(app)
def destroy(
    confirm: Annotated[bool, typer.Option("--confirm", help="Required.")] = False,
    i_mean_it: Annotated[bool, typer.Option("--i-mean-it", help="Also required.")] = False,
    non_interactive: Annotated[
        bool, typer.Option("--non-interactive", help="Do not ask for the org's name.")
    ] = False,
    archives_dir: Annotated[
        Path | None,
        typer.Option(envvar="SOUL_ARCHIVES_DIR", help="By default, SOULKEEP_ARCHIVE_DIR."),
    ] = None,
    password: PasswordOption = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="Write no export, and leave no archive open.")
    ] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Write the org's export, read it back, and only then delete the org."""
    access = operator()
    name = access.org.name
    if confirm and i_mean_it and not non_interactive:
        name = ask(f"To destroy {name}, type its name")
    asked = Destruction.of(
        name=name, confirm=confirm, i_mean_it=i_mean_it, password=password, erase=erase
    )
    with showing_progress():
        destroyed, path = destroy_org(access, asked, archives_dir)
    left = f"Its archive is {path}." if path else "Its keys are destroyed, and no export was made."
    report({**destroyed.model_dump(), "path": path}, f"{access.org.name} is destroyed. {left}")
