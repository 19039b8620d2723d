"""What every command on an org shares."""

from typing import Annotated

import typer
from django.db.models import QuerySet

from orgs.access import Access, in_org
from orgs.selectors.orgs import choose_org
from soulkeep.lib.pages import Row

OrgOption = Annotated[
    str | None,
    typer.Option("--org", envvar="SOULKEEP_ORG", help="The org, if there is more than one."),
]
GrantsOption = Annotated[
    str | None,
    typer.Option(help="Comma-separated grants, write unless stated: org:sales:*,org:hr=read."),
]


def operator(org: str | None) -> Access:
    return Access.operator(choose_org(org))


@in_org
def fetch(access: Access, rows: QuerySet[Row]) -> list[Row]:
    return list(rows)
