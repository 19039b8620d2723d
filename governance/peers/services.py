"""Pairing, ending a pairing, and a person's consent."""

import re
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from governance.models import Carried, Consent, Peer
from governance.peers import calling
from governance.peers.bounds import covers
from governance.peers.envelopes import Keys, new_phrase
from governance.peers.identity import birth_from, trait_digests
from governance.peers.messages import Hello, Offer
from governance.peers.schemas import (
    ConsentChange,
    ConsentOut,
    Following,
    Invitation,
    NewInvitation,
)
from governance.peers.selectors import EXCHANGE_JOB, access_peer, describe, peers_asking
from governance.peers.tracking import catch_up, end, owe, save_rows
from memory.models import Memory, Source
from orgs.access import Access, in_org
from orgs.models import Job, Person
from orgs.scopes import Level
from orgs.selectors.access import on_behalf_of
from orgs.selectors.scopes import access_scope
from orgs.services.jobs import enqueue, enqueue_now, open_job
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.services.scopes import add_nodes, journal_nodes
from soulkeep.lib.crypto import BrokenSeal
from soulkeep.lib.errors import BadGateway, Conflict, Forbidden, Invalid, NotFound, Taken
from souls.models import Soul
from souls.selectors.souls import is_name_taken, require_changeable, writable_soul

PHRASE_LASTS = timedelta(hours=1)
MOST_PEERS = 50
NOT_THE_PEER = "What answered at that address does not hold the peer's key."
PAIR = "pair with another server"


@in_org
def invite(access: Access, reference: str, new: NewInvitation) -> Invitation:
    soul, phrase = writable_soul(access, reference), new_phrase()
    access.require_admin(PAIR)
    lock_org(access)
    for scope in new.scopes:
        try:
            access_scope(access, scope, need=Level.WRITE)
        except NotFound as missing:
            raise NotFound.field("scopes", missing.errors[0].message) from None
    peer = _add(
        Peer(org=access.org, soul=soul, name=new.name, scopes=sorted(set(new.scopes))),
        Keys.new(phrase),
        sends=True,
        receives=new.both_ways,
        people=new.people,
        expires_at=timezone.now() + PHRASE_LASTS,
    )
    journal_peer(access, peer, "peer.invited", **new.model_dump(exclude={"name"}))
    address = f"{settings.PUBLIC_URL}/peers/{access.org.id}/{peer.id}"
    return Invitation(peer=describe(access, peer), address=address, phrase=phrase)


def fetch_offer(access: Access, asked: Following) -> Offer:
    """With no transaction open. It does not use the phrase up."""
    access.require_admin(PAIR)
    if not re.search(r"/peers(/[0-9a-f-]{36}){2}$", asked.address):
        raise Invalid.field("address", "Give all of it, with the two ids after /peers/.")
    keys = Keys.new(asked.phrase)
    try:
        return keys.read_introduction(calling.call(asked.address, keys.introduce(Hello())), Offer)
    except BrokenSeal:
        raise Invalid.field("address", NOT_THE_PEER) from None
    except NotFound as unknown:
        raise Invalid.field("phrase", unknown.detail) from None
    except BadGateway as fault:
        raise Invalid.field("address", fault.detail) from None


@in_org
def follow(access: Access, asked: Following, offer: Offer) -> Peer:
    """A job then takes the invitation up, and fetches the soul's memory."""
    keys = Keys.new(asked.phrase)
    access.require_admin(PAIR)
    scopes = sorted(set(asked.scopes or offer.scopes))
    if not covers(Peer(scopes=offer.scopes), scopes):
        raise Invalid.field("scopes", f"Only these are offered: {', '.join(offer.scopes)}.")
    if asked.both_ways and not offer.both_ways:
        raise Invalid.field("both_ways", "The other server offers one way only.")
    if not keys.can_talk_to(offer.public_key):
        raise Invalid.field("address", NOT_THE_PEER)
    lock_org(access)
    known = _soul_already_here(asked, offer)
    added = add_nodes(access, scopes if known else [*scopes, offer.scope])
    soul = known or birth_from(access, offer, asked.soul or offer.name, asked.name)
    peer = _add(
        Peer(org=access.org, soul=soul, name=asked.name, url=asked.address, scopes=scopes),
        keys,
        public_key=offer.public_key,
        sends=asked.both_ways,
        receives=True,
        people=offer.people,
        had_soul=known is not None,
        traits={} if known else trait_digests(keys, offer.identity.model_dump()),
        version_agreed=0 if known else soul.version,
    )
    enqueue(access, EXCHANGE_JOB, peer.id)
    journal_nodes(access, added)
    cause = journal_peer(access, peer, "peer.followed", scopes=scopes, sends=peer.sends)
    if not known:
        journal(access, "agent.spawned", {"soul": str(soul.id)}, scope=soul.scopes, cause=cause)
    return peer


def _soul_already_here(asked: Following, offer: Offer) -> Soul | None:
    """A host can claim any DID, so it reaches a soul of ours only if the admin names that."""
    soul = Soul.objects.filter(did=offer.did).first()
    if soul and (asked.soul or "").casefold() not in {soul.name.casefold(), str(soul.id)}:
        raise Conflict.field("soul", f"It is here already; name {soul.name} to keep that in step.")
    if soul:
        require_changeable(soul)
    elif is_name_taken(name := asked.soul or offer.name):
        raise Taken.field("soul", f"Another soul here is called {name}; give this one a name.")
    return soul


def _add(peer: Peer, keys: Keys, **fields: object) -> Peer:
    others = Peer.objects.filter(soul=peer.soul, ended_at=None)
    others.filter(name=peer.name, expires_at__lte=timezone.now()).delete()
    if others.filter(name=peer.name).exists():
        raise Taken.field("name", "The soul has a peer of this name.")
    if others.count() >= MOST_PEERS:
        raise Conflict(f"A soul can have {MOST_PEERS} peers; end one first.")
    for name, value in (fields | {"sealed_keys": keys.sealed()}).items():
        setattr(peer, name, value)
    peer.save()
    return peer


@in_org
def end_pairing(access: Access, reference: str) -> Peer:
    """Each side keeps what it has. The row stays, so that receipts can say who was not told."""
    peer = access_peer(access, reference)
    lock_org(access)
    peer = _locked(peer.id)
    if peer.paired_at is None:
        Peer.objects.filter(id=peer.id).delete()
    else:
        catch_up(peer)
        peer.carried.filter(erased_at=None).delete()
        peer.consents.all().delete()
        peer.ended_at, peer.sealed_keys, peer.traits = timezone.now(), None, {}
        peer.save()
    journal_peer(access, peer, "peer.ended")
    return peer


@in_org
def request_exchange(access: Access, reference: str) -> Job:
    """What the peer would not take is then offered again at once."""
    peer = _locked(access_peer(access, reference).id)
    if not peer.url:
        raise Conflict("This server is the host; only the follower can start an exchange.")
    peer.carried.filter(is_due=True).update(retry_at=None)
    enqueue_now(access, EXCHANGE_JOB, peer.id)
    return open_job(EXCHANGE_JOB, peer.id).get()


@in_org
def start_exchanges(access: Access) -> None:
    for peer in Peer.objects.filter(ended_at=None).exclude(url="").order_by("id"):
        enqueue(access, EXCHANGE_JOB, peer.id)


@in_org
def set_consent(access: Access, peer_id: UUID, change: ConsentChange) -> ConsentOut:
    """Withdrawing has the peer erase its copies."""
    served = on_behalf_of(access, change.user_id)
    served.require_content()
    if (person := served.person) is None:
        raise NotFound.field("user_id", "No such person.")
    if not peers_asking(served, person).filter(id=peer_id).exists():
        raise NotFound("No such peer.")
    if change.agreed and person.account_id and not access.is_whole_member:
        raise Forbidden("A member agrees for themselves, in My memory or with their own key.")
    peer = _locked(peer_id)
    Consent.objects.update_or_create(
        org=access.org, peer=peer, person=person, defaults={"is_given": change.agreed}
    )
    (_release if change.agreed else _withdraw)(peer, person)
    action = "peer.agreed" if change.agreed else "peer.withdrawn"
    journal_peer(access, peer, action, person=str(person.id))
    return ConsentOut(peer_id=peer.id, peer=peer.name, soul=peer.soul.name, agreed=change.agreed)


def _memories_of(peer: Peer, person: Person) -> Q:
    """Theirs and those about them, and what was drawn from any of these."""
    theirs = Memory.objects.filter(
        Q(space__owner=person) | Q(subject=person), space__soul=peer.soul_id
    )
    drawn = Source.objects.filter(source__in=theirs).values("memory__public_id")
    return Q(public_id__in=theirs.values("public_id")) | Q(public_id__in=drawn)


def _release(peer: Peer, person: Person) -> None:
    peer.carried.filter(_memories_of(peer, person), fate="").update(is_due=True, retry_at=None)


def _withdraw(peer: Peer, person: Person) -> None:
    sent = peer.carried.filter(_memories_of(peer, person), fate="", is_known=True)
    for row in (rows := list(sent) if peer.sends else []):
        end(row, Carried.Fate.WITHDRAWN)
        owe(row, timezone.now())
    save_rows(rows)


def _locked(peer_id: UUID) -> Peer:
    peers = Peer.objects.select_for_update(no_key=True, of=["self"]).select_related("soul")
    if (peer := peers.filter(id=peer_id, ended_at=None).first()) is None:
        raise Conflict("This pairing has ended.")
    return peer


def journal_peer(access: Access, peer: Peer, action: str, **more: object) -> UUID:
    about = {"peer": str(peer.id), "soul": str(peer.soul_id)}
    return journal(access, action, about | more, scope=peer.soul.scopes)
