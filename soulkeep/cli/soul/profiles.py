"""What is known of a person, and what is still open with them."""

import sys
from typing import Annotated
from uuid import UUID

import typer

from memory.context.schemas.profile import USUAL_TOKENS, ProfileQuery
from memory.context.selectors.profile import get_profile
from memory.facts.items import change_item
from memory.facts.schemas import OpenItemChange
from memory.facts.statements import Status
from soulkeep.cli.base import command, operator, wants_json
from soulkeep.cli.options import CompanyOption, SoulArgument, UserOption
from soulkeep.cli.output import report
from soulkeep.cli.soul import app
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import plain, print_json


@command(app)
def profile(
    soul: SoulArgument,
    user: UserOption = None,
    company: CompanyOption = None,
    max_tokens: int = USUAL_TOKENS,
) -> None:
    """Print what an agent needs to know of a person, or of a company."""
    if not (user or company):
        raise Invalid("Give --user or --company.")
    asked = ProfileQuery.of(user_id=user, company=company, max_tokens=max_tokens)
    found = get_profile(operator(), soul, asked)
    if wants_json():
        print_json(found)
    else:
        sys.stdout.write(f"{plain(found.text or 'Nothing is known yet.').plain}\n")


@command(app, "close-item")
def close_item(
    soul: SoulArgument,
    memory_id: Annotated[UUID, typer.Argument(help="As `profile --json` gives it.")],
    user: UserOption = None,
    company: CompanyOption = None,
    status: Status = Status.DONE,
) -> None:
    """Mark a promise or a problem as done or dropped."""
    change = OpenItemChange.of(user_id=user, company=company, status=status.value)
    report(change_item(operator(), soul, memory_id, change), f"It is now {status}.")
