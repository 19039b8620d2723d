"""What a soul's gate needs of its memory."""

from memory.inner_life.models import PinnedAssertion
from memory.models import Memory
from memory.selectors.derivations import with_derived
from orgs.access import Access, in_org


@in_org
def assertions_needing(access: Access, memory: Memory) -> list[str]:
    """The names of those that would block every change to the soul, were it no longer served."""
    pinned = PinnedAssertion.objects.filter(gate__soul=memory.space.soul_id).order_by("position")
    strict = [
        row
        for row in pinned
        if (row.stated.get("path"), row.stated.get("severity")) == ("recall", "critical")
        and row.stated["operator"] != "non_empty"
    ]
    if not strict or memory.state != Memory.State.ACTIVE:
        return []
    going = {str(m.public_id) for m in with_derived({memory.id}, [], with_earlier_versions=False)}
    return [row.stated["name"] for row in strict if not going.isdisjoint(row.baseline)]
