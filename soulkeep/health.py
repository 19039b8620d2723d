from django.db import Error
from django.http import HttpRequest, JsonResponse

from common.errors import Unavailable
from common.rest.problems import problem
from orgs.tenancy import check_role


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    """Requests need only the database: without the broker or the model, they still work."""
    try:
        check_role()
    except Unavailable as refusal:
        return problem(refusal.status, refusal.detail)
    except Error:
        return problem(503, "The database is not answering.")
    return JsonResponse({"status": "ok"})
