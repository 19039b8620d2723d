import re
from collections import defaultdict
from enum import Enum
from typing import get_args

import pytest
from django.core.management import call_command
from jsonschema import validate
from pydantic import BaseModel

from tests.cast import read
from tests.routes import operations


@pytest.mark.journey
def test_the_schema_is_valid_openapi(capsys):
    call_command("spectacular", validate=True, fail_on_warn=True)

    assert "openapi: 3.1" in capsys.readouterr().out


def test_the_schema_has_every_operation(runtime, client):
    paths = client.get("/api/schema").json()["paths"]

    documented = {(method.upper(), path) for path in paths for method in paths[path]}
    assert documented == {
        (operation.method, re.sub(r"<\w+:(\w+)>", r"{\1}", operation.route))
        for operation in operations()
        if operation.route.startswith("/api/v1/")
    }


def test_the_docs_page_loads_everything_from_this_server(runtime, client):
    page = client.get("/api/docs").text

    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 3
    assert "://" not in page
    assert {client.get(asset).status_code for asset in assets} == {200}


def test_real_requests_and_answers_fit_the_schema(client, acme, soul):
    document = client.get("/api/schema").json()
    key = {"name": "Bot", "kind": "service", "scopes": ["org:hr", read("org:sales")]}
    exchanges = [
        ("put", "souls/{soul}/gate", {"assertions": [{"name": "Same", "path": "persona"}]}),
        ("post", "keys", key),
        ("post", "souls/{soul}/memories", {"content": "Tea", "scope": "org:hr"}),
        ("post", "souls/{soul}/recall", {"query": "Tea"}),
        *(
            ("get", path.removeprefix("/api/v1/"), None)
            for path, methods in document["paths"].items()
            if "get" in methods and "{" not in path.replace("{soul}", "")
        ),
    ]

    def check(value, described):
        schema = described["content"]["application/json"]["schema"]
        validate(value, schema | {"components": document["components"]})

    for method, route, body in exchanges:
        operation = document["paths"][f"/api/v1/{route}"][method]
        response = acme.owner.send(method.upper(), route.replace("souls/{soul}", soul), body)
        if body:
            check(body, operation["requestBody"])
        described = operation["responses"][str(response.status_code)]
        if response.streaming:
            assert described["content"]["*/*"]["schema"]["format"] == "binary"
        else:
            check(response.json(), described)


def test_no_two_shapes_have_one_name():
    """The schema lists them by their bare names, so one would silently stand for the other."""
    named = defaultdict(set)

    def note(shape):
        if isinstance(shape, type) and issubclass(shape, Enum):
            named[shape.__name__].add(tuple(member.value for member in shape))
        elif isinstance(shape, type(BaseModel)) and shape not in named[shape.__name__]:
            named[shape.__name__].add(shape)
            for field in shape.model_fields.values():
                note(field.annotation)
        for argument in get_args(shape):
            note(argument)

    for route in operations():
        for shape in (route.body, *route.answers):
            note(shape)

    assert len(named) > 100
    assert {name: shapes for name, shapes in named.items() if len(shapes) > 1} == {}
