"""`soulkeep org quota` and `soulkeep org usage`."""

from typing import Annotated

import typer

from governance.selectors.usage import Use, org_usage
from orgs.access import Access
from orgs.selectors.orgs import all_orgs
from orgs.services.quotas import set_quota
from soulkeep.cli.base import OrgOption, operator
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import JsonFlag, print_json, print_panel, print_table

app = typer.Typer()

MostOption = Annotated[str | None, typer.Option(metavar="N|none", help="`none` lifts it.")]


@app.command()
def quota(
    memories: MostOption = None,
    souls: MostOption = None,
    people: MostOption = None,
    requests_per_minute: MostOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the org's quotas, after setting any that are given. Lowering one deletes nothing."""
    given = {
        "memories": memories,
        "souls": souls,
        "people": people,
        "requests_per_minute": requests_per_minute,
    }
    change = {name: _most(name, text) for name, text in given.items() if text is not None}
    access = operator(org)
    now = set_quota(access, change)
    if as_json:
        print_json(now)
        return
    shown = {name.replace("_", " "): "none" if most is None else f"{most:,}" for name, most in now}
    print_panel(f"Quotas of {access.org.name}", shown)


@app.command()
def usage(
    every_org: Annotated[bool, typer.Option("--all", help="Of every org.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the org holds and asks, beside its quotas."""
    accesses = map(Access.operator, all_orgs()) if every_org else [operator(org)]
    found = [org_usage(access) for access in accesses]
    if as_json:
        print_json(found if every_org else found[0])
        return
    rows = [[each.org, *map(_in_words, each.uses.values())] for each in found]
    print_table(["Org", *(found[0].uses if found else [])], rows, empty="There is no org yet.")


def _most(name: str, text: str) -> str | None:
    if text.lower() == "none":
        return None
    if not (text.isascii() and text.isdigit()):
        raise Invalid.field(f"--{name.replace('_', '-')}", "Must be a whole number, or `none`.")
    return text


def _in_words(use: Use) -> str:
    used = "unknown" if use.used is None else f"{use.used:,}"
    return used if use.quota is None else f"{used} of {use.quota:,}"
