"""A soul's card. It is the same for every reader, and so has nothing of any one person."""

from dataclasses import replace

from django.db.models import Max
from django.utils import timezone

from memory.inner_life.card import as_markdown
from memory.inner_life.schemas.seed import CardFacts, CardOut
from memory.inner_life.selectors.due import finished_dreams
from memory.inner_life.selectors.themes import interests_among, themes_in
from memory.models import Memory
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.models import Role


@in_org
def describe_card(access: Access, reference: str, user_id: str | None) -> CardOut:
    view, zone = open_view(access, reference, user_id), access.org.zone
    soul = view.one_soul
    spaces = [space for space in view.spaces if space.scopes == soul.scopes]
    anyone = View(replace(view.access, role=Role.MEMBER, person=None), spaces, False, soul=soul)
    interests = interests_among(themes_in(anyone).filter(anchor__subject=None))
    dreamt = finished_dreams().filter(space__in=spaces).aggregate(at=Max("created_at"))["at"]
    born = soul.created_at.astimezone(zone).date()
    facts = CardFacts.of(
        soul,
        role=soul.archetype or soul.role,
        creator=access.org.name,
        born=born,
        age_days=(timezone.now().astimezone(zone).date() - born).days,
        mood=soul.Mood.NEUTRAL if soul.valence else soul.mood,  # Never one that was inferred.
        axioms=len(soul.axioms),
        memories=Memory.objects.filter(anyone.servable, space__in=spaces, subject=None).count(),
        interests=[interest.label for interest in interests.active],
        last_dream=dreamt and dreamt.astimezone(zone).date(),
    )
    return CardOut(card=as_markdown(facts), facts=facts)
