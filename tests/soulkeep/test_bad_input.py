"""Bad input gets a 4xx that names its cause, on every route, and writes nothing."""

import copy
from urllib.parse import quote
from uuid import uuid4

import pytest

from tests.cast import all_rows
from tests.routes import operations

UNSTORABLE = ["a\0b", "a\ud800b"]
ODD_VALUES = [
    *UNSTORABLE,
    *([text] for text in UNSTORABLE),
    *({text: 1} for text in UNSTORABLE),
    *({"a": text} for text in UNSTORABLE),
    *("", " ", "x" * 70_000, "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00"),
    *("2030-01-01T00:00+23:59", "2030-01-01T00:00+01:00:00.5", "\ufdfa" * 200),
    *(True, -1, 10**30, 1.5, float("nan"), float("inf"), [], [[]], [None], {}, {"a": float("nan")}),
]
WITH_BODY = [operation for operation in operations() if operation.body]


def path_of(operation, acme, soul):
    values = {
        "soul": soul.removeprefix("souls/"),
        "user_id": acme.owner.user_id,
        "key_id": acme.owner.get("me")["key"]["id"],
    }
    return operation.path(values.get(name, str(uuid4())) for _, name in operation.parameters)


@pytest.mark.journey
@pytest.mark.parametrize("operation", WITH_BODY, ids=str)
def test_an_odd_value_in_any_field_is_stored_or_refused_by_name(operation, acme, soul):
    path, example = path_of(operation, acme, soul), operation.example()

    for field in operation.body.model_fields:
        for value in ODD_VALUES:
            response = acme.owner.send(operation.method, path, example | {field: copy.copy(value)})

            assert response.status_code < 500, (field, value)
            if any(text.encode("unicode_escape").decode() in repr(value) for text in UNSTORABLE):
                assert response.status_code == 400, (field, value)
                assert response.json()["errors"][0]["field"].startswith(field)


@pytest.mark.journey
@pytest.mark.parametrize("operation", WITH_BODY, ids=str)
def test_a_broken_body_is_refused_and_writes_nothing(operation, acme, soul, superuser):
    path = path_of(operation, acme, soul)
    causes = {
        "Not valid JSON": b'{"a": ',
        "not valid UTF-8": b'{"a": "\xff"}',
        "nested too deeply": b"[" * 100_000,
        "Must be an object": b"[]",
        "surprise: Unknown field": operation.example() | {"surprise": None},
    }
    before = all_rows(superuser)

    for cause, body in causes.items():
        response = acme.owner.send(operation.method, path, body)

        assert response.status_code == 400
        assert response["Content-Type"] == "application/problem+json"
        assert cause in response.json()["detail"]
    assert all_rows(superuser) == before


@pytest.mark.journey
def test_odd_paths_and_queries_are_refused(acme, soul):
    for operation in operations():
        if not operation.needs_key:
            continue
        send, path = acme.owner.send, path_of(operation, acme, soul)
        for odd in ["%00", "%ED%A0%80", "%FF", "x" * 5000] if operation.parameters else []:
            odd_path = operation.path(odd for _ in operation.parameters)
            assert send(operation.method, odd_path, operation.example()).status_code == 404
        assert "surprise" in send(operation.method, f"{path}?surprise=1").json()["detail"]
        for field in operation.query.model_fields if operation.query else []:
            answer = acme.owner.expect(400, operation.method, f"{path}?{field}={quote(chr(0))}")
            assert answer["errors"][0]["field"] == field


@pytest.mark.parametrize(
    ("limit", "route", "within", "past"),
    [
        ("TEXT_BYTES", "memories", {"content": "é" * 32_768}, {"content": "é" * 32_768 + "x"}),
        ("QUERY_BYTES", "recall", {"query": "x" * 8192}, {"query": "x" * 8193}),
        (
            "METADATA_BYTES",
            "memories",
            {"content": "a", "metadata": {"k": "x" * 16_376}},
            {"content": "a", "metadata": {"k": "x" * 16_377}},
        ),
        (
            "BATCH_SIZE",
            "memories/batch",
            {"memories": [{"content": "a"}] * 1000},
            {"memories": [{"content": "a"}] * 1001},
        ),
    ],
)
def test_a_limit_is_exact_and_is_named(acme, soul, limit, route, within, past):
    assert acme.owner.send("POST", f"{soul}/{route}", within).status_code in {200, 201}
    assert f"SOULKEEP_LIMIT_{limit}" in acme.owner.post(f"{soul}/{route}", 400, **past)["detail"]


def test_metadata_may_be_sixteen_levels_deep(acme, soul):
    metadata = {"leaf": 1}
    for _ in range(15):
        metadata = {"in": metadata}

    assert acme.owner.remember(soul, "a", metadata=metadata)["metadata"] == metadata
    refusal = acme.owner.remember(soul, "b", 400, metadata={"in": metadata})
    assert "SOULKEEP_LIMIT_METADATA_DEPTH" in refusal["detail"]


def test_a_body_past_the_limit_is_413(acme, soul, limits):
    limits(body_bytes=100)

    assert "SOULKEEP_LIMIT_BODY_BYTES" in acme.owner.remember(soul, "x" * 100, 413)["detail"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("importance", "5"),
        ("importance", True),
        ("importance", 11),
        ("content", 5),
        ("layer", "core"),
    ],
)
def test_wrong_types_are_not_coerced(acme, soul, field, value):
    refusal = acme.owner.post(f"{soul}/memories", 400, **{"content": "a", field: value})

    assert refusal["errors"][0]["field"] == field


def test_wrong_methods_routes_and_media_types_are_problem_documents(acme, soul, client):
    assert acme.owner.expect(405, "PUT", "souls")["status"] == 405
    assert "trailing slash" in acme.owner.get("souls/", 404)["detail"]
    headers = {"Authorization": f"Bearer {acme.owner.key}"}
    form = client.post(f"/api/v1/{soul}/memories", {"content": "a"}, headers=headers)
    assert (form.status_code, form["Content-Type"]) == (415, "application/problem+json")
