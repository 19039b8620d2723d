from uuid import UUID

from django.db.models import Count, QuerySet

from common.errors import NotFound
from memory.models import BUILT_IN_LAYERS, Memory, Unembedded
from memory.schemas import Filters, Layers, Selection
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org


def served(view: View, selection: Selection) -> QuerySet[Memory]:
    """The active memories in view that pass the request's filters."""
    memories = Memory.objects.filter(space__in=view.spaces, state=Memory.State.ACTIVE)
    if selection.layer:
        memories = memories.filter(layer=selection.layer)
    if selection.domain:
        memories = memories.filter(domain=selection.domain)
    if isinstance(selection, Filters) and selection.min_importance:
        memories = memories.filter(importance__gte=selection.min_importance)
    return memories


def with_people(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    return memories.select_related("space__owner", "subject")


@in_org
def newest_memories(access: Access, reference: str, selection: Selection) -> QuerySet[Memory]:
    view = open_view(access, reference, selection.user_id)
    return with_people(served(view, selection)).order_by("-id")


@in_org
def access_memory(access: Access, reference: str, memory_id: UUID, selection: Selection) -> Memory:
    memory = newest_memories(access, reference, selection).filter(public_id=memory_id).first()
    if memory is None:
        raise NotFound("No such memory.")
    return memory


@in_org
def count_layers(access: Access, reference: str, *, user_id: str | None) -> Layers:
    """Counts by layer and domain: the built-in layers first, then the others by name."""
    view = open_view(access, reference, user_id)
    counts = served(view, Selection()).values_list("layer", "domain").annotate(Count("id"))
    layers: dict[str, dict[str, int]] = {layer: {} for layer in BUILT_IN_LAYERS}
    for layer, domain, count in sorted(counts):
        layers.setdefault(layer, {})[domain] = count
    return Layers(soul=view.soul.name, layers={name: n for name, n in layers.items() if n})


@in_org
def count_unembedded(access: Access) -> int:
    return Unembedded.objects.count()
