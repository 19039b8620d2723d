"""The operations of RFC 7644."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from pydantic import ValidationError
from scim2_models import (
    Context,
    Error,
    Meta,
    PatchOp,
    ResponseParameters,
    SCIMException,
    SearchRequest,
)

from orgs.access import Access
from orgs.services.directory_users import list_new_members
from orgs.services.orgs import lock_org
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Forbidden, NotFound
from soulkeep.scim import shapes
from soulkeep.scim.dialects import regular_filter, regular_patch, regular_resource
from soulkeep.scim.http import answer, failure, read_body
from soulkeep.scim.resources import Groups, Resources, Users, location
from soulkeep.scim.searching import search

Handlers = dict[str, Callable[[], HttpResponse]]
_KINDS: dict[str, type[Resources]] = {"Users": Users, "Groups": Groups}
_DESCRIPTIONS: dict[str, list[Any]] = {
    "Schemas": shapes.SCHEMAS,
    "ResourceTypes": shapes.RESOURCE_TYPES,
}


def route(access: Access, request: HttpRequest, path: str) -> HttpResponse:
    handlers = _handlers(access, request, path.strip("/").split("/"))
    if request.method not in handlers:
        return failure(405, f"Use {' or '.join(handlers)}.", Allow=", ".join(handlers))
    if request.method in {"POST", "PUT", "PATCH"}:
        read_body(request)  # Now, so that no lock waits for a slow client.
    try:
        with shapes.TOLERANT, org_transaction(access.org.id):
            return handlers[request.method]()
    except ValidationError as invalid:
        error = Error.from_validation_errors(invalid)[0]
    except SCIMException as refusal:
        error = refusal.to_error()
    return failure(error.status or 400, error.detail or "", error.scim_type)


def _handlers(access: Access, request: HttpRequest, path: list[str]) -> Handlers:
    match path:
        case ["ServiceProviderConfig"]:
            return {"GET": lambda: answer(_described(shapes.CONFIG, *path))}
        case [name, *chosen] if name in _DESCRIPTIONS and len(chosen) < 2:
            return {"GET": partial(_describe, request, name, *chosen)}
        case [".search"]:
            return {"POST": partial(_list, request, [Users(access), Groups(access)])}
        case [name] if name in _KINDS:
            resources = _KINDS[name](access)
            return {
                "GET": partial(_list, request, [resources]),
                "POST": partial(_create, request, resources),
            }
        case [name, ".search"] if name in _KINDS:
            return {"POST": partial(_list, request, [_KINDS[name](access)])}
        case [name, resource_id] if name in _KINDS:
            steps = {"GET": _get, "PUT": _replace, "PATCH": _patch, "DELETE": _delete}
            target = request, _KINDS[name](access), resource_id
            return {method: partial(step, *target) for method, step in steps.items()}
    raise NotFound("No such endpoint; there are Users and Groups.")


def _describe(request: HttpRequest, name: str, chosen: str | None = None) -> HttpResponse:
    if "filter" in request.GET:
        raise Forbidden(f"{name} cannot be filtered.")
    found = [_described(each, name, each.id) for each in _DESCRIPTIONS[name]]
    if chosen is None:
        return _listed(found, len(found))
    for document in found:
        if document["id"] == chosen:
            return answer(document)
    raise NotFound(f"{name} has no such entry.")


def _described(description: Any, *path: str) -> dict[str, Any]:
    meta = Meta(resource_type=type(description).__name__, location=location(*path))
    return _document(description.model_copy(update={"meta": meta}))


def _list(request: HttpRequest, among: Sequence[Resources]) -> HttpResponse:
    given = request.GET.dict() if request.method == "GET" else read_body(request)
    models = among[0].model if len(among) == 1 else Users.model | Groups.model
    asked = SearchRequest[models].model_validate(regular_filter(given))  # type: ignore[valid-type]
    list_new_members(among[0].access)
    for resources in among:
        is_filtered_on = "members" in (asked.filter or "").lower()
        resources.with_members = is_filtered_on or _wants_members(asked)
    total, page = search(among, asked)
    return _listed([_document(each, asked) for each in page], total, asked.start_index or 1)


def _create(request: HttpRequest, resources: Resources) -> HttpResponse:
    new = resources.model.model_validate(
        regular_resource(read_body(request)), scim_ctx=Context.RESOURCE_CREATION_REQUEST
    )
    created = resources.read(resources.save(None, new))
    document = _document(created, _parameters(request, resources))
    return answer(document, 201, Location=created.meta.location)


def _get(request: HttpRequest, resources: Resources, resource_id: str) -> HttpResponse:
    return _shown(request, resources, resources.find(resource_id))


def _replace(request: HttpRequest, resources: Resources, resource_id: str) -> HttpResponse:
    row = _locked(resources, resource_id)
    new = resources.model.model_validate(
        regular_resource(read_body(request)), scim_ctx=Context.RESOURCE_REPLACEMENT_REQUEST
    )
    return _shown(request, resources, resources.save(row, new))


def _patch(request: HttpRequest, resources: Resources, resource_id: str) -> HttpResponse:
    row, model = _locked(resources, resource_id), resources.model
    patch = PatchOp[model].model_validate(  # type: ignore[valid-type]
        regular_patch(read_body(request)), scim_ctx=Context.RESOURCE_PATCH_REQUEST
    )
    if patch.patch(resource := resources.read(row)):
        row = resources.save(row, resource)
    return _shown(request, resources, row)


def _delete(request: HttpRequest, resources: Resources, resource_id: str) -> HttpResponse:
    resources.remove(_locked(resources, resource_id))
    return HttpResponse(status=204)


def _locked(resources: Resources, resource_id: str) -> Any:
    """Providers send changes side by side, and each must start from the last one's result."""
    lock_org(resources.access)
    return resources.find(resource_id)


def _shown(request: HttpRequest, resources: Resources, row: Any) -> HttpResponse:
    parameters = _parameters(request, resources)
    resources.with_members = _wants_members(parameters)
    return answer(_document(resources.read(row), parameters))


def _parameters(request: HttpRequest, resources: Resources) -> Any:
    model = resources.model
    return ResponseParameters[model].model_validate(request.GET.dict())  # type: ignore[valid-type]


def _wants_members(parameters: Any) -> bool:
    return "members" not in [str(path).lower() for path in parameters.excluded_attributes or []]


def _document(resource: Any, parameters: Any = None) -> dict[str, Any]:
    context = Context.RESOURCE_QUERY_RESPONSE
    return dict(resource.model_dump(scim_ctx=context, response_parameters=parameters))


def _listed(documents: list[dict[str, Any]], total: int, start: int = 1) -> HttpResponse:
    return answer(
        {
            "schemas": ["urn:ietf:params:scim:api:messages:2.0:ListResponse"],
            "totalResults": total,
            "startIndex": start,
            "itemsPerPage": len(documents),
            "Resources": documents,
        }
    )
