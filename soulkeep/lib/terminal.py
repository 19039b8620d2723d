"""Output and questions for commands. Users' text is never read as markup or escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import typer
from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.panel import Panel
from rich.status import Status
from rich.table import Table
from rich.text import Text

from soulkeep.lib.errors import Invalid
from soulkeep.lib.progress import Progress, watched_by

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(value: object) -> Text:
    match value:
        case Text():
            return value
        case None | "" | []:
            return Text("-", style="dim")
        case datetime():
            return Text(f"{value:%Y-%m-%d %H:%M %Z}")
        case list():
            return plain(", ".join(map(str, value)))
    return Text(_CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", str(value)))


def say(message: object, *, style: str = "") -> None:
    """Print one line unwrapped, so that keys and commands can be copied."""
    _console().print(plain(message), style=style, soft_wrap=True)


def note(message: object, *, style: str = "") -> None:
    """Print progress or a warning, on standard error so that `--json` stays parseable."""
    _console(stderr=True).print(plain(message), style=style, soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(to_jsonable_python(value), indent=2) + "\n")


def working(message: str) -> Status:
    """A spinner, while standard error is a terminal."""
    return _console(stderr=True).status(message)


@contextmanager
def showing_progress() -> Iterator[None]:
    """A running count, while standard error is a terminal."""

    def show(progress: Progress) -> None:
        of_total = f" of {progress.total:,}" if progress.total else ""
        status.update(f"{progress.stage}: {progress.done:,}{of_total}")

    with working("Working…") as status, watched_by(show):
        yield


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold", no_wrap=column == "Id")  # Ids get copied.
    for row in rows:
        table.add_row(*map(plain, row))
    _console().print(table if table.row_count else plain(empty))


def print_panel(title: str, facts: Mapping[str, object]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for label, value in facts.items():
        grid.add_row(plain(label), plain(value))
    _console().print(Panel(grid, title=plain(title), title_align="left", expand=False))


def gauge(share: float, label: str, *, style: str = "cyan") -> Text:
    filled = round(20 * share)
    return Text.assemble(("█" * filled, style), ("░" * (20 - filled), "dim"), f" {label}")


def ask(question: str, *, default: str | None = None) -> str:
    note(f"{question} [{default}]:" if default else f"{question}:", style="bold")
    try:
        answer = input().strip() or default
    except EOFError:
        raise Invalid(f"There was no answer to “{question}”; nothing was changed.") from None
    return ask(question) if answer is None else answer


def confirm(question: str) -> None:
    if ask(f"{question} (y/n)", default="n").lower() not in {"y", "yes"}:
        raise typer.Abort


def comma_list(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [item for part in text.split(",") if (item := part.strip())]


def pointless_option(*names: str, instead: str) -> Any:
    """An option of the `soul` tool that means nothing on a server: using it says what to do."""

    def refuse(value: object) -> None:
        if value:
            raise Invalid(f"{names[0]} has no meaning on a server: {instead}.")

    return typer.Option(*names, hidden=True, callback=refuse)


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:
        console.width = 200  # Folding an id across lines would break a script that greps for it.
    return console
