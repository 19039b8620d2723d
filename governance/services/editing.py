"""Editing a soul directly: its core memory, how it evolves, what it does by itself, its end."""

from django.utils import timezone

from governance import changes
from memory.inner_life.models import Pulse
from memory.inner_life.schemas.heartbeat import FeatureChange, Features
from memory.inner_life.selectors.timeline import features_of
from orgs.access import Access, in_org
from orgs.services.records import journal
from souls import traits
from souls.models import Soul
from souls.schemas import CoreEdit, CoreOutcome, EvolutionChange, EvolutionOut, EvolutionOutcome
from souls.selectors.souls import access_soul, core_memory
from souls.services.state import open_to_write
from souls.services.versions import lock_soul


@in_org
def edit_core(access: Access, reference: str, edit: CoreEdit) -> CoreOutcome:
    """Change core memory, or for anyone but an admin propose to.

    `human` is the named person's; for nobody, it is the soul's default.
    """
    access, soul = open_to_write(access, reference, edit.user_id)
    soul = lock_soul(soul)
    texts = edit.model_dump(exclude={"user_id"}, exclude_none=True)
    held = changes.edit(access, soul, texts, label="core memory edited", action="soul.core_edited")
    return CoreOutcome.of(core_memory(access, soul), proposals=held)


@in_org
def change_evolution(access: Access, reference: str, change: EvolutionChange) -> EvolutionOutcome:
    soul = _for_admin(access, reference, "set how a soul evolves")
    version, action = soul.version, "evolution.configured"
    wanted: traits.Snapshot = {traits.MODE: change.mode or soul.evolution_mode}
    if change.immutable_traits is not None:
        wanted[traits.IMMUTABLE] = sorted(set(change.immutable_traits))
    held = changes.edit(access, soul, wanted, label="evolution set", action=action)
    rules = EvolutionOut.of_soul(soul)
    if soul.version != version:
        journal(access, action, {"soul": str(soul.id), **rules.model_dump()}, scope=soul.scopes)
    return EvolutionOutcome.of(rules, proposals=held)


@in_org
def change_features(access: Access, reference: str, change: FeatureChange) -> Features:
    """Opt a soul in to the parts of an inner life."""
    soul = _for_admin(access, reference, "change what a soul does by itself")
    asked, action = change.model_dump(exclude_none=True), "soul.features_changed"
    features = [name for name in Soul.Feature.values if asked.get(name, name in soul.features)]
    is_changed = features != soul.features
    changes.edit(access, soul, {"features": features}, label="features changed", action=action)
    if Soul.Feature.HEARTBEAT in features:
        start = {"growth_at": timezone.now(), "growth_version": soul.version}
        Pulse.objects.get_or_create(org=access.org, soul=soul, defaults=start)
    if change.resume_condensing:
        Pulse.objects.filter(soul=soul).update(seed_failures=0)
    if is_changed:
        journal(access, action, {"soul": str(soul.id), "features": features}, scope=soul.scopes)
    return features_of(access, str(soul.id))


@in_org
def retire_soul(access: Access, reference: str) -> Soul:
    """End a soul's working life. Its memories stay readable."""
    soul = _for_admin(access, reference, "retire souls")
    retired = {"lifecycle": Soul.Lifecycle.RETIRED}
    changes.edit(access, soul, retired, label="retired", action="soul.retired")
    journal(access, "agent.retired", {"soul": str(soul.id)}, scope=soul.scopes)
    return soul


def _for_admin(access: Access, reference: str, action: str) -> Soul:
    soul = access_soul(access, reference)
    access.require_admin(action)
    return lock_soul(soul)
