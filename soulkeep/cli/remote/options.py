from typing import Annotated

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON for scripts.")]
UrlOption = Annotated[
    str | None, typer.Option("--url", envvar="SOULKEEP_URL", help="The server's address.")
]
KeyOption = Annotated[
    str | None, typer.Option("--key", envvar="SOULKEEP_KEY", help="An API key for that server.")
]
