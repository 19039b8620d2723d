"""Whether memory is helping, as counts for each week.

Anyone but an admin gets only their own. Rounding or hiding small counts would not do: whoever
watches a total change learns when a colleague asked, complained or was corrected.
"""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from typing import Any

from django.db.models import Aggregate, Count, Q, QuerySet, Sum
from django.db.models.functions import TruncWeek
from django.utils import timezone

from memory.context.selectors.calls import visible_calls
from memory.feedback.schemas import Week, Weeks, WeeksQuery
from memory.feedback.selectors.feedback import visible_feedback
from memory.models import SEMANTIC, Memory, Space
from memory.models.memories import NEVER_SERVED
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org


@in_org
def count_weeks(access: Access, reference: str, asked: WeeksQuery) -> Weeks:
    view, zone = open_view(access, reference, None), access.org.zone
    soul, today = view.one_soul, timezone.now().astimezone(zone).date()
    starts = [today - timedelta(days=today.weekday(), weeks=n) for n in range(asked.weeks)][::-1]
    since = datetime.combine(starts[0], time.min, zone)
    counts: dict[date, dict[str, int]] = defaultdict(dict)

    def tally(rows: QuerySet[Any], moment: str, **totals: Aggregate) -> None:
        weekly = rows.filter(**{f"{moment}__gte": since}).values(
            week=TruncWeek(moment, tzinfo=zone)
        )
        for row in weekly.order_by().annotate(**totals):
            counts[row.pop("week").date()] |= row

    tally(
        visible_calls(access).filter(soul=soul),
        "created_at",
        calls=Count("id"),
        calls_with_memory=_count(used__gt=0),
        found_nothing=_count(found=0),
        tokens_spent=Sum("tokens"),
    )
    tally(
        visible_feedback(access).filter(soul=soul, receipt_id__isnull=False),
        "created_at",
        up_with_memory=_count(rating="up", used_memory=True),
        down_with_memory=_count(rating="down", used_memory=True),
        up_without_memory=_count(rating="up", used_memory=False),
        down_without_memory=_count(rating="down", used_memory=False),
    )
    spaces = Space.objects.filter(soul=soul)
    counted = Q(space__in=spaces) if access.is_admin else view.inspectable
    facts = Memory.objects.filter(counted, layer=SEMANTIC, document=None).exclude(NEVER_SERVED)
    tally(facts.exclude(sources=[]), "recorded_at", facts_learnt=Count("id"))
    tally(facts.filter(state=Memory.State.SUPERSEDED), "ended_at", facts_corrected=Count("id"))
    return Weeks(
        is_everyones=access.is_admin, weeks=[Week(start=day, **counts[day]) for day in starts]
    )


def _count(**which: object) -> Count:
    return Count("id", filter=Q(**which))
