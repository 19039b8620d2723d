"""The follower's job: trading batches with its host until neither has more."""

import time
from uuid import UUID

from django.utils import timezone

from governance.models import Peer
from governance.peers import calling
from governance.peers.envelopes import Keys
from governance.peers.messages import Answer, Call, Hello, Offer, Outcome
from governance.peers.receiving import receive
from governance.peers.selectors import locked_peer
from governance.peers.sending import make_batch, note_outcome
from governance.peers.services import NOT_THE_PEER
from governance.peers.tracking import start_over
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import BadGateway, Refusal

TURN_SECONDS = 20


def exchange(access: Access, peer_id: UUID) -> bool:
    """A break is shown on the peer, and not as a failed job: the next one goes on from there."""
    following = Peer.objects.filter(id=peer_id, ended_at=None).exclude(url="")
    with org_transaction(access.org.id):
        if (peer := following.first()) is None:
            return False
    try:
        return _take_turn(access, peer)
    except Refusal as refusal:
        with org_transaction(access.org.id):
            following.update(error=refusal.detail)
        return False


def _take_turn(access: Access, peer: Peer) -> bool:
    keys, deadline = Keys.opened(peer.sealed_keys), time.monotonic() + TURN_SECONDS
    try:
        if keys.phrase:
            _take_up(access, peer, keys)
        outcome, has_more = None, True
        while has_more and time.monotonic() < deadline:
            peer, outcome, has_more = _trade(access, peer, keys, outcome)
    except BrokenSeal:
        raise BadGateway(NOT_THE_PEER) from None
    return has_more


def _take_up(access: Access, peer: Peer, keys: Keys) -> None:
    """Only now that our side is stored, so that no break can use a phrase up for nothing."""
    hello = Hello(
        public_key=keys.public, scopes=peer.scopes, sends=peer.sends, has_soul=peer.had_soul
    )
    keys.read_introduction(calling.call(peer.url, keys.introduce(hello)), Offer)
    with org_transaction(access.org.id):
        peer = locked_peer(peer)
        peer.sealed_keys, peer.paired_at = Keys(seed=keys.seed).sealed(), timezone.now()
        peer.save()


def _trade(
    access: Access, peer: Peer, keys: Keys, outcome: Outcome | None
) -> tuple[Peer, Outcome | None, bool]:
    with org_transaction(access.org.id):
        peer = locked_peer(peer)
        # By the clock, so that it still rises after a restore.
        peer.number = max(peer.number + 1, time.time_ns() // 1000)
        peer.save(update_fields=["number"])
        batch = make_batch(peer, peer.number)
    call = Call(number=peer.number, answered=peer.answered, outcome=outcome, batch=batch)
    answered = calling.call(peer.url, keys.wrap(call, peer.public_key))
    answer = keys.unwrap(answered, peer.public_key, Answer)
    if answer.number != call.number:
        raise BrokenSeal
    with org_transaction(access.org.id):
        peer = locked_peer(peer)
        if is_restored := answer.epoch != peer.epoch:
            start_over(access, peer)
        elif answer.outcome:
            note_outcome(peer, answer.outcome)
        peer.epoch, peer.answered = answer.epoch, call.number
        peer.heard_at, peer.error = timezone.now(), ""
        peer.save()
    taken = receive(access, peer, answer.batch, call.number)
    # What we have taken is answered for at once, and what it set off here is sent on.
    has_news = is_restored or not (answer.batch.is_empty and answer.outcome)
    return peer, taken, has_news or batch.has_more or answer.batch.has_more
