"""Checking what a soul holds in the spaces in view."""

import re
from collections.abc import Sequence

from django.db.models import Count, QuerySet

from memory.dreaming.schemas.upkeep import Health
from memory.dreaming.selectors.material import repeats_in, withdrawn_memories
from memory.learning.models import Evaluation, Mention
from memory.learning.old_scores import NOTE_PREFIX
from memory.learning.selectors.brought import BroughtGraph
from memory.learning.selectors.graph import mentions_in
from memory.learning.selectors.growth import skills_in
from memory.models import EPISODIC, PROCEDURAL, SEMANTIC, Item, Memory, Space
from memory.selectors.attachments import items_in
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.encryption.queries import passing
from souls.selectors.souls import access_soul, describe_bond

TIERS = (EPISODIC, SEMANTIC, PROCEDURAL)
STALE_EVALUATION = re.compile(rf"{NOTE_PREFIX}\d")
LOW_IMPORTANCE, TOLERATED_ORPHANS = 2, 10


def tiered_in(view: View, spaces: Sequence[Space]) -> QuerySet[Memory]:
    return Memory.objects.filter(view.servable, space__in=spaces, layer__in=TIERS)


def count_orphans(view: View, spaces: Sequence[Space]) -> int:
    """Nodes whose every memory has been withdrawn. Erasing a memory never leaves one."""
    withdrawn = withdrawn_memories(spaces).filter(view.inspectable)
    named = set(Mention.objects.filter(memory__in=withdrawn).values_list("key", flat=True))
    return len(named and named - _nodes_in(view))


def stale_evaluations(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    notes = memories.filter(layer=PROCEDURAL)
    return memories.filter(passing(notes, STALE_EVALUATION.match, "content"))


def _nodes_in(view: View) -> set[str]:
    return set(mentions_in(view).values_list("key", flat=True).iterator())


@in_org
def check_health(access: Access, reference: str, user_id: str | None) -> Health:
    view = open_view(access, reference, user_id)
    soul, memories = access_soul(view.access, reference), tiered_in(view, view.spaces)
    counts = dict(memories.values_list("layer").annotate(Count("id")))
    duplicates, orphans = len(repeats_in(memories)), count_orphans(view, view.spaces)
    issues = [f"Memories that repeat another: {duplicates}."] * bool(duplicates)
    issues += [f"Names in the graph that no served memory has: {orphans}."] * (
        orphans > TOLERATED_ORPHANS
    )
    return Health(
        soul=soul.name,
        tiers={tier: counts.get(tier, 0) for tier in TIERS} | {"total": sum(counts.values())},
        graph_nodes=len({*_nodes_in(view), *BroughtGraph(view, None).nodes}),
        skills=skills_in(view, soul).total,
        eval_history=Evaluation.objects.filter(space__in=view.spaces).count()
        + items_in(view, Item.Kind.EVALUATION).count(),
        bond_strength=describe_bond(access, reference, user_id=user_id).bond_strength,
        duplicates=duplicates,
        low_importance=memories.filter(importance__lte=LOW_IMPORTANCE).count(),
        stale_evals=stale_evaluations(memories).count(),
        orphan_nodes=orphans,
        issues=issues,
        healthy=not issues,
    )
