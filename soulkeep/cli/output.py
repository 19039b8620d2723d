"""A command's result: for a person to read, or with `--json` for a script."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from soulkeep.cli.base import wants_json
from soulkeep.lib.terminal import note, print_json, print_panel, print_table, say


def report(value: object, sentence: str) -> None:
    if wants_json():
        print_json(value)
    else:
        say(sentence)


def report_panel(value: object, title: str, facts: Mapping[str, object]) -> None:
    if wants_json():
        print_json(value)
    else:
        print_panel(title, facts)


def report_table(
    value: object, columns: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str
) -> None:
    if wants_json():
        print_json(value)
    else:
        print_table(columns, rows, empty=empty)


def report_rows(rows: Sequence[object], columns: Mapping[str, str], *, empty: str) -> None:
    """`columns` gives the attribute under each heading."""
    cells = ([attrgetter(name)(row) for name in columns.values()] for row in rows)
    report_table(rows, list(columns), cells, empty=empty)


def labelled(fields: Iterable[tuple[str, object]]) -> dict[str, object]:
    return {name.replace("_", " ").capitalize(): value for name, value in fields}


def warn(*warnings: str) -> None:
    for warning in warnings:
        note(warning, style="yellow")
