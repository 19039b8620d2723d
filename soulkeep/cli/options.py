"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from soulkeep.lib.terminal import pointless_option

SoulArgument = Annotated[str, typer.Argument(help="A soul's name, id or DID.")]
UserOption = Annotated[str | None, typer.Option("--user", help="A person's user id or alias.")]
CompanyOption = Annotated[
    str | None, typer.Option(help="The company of --user; or alone, a company's own memory.")
]
AllUsersFlag = Annotated[
    bool, typer.Option("--all-users", help="Open everyone's personal memory. This is journaled.")
]
YesFlag = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
ShareOption = Annotated[str | None, typer.Option(help="Share it with this scope.")]
SoulScopeOption = Annotated[str | None, typer.Option(help="Who may use it; org:* is everyone.")]
TimeOption = Annotated[str | None, typer.Option(help="An ISO 8601 time.")]
GrantsOption = Annotated[
    str | None,
    typer.Option(help="Comma-separated grants, write unless stated: org:sales:*,org:hr=read."),
]
TokenCapOption = Annotated[int | None, typer.Option(help="Cap its use of the language model.")]
SoulsOption = Annotated[str | None, typer.Option(help="Confine it to these comma-separated souls.")]
CheckpointOption = Annotated[Path | None, typer.Option(help="Saved earlier; exposes a cut tail.")]
FilterOption = Annotated[str | None, typer.Option("--filter", help="A prefix, such as memory.")]
LatestOption = Annotated[int | None, typer.Option(min=1, max=10**9, help="Only the latest N.")]
DataDirOption = Annotated[
    str | None, pointless_option("--data-dir", instead="use SOULKEEP_HOME, and --org for an org")
]
