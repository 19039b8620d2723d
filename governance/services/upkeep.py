"""`cleanup` and `repair`, in one person's space or in the shared ones that the caller may write."""

from collections import Counter

from django.db import transaction
from django.db.models import QuerySet

from governance.erasure.erasure import Erasure
from governance.erasure.forgetting import conclude, within_limit
from memory.dreaming.schemas.upkeep import (
    Cleaned,
    Cleanup,
    CleanupAction,
    Repair,
    Repaired,
    Tending,
)
from memory.dreaming.selectors.health import STALE_EVALUATION, count_orphans, tiered_in
from memory.dreaming.selectors.material import FIRST_HAND, PLAIN, repeats_in, withdrawn_memories
from memory.dreaming.services.runs import start_requested
from memory.learning.models import Evaluation, Routine, Run, Skill
from memory.learning.services.graph import remove_from_graph
from memory.models import EPISODIC, PROCEDURAL, SEMANTIC, Memory, Space
from memory.selectors.forgetting import erasable_spaces
from memory.selectors.spaces import View, open_view
from memory.services.spaces import lock_spaces
from memory.write import writable_soul
from orgs.access import Access, in_org
from soulkeep.lib.errors import NotFound
from souls.services.chain import sign_on_chain
from souls.services.state import lock_temper, require_own_temper, reset

STALE_UP_TO_IMPORTANCE = 5


@in_org
def clean_up(access: Access, reference: str, asked: Cleanup) -> Cleaned:
    """It erases, so a legal hold stops it. A preview does the same work and rolls it back."""
    view, spaces = _tended(access, reference, asked)
    soul, memories = writable_soul(view.access, reference), tiered_in(view, spaces)
    with transaction.atomic():
        erasure = Erasure(access)
        lock_spaces(spaces)
        unpinned = memories.filter(is_pinned=False, document=None)
        sweeps: dict[str, QuerySet[Memory]] = {}
        if asked.dedup:
            sweeps["dedup"] = unpinned.filter(id__in=list(repeats_in(memories)))
        if asked.stale_evals:
            sweeps["stale_evals"] = unpinned.filter(
                STALE_EVALUATION, importance__lte=STALE_UP_TO_IMPORTANCE
            )
        if asked.low_importance:
            sweeps["low_importance"] = unpinned.filter(
                layer__in=[EPISODIC, SEMANTIC], importance__lte=asked.low_importance
            )
        doomed = {
            i: (action, layer)
            for action, found in sweeps.items()
            for i, layer in found.values_list("id", "layer")
        }
        counts = Counter(doomed.values())
        if asked.orphan_nodes and (orphans := count_orphans(view, spaces)):
            counts["orphan_nodes", "graph"] = orphans
            remove_from_graph(withdrawn_memories(spaces))
        erasure.memories(within_limit(doomed), with_earlier_versions=False)
        erased = conclude(view.access, erasure, asked.apply, soul=str(soul.id))
        transaction.set_rollback(not asked.apply)
    return Cleaned(
        status="clean" if not counts else "cleaned" if asked.apply else "dry_run",
        total_items=counts.total(),
        removed=(erased.count + counts["orphan_nodes", "graph"]) * asked.apply,
        actions=[
            CleanupAction(action=action, tier=tier, count=n)
            for (action, tier), n in sorted(counts.items())
        ],
    )


@in_org
def repair(access: Access, reference: str, asked: Repair) -> Repaired:
    view, spaces = _tended(access, reference, asked)
    access, soul = view.access, writable_soul(view.access, reference)
    erasure, signed, job_id = Erasure(access), {}, None
    lock_spaces(spaces)
    if asked.clear_procedural:
        procedures = tiered_in(view, spaces).filter(layer=PROCEDURAL, is_pinned=False)
        erasure.memories(within_limit(procedures.values_list("id", flat=True)))
    if asked.clear_evals:
        Evaluation.objects.filter(space__in=spaces).delete()
    if asked.clear_skills:
        Skill.objects.filter(space__in=spaces).delete()
    if asked.reset_energy or asked.reset_bond:
        require_own_temper(access)
        signed = reset(
            access, lock_temper(access, soul), energy=asked.reset_energy, bond=asked.reset_bond
        )
    if asked.rebuild_graph:  # A fact's edge was not read from its text, so it stays.
        remove_from_graph(Memory.objects.filter(PLAIN, FIRST_HAND, space__in=spaces))
        chosen = Space.objects.filter(id__in=[space.id for space in spaces])
        job_id = start_requested(access, Run(soul=soul, routine=Routine.CHART), chosen).job_id
    sign_on_chain(access, soul, "soul.repaired", {"repairs": asked.asked, **signed})
    conclude(access, erasure, apply=True, soul=str(soul.id))
    return Repaired(repairs=asked.asked, job_id=job_id)


def _tended(access: Access, reference: str, asked: Tending) -> tuple[View, list[Space]]:
    view = open_view(access, reference, asked.user_id)
    if asked.user_id and view.access.person is None:
        raise NotFound.field("user_id", "No such person.")
    is_personal = view.access.person is not None and not asked.shared
    return view, [space for space in erasable_spaces(view) if bool(space.owner_id) == is_personal]
