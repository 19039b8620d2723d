"""The garden and the interests: two ways of looking at what dreams keep finding."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from memory.inner_life.models import Theme
from memory.inner_life.schemas.heartbeat import Interest, Interests
from memory.learning.selectors.growth import anchor_is_shown
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org

HALF_LIFE = timedelta(days=14)
MOST_ACTIVE, MOST_DORMANT = 7, 20
CONSIDERED = 200


def themes_in(view: View) -> QuerySet[Theme]:
    themes = Theme.objects.filter(anchor_is_shown(view), space__in=view.spaces)
    return themes.order_by("-last_seen_at", "-id")


def strength_at(theme: Theme, moment: datetime) -> float:
    return float(theme.strength * 0.5 ** max((moment - theme.last_seen_at) / HALF_LIFE, 0))


@in_org
def list_interests(access: Access, reference: str, user_id: str | None) -> Interests:
    return interests_among(themes_in(open_view(access, reference, user_id)))


def interests_among(themes: QuerySet[Theme]) -> Interests:
    """The strongest first; and of the dormant, the latest."""
    now, active, dormant = timezone.now(), list[Interest](), list[Interest]()
    for theme in themes[:CONSIDERED]:
        interest = Interest.of(theme, strength=round(strength_at(theme, now), 2))
        (dormant if now - theme.last_seen_at > Theme.DORMANT_AFTER else active).append(interest)
    active.sort(key=lambda interest: -interest.strength)
    return Interests(active=active[:MOST_ACTIVE], dormant=dormant[:MOST_DORMANT])
