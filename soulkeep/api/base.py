"""The base of every REST route."""

from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, TypeVar, cast, get_type_hints

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from orgs.access import Access
from orgs.selectors.access import finding_person
from orgs.tenancy import org_transaction
from soulkeep.api import idempotency, problems
from soulkeep.api.authentication import KeyAuthentication
from soulkeep.api.wire import is_multipart, peek_at_user_id, read_json, read_multipart, read_query
from soulkeep.lib.errors import NotFound
from soulkeep.lib.files import digest_of
from soulkeep.lib.pages import PageQuery, Row, paginate
from soulkeep.lib.prepared import database
from soulkeep.lib.schemas import Input, Output, is_storable
from souls.selectors.souls import finding_soul

Handler = TypeVar("Handler", bound=Callable[..., Response])

_PROBLEMS = {(statuses, problems.MEDIA_TYPE): problems.Problem for statuses in ("4XX", "5XX")}


class OrgView(APIView):
    """A route that needs an API key, which decides the org."""

    authentication_classes = [KeyAuthentication]

    @property
    def access(self) -> Access:
        return cast(Access, self.request.auth)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        """The soul and the person that a request names are read in the same trip as its key."""
        handler = getattr(self, (request.method or "").lower(), None)
        reads = []
        if getattr(handler, "is_frequent", False) and is_storable(request.path):
            reads.append(finding_soul(kwargs["soul"]))
            reads += map(finding_person, filter(None, [peek_at_user_id(request)]))
        with database().reading_ahead(reads):
            return super().dispatch(request, *args, **kwargs)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A route that answers with a file must not refuse a client that asks for one."""
        return super().perform_content_negotiation(request, force=True)

    def page(
        self,
        rows: QuerySet[Row],
        query: PageQuery,
        shape: Callable[[Row], Output],
        by: str | None = None,
    ) -> Response:
        with org_transaction(self.access.org.id):
            page, next_page = paginate(self.request, rows, query, by)
        return Response({"results": [shape(row) for row in page], "next": next_page})


def operation(
    name: str,
    answers: Mapping[int, type[BaseModel] | type[bytes] | None],
    *,
    repeatable: bool = False,
    frequent: bool = False,
    before: Callable[..., object] | None = None,
    unless: Callable[[Request], bool] = lambda request: False,
) -> Callable[[Handler], Handler]:
    """Declare a handler: parse its `body` and `query` by their annotations, and document it.

    One with an `upload` parameter also takes its body as a multipart form, with a `file`.
    With `incoming` in its place, the file may be as large as an archive, and is left on disk.
    Anything but GET honours `Idempotency-Key`, unless it is `repeatable` by nature. That puts the
    handler in a transaction, so slow work goes in `before`, which is given the Access and the
    handler's arguments in order, and whose result the handler gets as `prepared`;
    `unless` says when it is not wanted.
    For one that is `frequent`, its `soul` and its body's `user_id` are looked up early.
    """

    def decorate(handler: Handler) -> Handler:
        hints = get_type_hints(handler)
        body_shape: type[Input] | None = hints.get("body")
        query_shape: type[Input] = hints.get("query", Input)
        takes_upload = "upload" in hints or "incoming" in hints
        is_write = handler.__name__ != "get" and not repeatable

        @wraps(handler)
        def handle(view: OrgView, request: Request, **arguments: Any) -> Response:
            if not is_storable(request.path):
                raise NotFound("No such route.")
            query = query_shape.parse(read_query(request))
            if "query" in hints:
                arguments["query"] = query
            sent: object = None
            if body_shape and takes_upload and is_multipart(request):
                sent, parts = _read_form(request, body_shape, is_large="incoming" in hints)
                arguments |= parts
            elif body_shape:
                sent = read_json(request)
                arguments["body"] = body_shape.parse(sent)
            is_once = is_write and idempotency.HEADER in request.headers
            if (
                before
                and not unless(request)
                and not (is_once and idempotency.is_repeat(view.access, request))
            ):
                arguments["prepared"] = before(view.access, *arguments.values())
            run = partial(handler, view, **arguments)
            if is_once:
                return idempotency.answer_once(view.access, request, sent, run)
            return run()

        document = extend_schema(
            operation_id=name,
            summary=name.replace("_", " ").capitalize(),
            request=_with_upload(body_shape) if body_shape and takes_upload else body_shape,
            parameters=_parameters(query_shape, is_write=is_write),
            responses=_documented(answers) | _PROBLEMS,
        )
        vars(handle).update(answers=answers, is_frequent=frequent)
        return cast(Handler, document(handle))

    return decorate


def _read_form(
    request: Request, body: type[Input], *, is_large: bool
) -> tuple[object, dict[str, object]]:
    """What identifies the request, and the handler's arguments."""
    fields, file = read_multipart(request, "archive_bytes" if is_large else "upload_bytes")
    sent = [fields, file and [file.name, digest_of(file.stream)]]
    given = {"incoming": file} if is_large else {"upload": file and file.read_whole()}
    return sent, {"body": body.parse(fields), **given}


def _documented(answers: Mapping[int, object]) -> dict[Any, Any]:
    """`bytes` stands for a file, which in some formats is served as JSON."""
    kinds = {"*/*": OpenApiTypes.BINARY, "application/json": OpenApiTypes.ANY}
    files = {
        (status, media_type): kind
        for status, shape in answers.items()
        if shape is bytes
        for media_type, kind in kinds.items()
    }
    return {status: shape for status, shape in answers.items() if shape is not bytes} | files


def _with_upload(body: type[Input]) -> dict[str, Any]:
    fields: dict[str, object] = {"file": {"type": "string", "format": "binary"}}
    fields |= {
        name: {"type": "string"}
        for name in body.model_json_schema()["properties"]
        if name != "text"
    }
    return {"application/json": body, "multipart/form-data": {"properties": fields}}


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """A parameter's schema is taken out of its model's, where its references lead."""
    if isinstance(schema, list):
        return [_inlined(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    named = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {k: _inlined(part, definitions) for k, part in (named | schema).items() if k != "$ref"}


def _parameters(query: type[Input], *, is_write: bool) -> list[OpenApiParameter]:
    model = query.model_json_schema()
    parameters = [
        OpenApiParameter(name, schema, description=schema.get("description", ""))
        for name, schema in _inlined(model["properties"], model.get("$defs", {})).items()
    ]
    if is_write:
        description = "Repeating a request under the same key, within 24 hours, writes nothing."
        parameters.append(
            OpenApiParameter(idempotency.HEADER, str, "header", description=description)
        )
    return parameters
