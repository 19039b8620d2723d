"""What every command shares: `--org`, `--json`, and the database."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from contextvars import ContextVar
from functools import wraps
from typing import Annotated, Any, TypeVar

import typer
from django.db.models import QuerySet

from orgs.access import Access, in_org
from orgs.selectors.orgs import choose_org
from orgs.services.people import open_everyone
from soulkeep.cli.remote.options import JsonFlag
from soulkeep.lib.errors import Invalid
from soulkeep.lib.pages import Row
from soulkeep.runtime import installation

Command = TypeVar("Command", bound=Callable[..., None])

OrgOption = Annotated[
    str | None,
    typer.Option("--org", envvar="SOULKEEP_ORG", help="The org, if there is more than one."),
]

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_ORG = inspect.Parameter("org", _KEYWORD, default=None, annotation=OrgOption)
_JSON = inspect.Parameter("as_json", _KEYWORD, default=False, annotation=JsonFlag)

# Of the command that is running.
_org: ContextVar[str | None] = ContextVar("org")
_as_json: ContextVar[bool] = ContextVar("as_json")


def command(
    app: typer.Typer, name: str | None = None, *, on_org: bool = True, opens_database: bool = True
) -> Callable[[Command], Command]:
    """Add a command that also takes `--json` and `--org`, for `wants_json` and `operator`.

    The database is opened when it runs, so that `--help` and usage errors need none.
    """

    def register(function: Command) -> Command:
        @wraps(function)
        def run(*, as_json: bool, org: str | None = None, **arguments: Any) -> None:
            _org.set(org)
            _as_json.set(as_json)
            with installation.ready() if opens_database else nullcontext():
                function(**arguments)

        shared = [_ORG, _JSON] if on_org else [_JSON]
        own = inspect.signature(function).parameters.values()
        run.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        app.command(name)(run)
        return function

    return register


def wants_json() -> bool:
    return _as_json.get()


def named_org() -> str | None:
    return _org.get()


def operator() -> Access:
    return Access.operator(choose_org(named_org()))


def reader(user: str | None, all_users: bool) -> Access:
    if user and all_users:
        raise Invalid("Give --user or --all-users, not both.")
    return open_everyone(operator()) if all_users else operator()


@in_org
def fetch(access: Access, rows: QuerySet[Row]) -> list[Row]:
    return list(rows)
