from datetime import date
from urllib.parse import urlsplit

from django.utils import timezone

from memory.learning.models import Engine, TokenUse
from memory.llm.schemas import EngineInUse, EngineOut
from orgs.access import Access, in_org


def today(access: Access) -> date:
    return timezone.now().astimezone(access.org.zone).date()


@in_org
def describe_engine(access: Access) -> EngineInUse:
    access.require_admin("manage the language model")
    engine = Engine.objects.first()
    if engine is None:
        return EngineInUse(engine=None)
    use = TokenUse.objects.filter(day=today(access)).first()
    tokens = use.tokens if use else 0
    return EngineInUse(
        engine=EngineOut.of(engine, has_key=bool(engine.sealed_key), tokens_today=tokens)
    )


@in_org
def where_text_goes(access: Access) -> str | None:
    """Every member is told, since their exchanges are sent there."""
    engine = Engine.objects.first()
    return (urlsplit(engine.url).hostname or "an address of the operator's") if engine else None
