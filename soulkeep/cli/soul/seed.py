"""`soulkeep soul seed` and `card`."""

from typing import Annotated

import typer

from memory.inner_life.card import rows_of
from memory.inner_life.selectors.card import describe_card
from memory.inner_life.services.seed import read_seed
from soulkeep.cli.base import OrgOption, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.terminal import JsonFlag, note, print_panel, report

app = typer.Typer()


@app.command()
def seed(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Print SEED.md: the soul in about 4 KB, from what one reader may see."""
    found = read_seed(operator(org), soul, user)
    for warning in found.warnings:
        note(warning, style="yellow")
    report(found, found.seed.rstrip(), as_json)


@app.command()
def card(
    soul: SoulArgument,
    markdown: Annotated[bool, typer.Option("--markdown", help="For pasting elsewhere.")] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a card to share. It has nothing of any one person on it."""
    found = describe_card(operator(org), soul, None)
    if as_json or markdown:
        report(found, found.card.rstrip(), as_json)
    else:
        print_panel(found.facts.name, rows_of(found.facts))
