from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.inner_life.models import Contradiction
from memory.inner_life.schemas.heartbeat import ContradictionOut, Side
from memory.models import Memory
from memory.selectors.spaces import View
from soulkeep.lib.crypto import salted_digest
from soulkeep.lib.errors import NotFound
from souls.models import Soul


def digest_of(soul: Soul, axiom: str) -> str:
    """Stands for an axiom, whose words an amendment and an erasure may take away."""
    return salted_digest(soul.id.bytes, axiom)


def open_in(view: View) -> QuerySet[Contradiction]:
    """Newest first. One is shown only while the reader is served all that it quotes."""

    def is_served(side: str) -> Q:
        return Q(Exists(Memory.objects.filter(view.servable, id=OuterRef(side))))

    found = Contradiction.objects.filter(
        is_served("first"),
        Q(second=None) | is_served("second"),
        space__in=view.spaces,
        status=Contradiction.Status.OPEN,
    )
    return found.select_related("first", "second", "space__soul").order_by("-created_at", "-id")


def access_contradiction(view: View, contradiction_id: UUID) -> Contradiction:
    found = open_in(view).filter(id=contradiction_id).first()
    if found is None:
        raise NotFound("No such open contradiction.")
    return found


def may_settle(view: View, found: Contradiction) -> bool:
    """Its owner; or, for a shared space, whoever reviews there."""
    return view.governs(found.space)


def described(view: View, found: Contradiction) -> ContradictionOut:
    soul = found.space.soul
    axioms = {digest_of(soul, axiom): axiom for axiom in soul.axioms}
    return ContradictionOut.of(
        found,
        scope=found.space.scopes,
        first=_side(found.first),
        second=found.second and _side(found.second),
        axiom=axioms.get(found.axiom_digest),
        may_settle=may_settle(view, found),
    )


def _side(memory: Memory) -> Side:
    return Side.of(memory, memory_id=memory.public_id)
