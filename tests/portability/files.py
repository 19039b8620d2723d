"""Making, sending and looking into files."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from tests.shared import shared_file


def fixture(name):
    return shared_file(f"fixtures/reference/{name}")


def zipped(members):
    content = BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, value if isinstance(value, bytes | str) else json.dumps(value))
    return content.getvalue()


def unzipped(content):
    with ZipFile(BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def parsed(content):
    return {
        name: json.loads(v) if name.endswith(".json") else v
        for name, v in unzipped(content).items()
    }


def entries(members):
    lists = [
        members.get(f"memory/{layer}.json", [])
        for layer in ("episodic", "semantic", "procedural", "social")
    ]
    return [
        entry
        for found in [*lists, *members.get("memory/custom_layers.json", {}).values()]
        for entry in found
    ]


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "soulkeep"}
    return list(map(unmarked, value)) if isinstance(value, list) else value


def soul_file(*memories, name="Mote", document=None, **members):
    return zipped(
        {
            "soul.json": {"identity": {"name": name, "did": f"did:soul:{name.lower()}-000001"}}
            | (document or {}),
            "memory/core.json": {"persona": f"I am {name}.", "human": ""},
            "memory/semantic.json": [
                {"type": "semantic", "id": f"m{n}"} | m for n, m in enumerate(memories)
            ],
            **members,
        }
    )


def bring(caller, content, status=201, name="a.soul", /, **fields):
    return caller.upload("souls/import", name, content, status, **fields)


def bring_fixture(caller, name, status=201, /, **fields):
    return bring(caller, fixture(name).read_bytes(), status, name, **fields)


def path_of(report):
    return f"souls/{report['id']}"


def download(caller, path, method="GET", body=None):
    response = caller.send(method, path, body)
    assert response.status_code == 200, response.content
    return response.getvalue()


def export(caller, soul, **options):
    return download(caller, f"{soul}/export", "POST", options)
