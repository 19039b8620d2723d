"""What a soul was asked and could not answer, as counts that point at nobody."""

from datetime import timedelta

from django.db.models import Count
from django.db.models.functions import Coalesce
from django.utils import timezone

from memory.models import Miss
from orgs.access import Access, in_org
from soulkeep.lib.schemas import Output
from souls.selectors.souls import access_soul

DAYS, FEWEST_ASKERS = 30, 3


class Gap(Output):
    topic: str
    questions: int


class Gaps(Output):
    topics: list[Gap]


@in_org
def gaps_of(access: Access, reference: str) -> Gaps:
    soul = access_soul(access, reference)
    access.require_admin("see what was asked in vain")
    recent = Miss.objects.filter(soul=soul, created_at__gt=timezone.now() - timedelta(DAYS))
    counted = recent.values("topic").annotate(
        questions=Count("id"), askers=Count(Coalesce("person", "key_id"), distinct=True)
    )
    shown = counted.filter(askers__gte=FEWEST_ASKERS).order_by("-questions", "topic")
    return Gaps(topics=[Gap(topic=row["topic"], questions=row["questions"]) for row in shown])
