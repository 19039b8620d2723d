import re

from django.core.management import call_command

from tests.routes import operations


def test_the_schema_is_valid_openapi(capsys):
    call_command("spectacular", validate=True, fail_on_warn=True)

    assert "openapi: 3.1" in capsys.readouterr().out


def test_the_schema_has_every_operation(client):
    paths = client.get("/api/schema").json()["paths"]

    documented = {(method.upper(), path) for path in paths for method in paths[path]}
    assert documented == {
        (operation.method, re.sub(r"<\w+:(\w+)>", r"{\1}", operation.route))
        for operation in operations()
        if operation.route.startswith("/api/v1/")
    }


def test_the_docs_page_loads_everything_from_this_server(client):
    page = client.get("/api/docs").text

    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 3
    assert "://" not in page
    assert {client.get(asset).status_code for asset in assets} == {200}
