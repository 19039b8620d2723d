"""Serving one of two memories that say the same. The caller holds their spaces' locks."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Exists, OuterRef, Q

from memory.answers.moving import move_answers
from memory.dreaming.selectors.material import PLAIN
from memory.fingerprints import fact_in
from memory.inner_life.selectors.gates import assertions_needing
from memory.learning.models import FieldValue
from memory.lifecycle import Changing
from memory.models import Memory, Source, Space
from memory.services.sources import cite, store_links
from orgs.access import Access
from souls.models import Soul


def fold_repeats(access: Access, soul: Soul, twins: Mapping[Memory, Memory]) -> None:
    """Each key gives way to its value."""
    cited = set(Source.objects.filter(source__in=twins).values_list("source", flat=True))
    for repeat in (repeat for repeat in twins if repeat.id in cited):
        move_answers(repeat, [twins[repeat]])
    # Erasing the one that is served takes its twin.
    store_links([link for repeat, kept in twins.items() for link in cite(repeat, needed=[kept])])
    Memory.objects.bulk_update(twins, ["sources"], batch_size=200)
    with Changing(access, soul, "memory.deduplicate") as changing:
        changing.end(list(twins), Memory.State.SUPERSEDED)


def fold_merged(access: Access, merged: Space) -> None:
    """The facts that it holds, word for word, with another space of its soul and scopes."""
    spaces = Space.objects.filter(soul=merged.soul_id, scopes=merged.scopes)
    is_value = Exists(FieldValue.objects.filter(memory=OuterRef("id")))
    facts = Memory.objects.filter(PLAIN, ~is_value, ~Q(fingerprint=None), space__in=spaces)
    alike = defaultdict(list)
    for fact in facts.select_related("space").order_by("id").iterator():
        alike[fact_in(fact)].append(fact)
    twins: dict[Memory, Memory] = {}
    for group in (group for group in alike.values() if len(group) > 1):
        bound = [fact for fact in group if _is_bound(access, fact)]
        # A later write is compared only with the space that is still written to.
        kept = min(bound or group, key=lambda fact: fact.space.merged_at is not None)
        twins |= {fact: kept for fact in group if fact != kept and fact not in bound}
    fold_repeats(access, merged.soul, twins)


def _is_bound(access: Access, fact: Memory) -> bool:
    """To something that would not pass to its twin."""
    return bool(
        fact.is_pinned or fact.sources or fact.origin_id or assertions_needing(access, fact)
    )
