"""Opting a soul in to the parts of an inner life."""

from django.utils import timezone

from memory.inner_life.models import Pulse
from memory.inner_life.schemas.heartbeat import FeatureChange, Features
from memory.inner_life.selectors.timeline import features_of
from orgs.access import Access, in_org
from orgs.services.records import journal
from souls.models import Soul
from souls.selectors.souls import access_soul
from souls.services.versions import lock_changeable_soul


@in_org
def change_features(access: Access, reference: str, change: FeatureChange) -> Features:
    soul = access_soul(access, reference)
    access.require_admin("change what a soul does by itself")
    soul = lock_changeable_soul(soul)
    asked = change.model_dump(exclude_none=True)
    features = [name for name in Soul.Feature.values if asked.get(name, name in soul.features)]
    if Soul.Feature.HEARTBEAT in features:
        start = {"growth_at": timezone.now(), "growth_version": soul.version}
        Pulse.objects.get_or_create(org=access.org, soul=soul, defaults=start)
    if change.resume_condensing:
        Pulse.objects.filter(soul=soul).update(seed_failures=0)
    if features != soul.features:
        Soul.objects.filter(id=soul.id).update(features=features)
        chosen = {"soul": str(soul.id), "features": features}
        journal(access, "soul.features_changed", chosen, scope=soul.scopes)
    return features_of(access, str(soul.id))
