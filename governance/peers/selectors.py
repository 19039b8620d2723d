"""Peers' states, who has agreed, and who has confirmed an erasure."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from governance.models import Consent, Peer
from governance.peers.messages import Obstacle
from governance.peers.schemas import ConsentOut, PeerOut, State
from governance.peers.tracking import FORGET, REDACT, entries_of
from orgs.access import Access, in_org
from orgs.models import JournalEntry, Person
from orgs.oversight_schemas import Confirmation, Receipt
from orgs.selectors.access import on_behalf_of
from orgs.selectors.records import receipt_of
from soulkeep.lib.errors import Conflict, Interrupted, NotFound
from soulkeep.lib.schemas import as_uuid
from souls.selectors.souls import visible_souls

EXCHANGE_JOB = "exchange_with_peer"
QUIET = timedelta(minutes=5)
ERASURES = ("memory.forgotten", "user.erased", "user.mentions_redacted")

_OWED = Q(erased_at__isnull=False, confirmed_at=None)


def visible_peers(access: Access) -> QuerySet[Peer]:
    access.require_admin("manage peers")
    return Peer.objects.select_related("soul").order_by("created_at", "id")


@in_org
def access_peer(access: Access, reference: str) -> Peer:
    """By its id; or, unless it has ended, by its name."""
    peer_id = as_uuid(reference)
    named = Q(id=peer_id) if peer_id else Q(name=reference, ended_at=None)
    found = list(visible_peers(access).filter(named))
    if len(found) > 1:
        raise Conflict("Several souls have a peer of that name; use its id.")
    if not found:
        raise NotFound("No such peer.")
    return found[0]


def locked_peer(peer: Peer) -> Peer:
    """As it is now, unless a later exchange has begun. Its lock comes next after the org's."""
    same = Peer.objects.filter(id=peer.id, number=peer.number, ended_at=None)
    found = same.select_for_update(no_key=True, of=["self"]).select_related("soul").first()
    if found is None:
        raise Interrupted("The pairing has ended, or a later exchange has begun.")
    return found


@in_org
def describe(access: Access, peer: Peer) -> PeerOut:
    rows = peer.carried.all() if peer.sends else peer.carried.none()
    open_rows = rows.filter(Q(is_due=True) | Q(offered_in__isnull=False))
    obstacles = dict(rows.exclude(obstacle="").values_list("obstacle").annotate(Count("obstacle")))
    is_read = peer.ended_at or not peer.sends
    waiting = open_rows.count() + (0 if is_read else _unread(peer).count())
    return PeerOut.of(
        peer,
        soul=peer.soul.name,
        address=peer.url or None,
        state=_state_of(peer, waiting),
        error=peer.error or None,
        waiting=0 if peer.ended_at else waiting,
        erasures_waiting=rows.filter(_OWED).count(),
        obstacles={str(Obstacle(name)): count for name, count in obstacles.items()},
    )


def _unread(peer: Peer) -> QuerySet[Any]:
    return entries_of(peer).filter(seq__gte=peer.read_to)


def _state_of(peer: Peer, waiting: int) -> State:
    now = timezone.now()
    if peer.ended_at:
        return "ended"
    if peer.expires_at:
        return "invited" if peer.expires_at > now else "expired"
    if peer.error or now - (peer.heard_at or peer.paired_at or peer.created_at) > QUIET:
        return "out_of_touch"
    if not peer.heard_at:
        return "pairing"
    return "behind" if waiting else "in_step"


def peers_asking(access: Access, person: Person) -> QuerySet[Peer]:
    """Those to which the person may agree; and those to which they have, whatever they see now."""
    answered = Consent.objects.filter(person=person).values("peer")
    seen = Q(soul__in=visible_souls(access))
    seen |= Q(id__in=answered) if access.is_whole_member else Q()
    peers = Peer.objects.filter(seen, people=True, ended_at=None, paired_at__isnull=False)
    return peers.select_related("soul").order_by("created_at", "id")


@in_org
def consents_of(access: Access, user_id: str | None) -> list[ConsentOut]:
    served = on_behalf_of(access, user_id)
    served.require_content()
    if (person := served.person) is None:
        raise NotFound.field("user_id", "No such person.")
    given = set(Consent.objects.filter(person=person, is_given=True).values_list("peer", flat=True))
    return [
        ConsentOut(peer_id=peer.id, peer=peer.name, soul=peer.soul.name, agreed=peer.id in given)
        for peer in peers_asking(served, person)
    ]


@in_org
def access_receipt(access: Access, entry_id: UUID) -> Receipt:
    """For whoever asked for the erasure, and for auditors."""
    entries = JournalEntry.objects.filter(id=entry_id, action__in=ERASURES)
    if not (entries if access.may_audit else entries.filter(actor=access.actor)).exists():
        raise NotFound("No such receipt.")
    return erasure_receipt(access, entry_id)


@in_org
def erasure_receipt(access: Access, entry_id: UUID) -> Receipt:
    """With how each peer stands now. One confirms when it has done this and all earlier ones."""
    receipt, entry = receipt_of(access, entry_id), JournalEntry.objects.get(id=entry_id)
    at, soul_id = entry.timestamp, entry.payload.get("soul")
    peers = Peer.objects.filter(paired_at__lte=at, soul__in=visible_souls(access))
    peers = peers.filter(soul=soul_id) if soul_id else peers
    for peer in peers.order_by("created_at", "id"):
        earlier = peer.carried.filter(erased_at__lte=at)
        is_unread = _unread(peer).filter(action__in=[FORGET, REDACT], timestamp__lte=at).exists()
        is_done = not is_unread and not earlier.filter(_OWED).exists()
        last = earlier.aggregate(last=Max("confirmed_at"))["last"]
        receipt.peers.append(
            Confirmation(
                id=peer.id,
                name=peer.name,
                state="confirmed" if is_done else "waiting" if _is_told(peer) else "not_told",
                confirmed_at=max(at, last or at) if is_done else None,
            )
        )
    return receipt


def _is_told(peer: Peer) -> bool:
    return peer.sends and not peer.ended_at
