"""Which of the org's models a call goes to, and which follow if that one fails."""

from contextlib import suppress
from typing import NamedTuple

from memory.learning.models import Engine
from memory.llm.endpoints import Endpoint
from memory.llm.services import endpoint_of, further_models, note_fallback
from orgs.access import Access
from soulkeep.gateway.requests import ChatRequest
from soulkeep.lib.errors import BadGateway, Conflict, Invalid
from soulkeep.lib.outbound import checked_address

WORK_BUCKETS = ("task", "work", "technical")
NO_MODEL = (
    "This org has no language model to send it to; an admin sets one with `PUT /api/v1/engine`."
)
# The request is at fault, and another model would refuse it too.
_OUR_FAULT = (400, 413, 422)


class NoModel(Conflict):
    pass


class Route(NamedTuple):
    model: str
    name: str
    reason: str
    endpoint: Endpoint


class Routes:
    """The route in use, with its checked address. Fallbacks are read only once one is needed."""

    def __init__(self, access: Access, engine: Engine, request: ChatRequest) -> None:
        self._access = access
        self.current = _first_route(access, engine, request)
        self._tried = [request.chosen_model]
        try:
            self.address = checked_address(self.current.endpoint.url)
        except Invalid as refusal:
            failure = f"The model's address is refused. {refusal.errors[0].message}"
            if not self.fall_back(failure):
                raise BadGateway(failure) from None

    def fall_back(self, failure: str) -> bool:
        """Whether there was another to turn to."""
        for model in further_models(self._access):
            if model.is_fallback and model.name not in self._tried:
                self._tried.append(model.name)
                with suppress(Invalid):
                    self.address = checked_address(model.url)
                    self.current = Route(model.model, model.name, "fallback", endpoint_of(model))
                    note_fallback(self._access, failure, model.name)
                    return True
        return False


def is_models_fault(status: int) -> bool:
    return status >= 300 and status not in _OUR_FAULT


def _first_route(access: Access, engine: Engine, request: ChatRequest) -> Route:
    """By what the caller says, and never by guessing from the text."""
    if name := request.chosen_model:
        if not (named := {model.name: model for model in further_models(access)}.get(name)):
            raise Invalid.field("metadata.soulkeep_model", "The org has no model of this name.")
        return Route(named.model, name, "named", endpoint_of(named))
    if engine.provider == Engine.Provider.HOOK:
        raise NoModel(NO_MODEL)
    bucket, endpoint = request.route_bucket, endpoint_of(engine)
    if bucket in WORK_BUCKETS and engine.work_model:
        return Route(engine.work_model, "work", "bucket", endpoint)
    if bucket in WORK_BUCKETS:
        return Route(engine.model, "default", "no_work_model", endpoint)
    reason = "no_bucket" if bucket is None else "bucket" if bucket == "daily" else "unknown_bucket"
    return Route(engine.model, "default", reason, endpoint)
