"""An org's further models: those that a gateway request can name, and its fallbacks."""

from urllib.parse import urlsplit
from uuid import UUID

from memory.learning.models import Engine, FurtherModel
from memory.llm.endpoints import OWN_URLS
from memory.llm.schemas import EngineInUse, NewModel
from memory.llm.selectors import describe_engine
from memory.llm.services import point_at
from orgs.access import Access, in_org
from orgs.screening import Screen
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib import outbound
from soulkeep.lib.errors import Conflict, NotFound

MOST_MODELS = 10


def set_model(access: Access, new: NewModel) -> EngineInUse:
    access.require_admin("manage the language model")
    new = Screen.of(access.org).value(new)
    url = (new.url or OWN_URLS[new.provider]).strip().rstrip("/")
    if new.url:
        outbound.checked_address(url)
    with org_transaction(access.org.id):
        lock_org(access)
        if (engine := Engine.objects.first()) is None:
            raise Conflict("Choose the org's main language model first.")
        if engine.further.exclude(name=new.name).count() >= MOST_MODELS:
            raise Conflict(f"An org can have {MOST_MODELS} further models.")
        model = engine.further.filter(name=new.name).first()
        model = model or FurtherModel(org=access.org, engine=engine, name=new.name)
        point_at(model, new.provider, url, new.api_key)
        model.model, model.is_fallback = new.model, new.is_fallback
        model.save()
        told = {"model": str(model.id), "host": urlsplit(url).hostname}
        journal(access, "engine.model_set", told | {"is_fallback": new.is_fallback})
        return describe_engine(access)


@in_org
def remove_model(access: Access, model_id: UUID) -> None:
    if not (access.is_admin and (model := FurtherModel.objects.filter(id=model_id).first())):
        raise NotFound("No such model.")
    journal(access, "engine.model_removed", {"model": str(model.id)})
    model.delete()
