"""Answering a follower. The host never calls out."""

from uuid import UUID

from django.utils import timezone

from governance.models import Peer
from governance.peers.bounds import covers
from governance.peers.envelopes import UNDER_PHRASE, Keys
from governance.peers.identity import identity_of, trait_digests
from governance.peers.messages import Answer, Call, Hello, Identity, Offer
from governance.peers.receiving import receive
from governance.peers.selectors import locked_peer
from governance.peers.sending import make_batch, note_outcome
from governance.peers.services import journal_peer
from governance.peers.tracking import start_over
from orgs.access import Access, in_org
from orgs.models import Org
from orgs.tenancy import org_transaction
from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import Conflict, NotFound

UNKNOWN = "No such pairing: it has ended, or its phrase is wrong, used or expired."


def answer(org_id: UUID, peer_id: UUID, sent: bytes) -> bytes:
    """A wrong key and an unknown pairing look alike."""
    if (org := Org.objects.filter(id=org_id).first()) is None:
        raise NotFound(UNKNOWN)
    with org_transaction(org.id):
        peers = Peer.objects.filter(id=peer_id, url="", ended_at=None)
        if (peer := peers.select_related("soul").first()) is None:
            raise NotFound(UNKNOWN)
    access, keys = Access.operator(org), Keys.opened(peer.sealed_keys)
    try:
        if sent.startswith(UNDER_PHRASE):
            return keys.introduce(_greet(access, peer, keys, keys.read_introduction(sent, Hello)))
        call = keys.unwrap(sent, peer.public_key, Call)
    except BrokenSeal:
        raise NotFound(UNKNOWN) from None
    return keys.wrap(_exchange(access, peer, keys, call), peer.public_key)


@in_org
def _greet(access: Access, peer: Peer, keys: Keys, hello: Hello) -> Offer:
    """Whoever took it up may say so again, in case our answer was lost. Nobody else is heard."""
    peer = locked_peer(peer)
    is_expired = peer.expires_at is not None and peer.expires_at <= timezone.now()
    if is_expired or peer.public_key not in {"", hello.public_key}:
        raise NotFound(UNKNOWN)
    soul, identity = peer.soul, identity_of(peer.soul)
    if hello.public_key and not peer.public_key:
        if not (keys.can_talk_to(hello.public_key) and hello.scopes and covers(peer, hello.scopes)):
            raise Conflict("That is not what was offered.")
        peer.public_key, peer.scopes, peer.had_soul = hello.public_key, hello.scopes, hello.has_soul
        peer.receives, peer.traits = peer.receives and hello.sends, trait_digests(keys, identity)
        peer.paired_at, peer.expires_at = timezone.now(), None
        peer.save()
        journal_peer(access, peer, "peer.paired", scopes=peer.scopes, receives=peer.receives)
    return Offer.model_construct(
        public_key=keys.public,
        did=soul.did,
        name=soul.name,
        role=soul.role,
        scope=soul.scope,
        skills=soul.skills,
        identity=Identity.parse(identity),
        scopes=peer.scopes,
        both_ways=peer.receives,
        people=peer.people,
    )


def _exchange(access: Access, peer: Peer, keys: Keys, call: Call) -> Answer:
    with org_transaction(access.org.id):
        peer = locked_peer(peer)
        if call.number <= peer.number:
            raise Conflict("That call has been made before, or the caller's clock has gone back.")
        if not peer.answered <= call.answered <= peer.number:
            start_over(access, peer)
            peer.epoch = call.number
        elif call.outcome and call.outcome.number == peer.number:
            note_outcome(peer, call.outcome)
        peer.number, peer.answered, peer.heard_at = call.number, call.answered, timezone.now()
        if keys.phrase:
            peer.sealed_keys = Keys(seed=keys.seed).sealed()
        peer.save()
    outcome = receive(access, peer, call.batch, call.number)
    with org_transaction(access.org.id):
        batch = make_batch(locked_peer(peer), call.number)
    return Answer(number=call.number, epoch=peer.epoch, outcome=outcome, batch=batch)
