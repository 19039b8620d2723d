"""`soulkeep encryption`."""

import typer

from orgs.access import Access
from orgs.selectors.orgs import all_orgs
from soulkeep.cli.base import command, named_org, operator
from soulkeep.cli.output import report, report_rows, warn
from soulkeep.lib.terminal import showing_progress
from soulkeep.runtime import data_key_rotation

app = typer.Typer()


@command(app, "status")
def show_status() -> None:
    """Say how far encryption has got, in every org or in one."""
    accesses = [operator()] if named_org() else map(Access.operator, all_orgs())
    columns = {"Org": "org", "State": "summary", "Keys": "keys", "Org key made": "rotated_at"}
    report_rows(list(map(data_key_rotation.status, accesses)), columns, empty="There is no org.")


@command(app, "rotate")
def rotate_data_keys() -> None:
    """Give each of an org's data keys a new version. A worker then encrypts its rows again."""
    with showing_progress():
        rotated = data_key_rotation.rotate(operator())
    report({"rotated": rotated}, f"Keys rotated: {rotated:,}. See `soulkeep encryption status`.")
    warn("Run `soulkeep backup` now: earlier key backups do not open what is written from here on.")
