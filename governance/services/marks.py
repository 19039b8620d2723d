"""Catching up a chain of format 1, which signed what memories say but not their states or marks.

It signs them as they stand, a slice at a time, and from then on `verify` holds them to that.
"""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memory.lifecycle import Changing
from memory.models import Memory
from memory.selectors.derivations import spaces_of_copies
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.services.jobs import enqueue
from orgs.services.orgs import lock_org
from orgs.signing import IMPORTED
from souls.models import Relationship, Soul, TrustChain
from souls.services.chain import SIGNS_MARKS, sign_on_chain, signed_humans
from souls.services.versions import lock_soul

SIGN_MARKS_JOB = "sign_marks"
SIGNED = "marks.signed"
SLICE = 1000


@in_org
def request_missing_marks(access: Access) -> None:
    behind = TrustChain.objects.filter(signs_marks=False).order_by("soul")
    for soul_id in behind.values_list("soul", flat=True):
        enqueue(access, SIGN_MARKS_JOB, soul_id)


@in_org
def sign_marks(access: Access, soul_id: UUID) -> bool:
    """Its place is kept in the chain, so no change to a table can have anything signed twice."""
    lock_org(access)
    chain = (
        TrustChain.objects.filter(soul=soul_id, signs_marks=False).select_related("soul").first()
    )
    if chain is None:
        return False
    last = chain.entries.filter(action__in=[SIGNED, "soul.born", IMPORTED]).latest("seq").payload
    if SIGNS_MARKS not in last:
        if ids := list(_unsigned(chain, last).values_list("id", flat=True)[:SLICE]):
            _sign_memories(access, chain.soul, ids)
            return True
        held = Relationship.objects.filter(soul=lock_soul(chain.soul)).exclude(human="")
        sign_on_chain(access, chain.soul, SIGNED, signed_humans(held) | {SIGNS_MARKS: True})
    TrustChain.objects.filter(id=chain.id).update(signs_marks=True)
    return False


def _unsigned(chain: TrustChain, last: dict[str, Any]) -> QuerySet[Memory]:
    memories = Memory.objects.filter(space__soul=chain.soul_id).order_by("space", "id")
    if "reached" not in last:
        return memories
    space, reached = (
        last["space"],
        memories.filter(public_id=last["reached"]).first(),
    )
    return memories.filter(Q(space__gt=space) | Q(space=space, id__gt=reached.id if reached else 0))


def _sign_memories(access: Access, soul: Soul, ids: list[int]) -> None:
    memories = Memory.objects.filter(id__in=ids).select_related("space").order_by("space", "id")
    lock_spaces([*(memory.space for memory in memories), *spaces_of_copies(ids)])
    found = list(memories.all())
    reached = {"space": str(found[-1].space_id), "reached": str(found[-1].public_id)}
    with Changing(access, soul, SIGNED, **reached) as changing:
        changing.catch_up(found)
