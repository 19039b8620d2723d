"""Schemathesis on every operation, against a real server. `benchmarks.conformance` runs it longer.

Random ids would meet only 404s, so most requests are aimed at what `plant` made. The database is
put back after each operation, so one that revokes the key or destroys the org spoils no other.
"""

import os
import socket
from collections import Counter, defaultdict
from random import Random
from shutil import copytree
from urllib.parse import quote, urlsplit

import pytest
import schemathesis
from django.apps import apps
from django.conf import settings
from schemathesis.engine import events, from_schema
from schemathesis.hooks import GLOBAL_HOOK_DISPATCHER

from orgs.schemas import MemberChange
from orgs.services.members import change_member
from soulkeep.lib.terminal import say
from tests.portability.files import soul_file

pytestmark = pytest.mark.operations

SEED = int(os.environ.get("CONFORMANCE_SEED", 1))
EXAMPLES = int(os.environ.get("CONFORMANCE_EXAMPLES", 4))
BOUNDARIES = bool(os.environ.get("CONFORMANCE_BOUNDARIES"))
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
]
AIMED_SHARE = 0.85
MULTIPART = "multipart/form-data"
FILES = {
    "POST /api/v1/souls/import": soul_file({"content": "Likes tea"}, name="Newcomer"),
    "POST /api/v1/souls/{soul}/memories/import": b"Content,Scope\nLikes tea,org:hr\n",
}


class Savepoint:
    def __init__(self, superuser, folder):
        self._connection, self._archives = superuser, copytree(settings.ARCHIVE_DIR, folder)
        self._tables = [model._meta.db_table for model in apps.get_models()]
        self._for_each("CREATE TEMPORARY TABLE saved_{0} AS TABLE {0}")

    def go_back(self):
        self._for_each("DELETE FROM {0}; INSERT INTO {0} TABLE saved_{0}")
        copytree(self._archives, settings.ARCHIVE_DIR, dirs_exist_ok=True)

    def _for_each(self, statement):
        with self._connection.transaction():
            self._connection.execute("SET LOCAL session_replication_role = replica")
            self._connection.execute(";".join(map(statement.format, self._tables)))


class Aim:
    """Schemathesis's hooks."""

    def __init__(self, planted, model_url, savepoint):
        self._targets, self._savepoint, self._random = planted.targets, savepoint, Random(SEED)
        self._values = {
            **{"user_id": planted.ana.user_id, "scope": "org:hr", "url": model_url},
            **{"scopes": ["org:hr"], "soul": planted.targets["soul"][0], "cursor": None},
        }
        self._values |= {"trait": "persona"}
        self._changed_by = None
        self.statuses = defaultdict(Counter)

    def before_call(self, context, case, kwargs):
        label = case.operation.label
        if self._changed_by and (self._changed_by != label or case.method == "DELETE"):
            self._savepoint.go_back()
            self._changed_by = None
        if self.statuses[label] and self._random.random() > AIMED_SHARE:
            return
        # A route's first target goes with the first of its others, and so do the last ones.
        place = self._random.choice([0, -1])
        case.path_parameters = {
            name: quote(self._targets[name][place], safe="") for name in case.path_parameters
        }
        if place and case.headers:
            case.headers.pop("Idempotency-Key", None)
        for fields in (case.query, case.body):
            if isinstance(fields, dict):
                fields.update({name: self._values[name] for name in self._values.keys() & fields})
        if label in FILES and (case.media_type == MULTIPART or not self.statuses[label]):
            fields = case.body if isinstance(case.body, dict) and self.statuses[label] else {}
            case.media_type, case.body = MULTIPART, fields | {"file": FILES[label]}

    def after_call(self, context, case, response):
        self.statuses[case.operation.label][response.status_code] += 1
        if response.status_code < 300 and case.method != "GET":
            self._changed_by = case.operation.label


@pytest.fixture
def strays(live, model, monkeypatch):
    """Connections and look-ups for anything but this test's own servers; each is stopped."""
    attempts, ports = [], {urlsplit(url).port for url in (live, model.url)}
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def resolve(host):
        if host != urlsplit(model.url).hostname:
            raise OSError
        return ["127.0.0.1"]

    def check(host, port):
        if host not in {"127.0.0.1", b"127.0.0.1"} or port not in ports:
            attempts.append((host, port))
            raise OSError

    def connect_if_ours(connection, address):
        if connection.family != socket.AF_UNIX:
            check(*address[:2])
        return connect(connection, address)

    def look_up_if_ours(host, port, *args, **kwargs):
        check(host, port)
        return look_up(host, port, *args, **kwargs)

    monkeypatch.setattr("soulkeep.lib.outbound.resolve", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect_if_ours)
    monkeypatch.setattr(socket, "getaddrinfo", look_up_if_ours)
    monkeypatch.setenv("no_proxy", "*")
    return attempts


def configuration(key):
    unaided = {"extra-data-sources": {"responses": False}}
    return schemathesis.Config.from_dict(
        {
            "seed": SEED,
            "headers": {"Authorization": f"Bearer {key}"},
            "continue-on-failure": True,
            "request-timeout": 60,
            "suppress-health-check": ["all"],
            "cache": {"enabled": False},
            "checks": {"enabled": False, **{name: {"enabled": True} for name in CHECKS}},
            "generation": {
                **{"max-examples": EXAMPLES, "no-shrink": True, "database": "none"},
                "with-security-parameters": False,
            },
            "phases": {
                "examples": unaided,
                "fuzzing": unaided,
                "coverage": {"enabled": BOUNDARIES, **unaided},
                "stateful": {"enabled": False},
            },
        }
    )


def faults_in(event):
    if isinstance(event, events.NonFatalError):
        yield f"{event.label}: {event.value!r}"
    elif isinstance(event, events.FatalError):
        raise event.exception
    elif isinstance(event, events.ScenarioFinished):
        checks = (check for checks in event.recorder.checks.values() for check in checks)
        failed = {check.name: check.failure_info for check in checks if check.failure_info}
        for failure in failed.values():
            yield f"{event.label}: {failure.failure}\n{failure.code_sample[:2000]}"


def test_no_request_gets_a_server_error_or_an_answer_that_the_schema_forbids(
    live, acme, planted, model, strays, superuser, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)  # Hypothesis keeps files where it runs.
    change_member(acme.operator, planted.ana.user_id, MemberChange.of(role="owner"))
    aim = Aim(planted, model.url, Savepoint(superuser, tmp_path / "archives"))
    schema = schemathesis.openapi.from_url(
        f"{live}/api/schema", config=configuration(planted.ana.key)
    )
    for hook in (aim.before_call, aim.after_call):  # These two cannot be given to one schema.
        GLOBAL_HOOK_DISPATCHER.register_hook_with_name(hook, hook.__name__)
    try:
        faults = [fault for event in from_schema(schema).execute() for fault in faults_in(event)]
    finally:
        GLOBAL_HOOK_DISPATCHER.unregister_all()
        superuser.execute("DISCARD TEMP")

    statuses = sum(aim.statuses.values(), Counter())
    refused = {name: dict(seen) for name, seen in aim.statuses.items() if min(seen) >= 300}
    say(f"\n{len(aim.statuses)} operations, {statuses.total():,} requests: {dict(statuses)}")
    say(f"Never accepted: {refused}")
    assert not faults, "\n\n".join(faults)
    assert strays == []
    assert aim.statuses.keys() == {found.ok().label for found in schema.get_all_operations()}
    assert 401 not in statuses
    assert len(refused) < len(aim.statuses) / 3


def test_an_export_that_is_json_fits_the_schema(live, acme, soul):
    schema = schemathesis.openapi.from_url(
        f"{live}/api/schema", config=configuration(acme.owner.key)
    )
    case = schema["/api/v1/souls/{soul}/export"]["GET"].Case(
        path_parameters={"soul": soul.removeprefix("souls/")}, query={"format": "json"}
    )

    response = case.call_and_validate(headers={"Authorization": f"Bearer {acme.owner.key}"})

    assert response.json()["identity"]["name"] == "Aria"
