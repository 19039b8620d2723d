"""The `Idempotency-Key` header."""

import json
from collections.abc import Callable

from pydantic import BaseModel
from pydantic_core import to_json
from rest_framework.request import Request
from rest_framework.response import Response

from orgs.access import Access
from orgs.schemas import ShownOnce
from orgs.services import idempotency
from soulkeep.api.authentication import bearer_token
from soulkeep.lib.errors import Invalid

HEADER = "Idempotency-Key"
LONGEST_LABEL = 255


def is_repeat(access: Access, request: Request) -> bool:
    return idempotency.is_recorded(access, request.headers[HEADER], bearer_token(request))


def answer_once(
    access: Access, request: Request, body: object, handle: Callable[[], Response]
) -> Response:
    label = request.headers[HEADER]
    if not 0 < len(label) <= LONGEST_LABEL:
        raise Invalid.field(HEADER, f"Must have from 1 to {LONGEST_LABEL} characters.")
    first_answer = Response()

    def write() -> bytes:
        nonlocal first_answer
        first_answer = handle()
        return to_json([first_answer.status_code, _without_secrets(first_answer.data)])

    asked = [request.method, request.get_full_path(), body]
    kept = idempotency.once(access, idempotency.Attempt(label, asked, bearer_token(request)), write)
    if kept is None:
        return first_answer
    status, data = json.loads(kept)
    return Response(data, status, headers={"Idempotent-Replayed": "true"})


def _without_secrets(answer: BaseModel | None) -> BaseModel | None:
    if answer is None:
        return None
    fields = type(answer).model_fields
    return answer.model_copy(update={n: None for n in fields if ShownOnce in fields[n].metadata})
