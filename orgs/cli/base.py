"""What every command on an org shares."""

from collections.abc import Iterable
from typing import Annotated

import typer
from django.db.models import QuerySet

from common.rest.pages import Row
from common.terminal import comma_list
from orgs.access import Access, in_org
from orgs.schemas import GrantOut
from orgs.selectors.orgs import choose_org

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


def parse_grants(text: str | None) -> list[dict[str, str | None]]:
    parts = (item.partition("=") for item in comma_list(text) or [])
    return [{"scope": scope, "level": level or None} for scope, _, level in parts]


def show_grants(grants: Iterable[GrantOut]) -> list[str]:
    return [f"{grant.scope}={grant.level}" for grant in grants]
