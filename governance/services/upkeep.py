"""`cleanup` and `repair`, in one person's space or in the shared ones that the caller may write."""

from collections import Counter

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
from memory.dreaming.selectors.health import count_orphans, stale_evaluations, tiered_in
from memory.dreaming.selectors.material import FIRST_HAND, PLAIN, repeats_in, withdrawn_memories
from memory.dreaming.services.runs import start_requested
from memory.learning.models import Evaluation, Routine, Run, Skill
from memory.learning.services.graph import remove_from_graph
from memory.models import EPISODIC, PROCEDURAL, SEMANTIC, Memory, Space
from memory.selectors.forgetting import erasable_spaces
from memory.selectors.oversight import on_hold
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from orgs.selectors.oversight import ON_HOLD
from orgs.services.orgs import lock_org
from soulkeep.lib.errors import Conflict, NotFound
from souls.selectors.souls import writable_soul
from souls.services.chain import sign_on_chain
from souls.services.state import lock_temper, require_own_temper, reset

STALE_UP_TO_IMPORTANCE = 5


@in_org
def clean_up(access: Access, reference: str, asked: Cleanup) -> Cleaned:
    """It erases, so a legal hold stops it."""
    view, spaces = _tended(access, reference, asked)
    soul, memories = writable_soul(view.access, reference), tiered_in(view, spaces)
    if asked.apply:  # So that two at once do not each take the other's twin.
        lock_org(access)
    doomed = {
        memory_id: (action, layer)
        for action, found in _sweeps(memories, asked).items()
        for memory_id, layer in found.values_list("id", "layer")
    }
    counts = Counter(doomed.values())
    orphans = count_orphans(view, spaces) if asked.orphan_nodes else 0
    erasure = Erasure(
        access,
        memories=within_limit(doomed),
        spaces=spaces,
        with_earlier_versions=False,
        is_preview=not asked.apply,
    )
    if orphans:
        counts["orphan_nodes", "graph"] = orphans
        if asked.apply:
            _clear_graph(withdrawn_memories(spaces))
    erased = conclude(view.access, erasure, asked.apply, soul=str(soul.id))
    return Cleaned(
        status="clean" if not counts else "cleaned" if asked.apply else "dry_run",
        total_items=counts.total(),
        removed=(erased.count + orphans) * asked.apply,
        actions=[
            CleanupAction(action=action, tier=tier, count=n)
            for (action, tier), n in sorted(counts.items())
        ],
    )


def _sweeps(memories: QuerySet[Memory], asked: Cleanup) -> dict[str, QuerySet[Memory]]:
    unpinned, sweeps = memories.filter(is_pinned=False, document=None), {}
    if asked.dedup:
        sweeps["dedup"] = unpinned.filter(id__in=list(repeats_in(memories)))
    if asked.stale_evals:
        sweeps["stale_evals"] = stale_evaluations(
            unpinned.filter(importance__lte=STALE_UP_TO_IMPORTANCE)
        )
    if asked.low_importance:
        sweeps["low_importance"] = unpinned.filter(
            layer__in=[EPISODIC, SEMANTIC], importance__lte=asked.low_importance
        )
    return sweeps


def _clear_graph(memories: QuerySet[Memory]) -> None:
    """The graph only restates memories that stay, so a restore may bring it back unharmed."""
    if memories.filter(on_hold()).exists():
        raise Conflict(ON_HOLD)
    remove_from_graph(memories)


@in_org
def repair(access: Access, reference: str, asked: Repair) -> Repaired:
    view, spaces = _tended(access, reference, asked)
    access, soul = view.access, writable_soul(view.access, reference)
    procedures = tiered_in(view, spaces).filter(layer=PROCEDURAL, is_pinned=False)
    doomed = within_limit(procedures.values_list("id", flat=True)) if asked.clear_procedural else []
    erasure, signed, job_id = Erasure(access, memories=doomed, spaces=spaces), {}, None
    if asked.clear_evals:
        erasure.rows(Evaluation.objects.filter(space__in=spaces), "evaluations")
    if asked.clear_skills:
        erasure.rows(Skill.objects.filter(space__in=spaces), "skills")
    if asked.reset_energy or asked.reset_bond:
        require_own_temper(access)
        signed = reset(
            access, lock_temper(access, soul), energy=asked.reset_energy, bond=asked.reset_bond
        )
    if asked.rebuild_graph:  # A fact's edge was not read from its text, so it stays.
        _clear_graph(Memory.objects.filter(PLAIN, FIRST_HAND, space__in=spaces))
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
