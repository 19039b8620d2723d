from collections import Counter
from datetime import date, timedelta
from urllib.parse import urlsplit

from django.utils import timezone

from memory.facts.waiting import unread_by_model
from memory.learning.models import Engine, Reading, TokenUse
from memory.llm.schemas import EngineInUse, EngineOut, ModelOut
from orgs.access import Access, in_org

VERDICTS_SHOWN = timedelta(days=30)


def today(access: Access) -> date:
    return timezone.now().astimezone(access.org.zone).date()


@in_org
def describe_engine(access: Access) -> EngineInUse:
    access.require_admin("manage the language model")
    engine = Engine.objects.first()
    if engine is None:
        return EngineInUse(engine=None)
    uses = list(TokenUse.objects.filter(day__gt=today(access) - VERDICTS_SHOWN))
    described = EngineOut.of(
        engine,
        has_key=bool(engine.sealed_key),
        models=list(map(ModelOut.of, engine.further.all())),
        tokens_today=sum(use.tokens for use in uses if use.day == today(access)),
        statements=sum((Counter(use.verdicts) for use in uses), Counter[str]()),
        exchanges_queued=Reading.objects.filter(stage=Reading.Stage.QUEUED).count(),
        exchanges_unread=unread_by_model().count(),
    )
    return EngineInUse(engine=described)


@in_org
def where_text_goes(access: Access) -> str | None:
    """Every member is told, since their exchanges are sent there."""
    engine = Engine.objects.first()
    if engine is None:
        return None
    urls = [engine.url, *engine.further.values_list("url", flat=True)]
    hosts = (urlsplit(url).hostname or "an address of the operator's" for url in urls)
    return " or ".join(dict.fromkeys(hosts))
