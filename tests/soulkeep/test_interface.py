"""What was released goes on working. `tests/interface.py` says how to renew the snapshot."""

import json
from pathlib import Path
from typing import Annotated, Literal

import pytest
import typer
from pydantic import BaseModel, Field, create_model

from tests import interface

RELEASED = json.loads((Path(interface.__file__).parent / "released_interface.json").read_text())


def test_nothing_that_was_released_is_lost_or_asks_for_more():
    assert {name.split()[0] for name in RELEASED} >= {"GET", "POST", "tool", "soulkeep"}
    assert list(interface.breaks(RELEASED, interface.current())) == []


def compared(old, new):
    return list(interface.breaks(*({n: s.compact() for n, s in found} for found in (old, new))))


class Extra(BaseModel):
    needed: Annotated[int, Field(le=3)]


def route(**changed):
    fields = {"text": (str, ...), "limit": (int, Field(1, le=9)), "kind": (Literal["a", "b"], "a")}
    kept = {name: field for name, field in (fields | changed).items() if field}
    schema = create_model("Shape", **kept).model_json_schema()
    content = {"content": {"application/json": {"schema": schema}}}
    operation = {"requestBody": content, "responses": {"200": content}}
    components = {"schemas": schema.get("$defs", {})}
    return interface.of_routes({"paths": {"/x": {"put": operation}}, "components": components})


@pytest.mark.parametrize(
    ("changed", "complaints"),
    [
        ({"text": None}, ["no longer takes body.text:string", "no longer gives 200.text:string"]),
        ({"text": (str | None, ...)}, ["no longer gives 200.text:string"]),
        ({"kind": (Literal["a"], "a")}, ["no longer takes body.kind=b"]),
        ({"limit": (int, Field(1, le=8))}, ["now needs body.limit#<=8"]),
        ({"limit": (int, Field(le=9))}, ["now needs body.limit"]),
        ({"more": (int, ...)}, ["now needs body.more"]),
        ({"limit": (int, Field(1, le=99)), "extra": (Extra | None, None)}, []),
    ],
)
def test_a_change_to_a_route_is_noticed_if_it_could_break_a_caller(changed, complaints):
    assert compared(route(), route(**changed)) == [f"PUT /x {c}" for c in complaints]


def test_a_lost_tool_flag_or_command_is_noticed():
    def before(as_json: Annotated[bool, typer.Option("--json", "-j")] = False, org: str = ""): ...

    def after(org: Annotated[str, typer.Option()], json: bool = False): ...

    def described(function, name):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return list(interface.of_commands(typer.main.get_command(app), name))

    old = [*described(before, "list"), *described(before, "show"), *interface.of_tools({"t": {}})]

    assert compared(old, described(after, "list")) == [
        "list no longer takes -j:flag",
        "list now needs --org",
        "show has gone",
        "tool t has gone",
    ]
