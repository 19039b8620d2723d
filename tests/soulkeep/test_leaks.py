"""Walks every route with keys that must learn nothing. A new route joins the walk by itself."""

import json
import re
from itertools import product
from typing import NamedTuple
from urllib.parse import quote, urlencode
from uuid import uuid4

import pytest

from soulkeep.lib.schemas import as_uuid
from tests.cast import ANONYMOUS
from tests.marks import (
    ASKED,
    COMPANY,
    COMPANYS,
    OFFERED,
    PERSONAL,
    REVOKED,
    readable,
    rows_holding,
    told_a_secret,
)
from tests.oauth.connecting import connected_caller
from tests.routes import operations
from tests.scim.providers import Provider

pytestmark = pytest.mark.journey

PUBLIC_ROUTES = {
    "/",
    "/console",
    "/healthz",
    "/readyz",
    "/api/schema",
    "/api/docs",
    "/hooks/github/<uuid:org_id>/<uuid:hook_id>",  # It takes a signature in place of a key.
    "/peers/<uuid:org_id>/<uuid:peer_id>",  # Likewise.
    "/api/v1/invites/accept",
    "/join/<str:token>",
    "/channels/<uuid:org_id>/<uuid:channel_id>",  # It takes a signature in place of a key.
}
# The explicit actions by which an admin takes out everyone's memory, each on the record.
JOURNALED_EXPORTS = {
    "GET /api/v1/souls/<str:soul>/export",
    "POST /api/v1/souls/<str:soul>/export",
    "POST /api/v1/org/export",
}


class Exchange(NamedTuple):
    operation: str
    values: tuple[str, ...]
    request: str
    status: int
    answer: str


def walk(caller, planted, *, names_company=True, erases=True):
    """Try each operation on each planted id, plainly and naming Ana, her scope or her company."""
    aims = [{}, {"user_id": planted.ana.user_id}, {"scope": "org:hr"}, {"scopes": ["org:hr"]}]
    aims += [{"state": "pending_review"}, *[{"company": COMPANY}] * names_company]
    aims += [{"apply": True}] * erases
    for operation in operations():
        if not erases and (operation.method == "DELETE" or operation.route.endswith("/supersede")):
            continue
        choices = [planted.targets[name] for _, name in operation.parameters]
        shape = operation.body or operation.query
        fields = shape.model_fields.keys() if shape else set()
        for values, aim in product(product(*choices), aims):
            if aim.keys() <= fields:
                yield _try(caller, operation, values, aim)


def _try(caller, operation, values, aim):
    path, body = operation.path(map(quote, values)), operation.example()
    if body is None:
        path += f"?{urlencode(aim)}"
    else:
        body |= aim
    response = caller.send(operation.method, path, body)
    request = f"{values} {json.dumps(aim)}"
    return Exchange(
        str(operation), values, request, response.status_code, readable(response.getvalue())
    )


def leaks(exchanges, secrets):
    """Secrets in an answer, other than an error's echo of what was sent."""
    return [
        (secret, exchange)
        for exchange in exchanges
        for secret in secrets
        if secret in exchange.answer and not (exchange.status >= 400 and secret in exchange.request)
    ]


def test_the_walk_finds_every_mark_with_their_owners_key(planted):
    secrets = {*planted.hidden, *planted.personal, *planted.companys}

    assert {secret for secret, _ in leaks(walk(planted.ana, planted), secrets)} == secrets


def test_another_orgs_owner_learns_and_changes_nothing(acme, globex, planted, superuser):
    secrets = [*planted.common, *planted.hidden, *planted.personal, *planted.companys, "acme"]
    globex.soul()
    before = rows_holding(superuser, [str(acme.org.id)])

    exchanges = list(walk(globex.owner, planted))

    assert leaks(exchanges, secrets) == []
    assert [e for e in exchanges if e.status >= 500] == []
    assert rows_holding(superuser, [str(acme.org.id)]) == before


@pytest.mark.parametrize("intruder", ["member", "reviewer", "service", "service for members"])
def test_a_colleague_learns_and_changes_nothing(acme, planted, superuser, intruder):
    if intruder.startswith("service"):
        caller = acme.service("org:sales:*", members=intruder.endswith("members"))
    else:
        caller = acme.member("bo", "org:sales:*", role=intruder)
    watched = secrets = [*planted.hidden, *planted.personal]
    if intruder == "service for members":  # It may open Ana's own memory, but still not HR's.
        hers = {planted.ana.user_id, OFFERED, *planted.targets["report_id"]}
        secrets = [secret for secret in planted.hidden if secret not in hers]
        # What it writes for her is stored under her id.
        watched = [secret for secret in secrets if secret not in planted.targets["person_id"]]
    secrets = [*secrets, *planted.companys, COMPANY]
    watched = [*watched, *planted.companys, *planted.targets["company_id"]]
    before = rows_holding(superuser, watched)

    # A service key may name a company, as it may any of its people.
    exchanges = list(walk(caller, planted, names_company=not intruder.startswith("service")))

    assert leaks(exchanges, secrets) == []
    assert [e for e in exchanges if e.status >= 500] == []
    assert rows_holding(superuser, watched) == before


@pytest.mark.parametrize("role", ["owner", "auditor"])
def test_no_role_opens_a_members_personal_memory(acme, planted, role):
    exchanges = list(walk(acme.member("cy", role=role), planted))

    # The chain names each memory by id, and says nothing else about it.
    opened = {exchange.operation for _, exchange in leaks(exchanges, [PERSONAL])}
    assert opened == (JOURNALED_EXPORTS if role == "owner" else set())
    assert {exchange.operation for _, exchange in leaks(exchanges, [COMPANYS])} == opened
    assert [e for e in exchanges if e.status >= 500] == []


def test_what_is_hidden_answers_like_what_is_missing(acme, planted):
    bo = acme.member("bo", "org:sales:*")
    missing = str(uuid4())

    for operation in operations():
        if operation.needs_key and operation.parameters:
            *first, hidden = (planted.targets[name] for _, name in operation.parameters)
            if as_uuid(hidden[-1]):
                start = [values[0] for values in first]
                answers = [
                    _try(bo, operation, (*start, last), {}) for last in (hidden[-1], missing)
                ]
                assert answers[0].status in {403, 404}, answers[0]
                assert answers[0].answer == answers[1].answer


def test_every_route_needs_a_key_unless_it_is_listed_as_public(database):
    for operation in operations():
        if operation.route not in PUBLIC_ROUTES:
            path = re.sub("<.*?>", str(uuid4()), operation.route)
            assert ANONYMOUS.send(operation.method, path).status_code == 401, operation


@pytest.mark.parametrize("is_revoked", [False, True])
def test_a_revoked_grant_closes_the_answers_that_drew_on_it(acme, soul, planted, is_revoked):
    bo = told_a_secret(acme, soul, planted)
    if is_revoked:
        acme.owner.patch(f"members/{bo.user_id}", scopes=["org:sales:*"])

    # It is their own memory, so an erasure would leave the later routes nothing to leak.
    exchanges = list(walk(bo, planted, erases=False))

    told = {exchange.operation for _, exchange in leaks(exchanges, [REVOKED, REVOKED.title()])}
    theirs = {exchange.operation for _, exchange in leaks(exchanges, [ASKED.title()])}
    routes = ["memories", "memories/<uuid:memory_id>", "memories/<uuid:memory_id>/history"]
    plain = {f"GET /api/v1/souls/<str:soul>/{route}" for route in routes} | {"POST /api/v1/exports"}
    assert theirs >= plain
    assert told == set() if is_revoked else told >= plain
    assert [e for e in exchanges if e.status >= 500] == []


def test_an_oauth_token_opens_no_route(acme, planted):
    caller = connected_caller(acme, planted.ana, planted.common[0])

    for operation in operations():
        if operation.route not in PUBLIC_ROUTES:
            path = operation.path(quote(planted.targets[n][0]) for _, n in operation.parameters)
            assert caller.send(operation.method, path).status_code == 401, operation


def test_a_scim_key_opens_only_its_own_orgs_directory(acme, globex, planted, superuser):
    before = rows_holding(superuser, [str(acme.org.id)])
    assert leaks(list(walk(Provider.of(globex), planted)), [*planted.hidden, "acme"]) == []
    assert rows_holding(superuser, [str(acme.org.id)]) == before

    exchanges = list(walk(Provider.of(acme), planted, erases=False))

    opened = {e.operation.split()[1] for e in exchanges if e.status != 403}
    assert opened - PUBLIC_ROUTES == {"/scim/v2/<path:resource>"}
    assert leaks(exchanges, [*planted.personal, *planted.companys]) == []
