"""Who the soul is. A peer can only propose a change to that."""

from contextlib import suppress
from typing import Any

from governance.approvers import needs_second_approver
from governance.erasure.identity import without_matches
from governance.models import Peer
from governance.peers.envelopes import Keys
from governance.peers.messages import Identity, Offer
from orgs.access import Access
from orgs.scopes import placed_in
from orgs.screening import Screen
from orgs.services.erasure_list import listed_since, sentence_digester
from orgs.services.records import start_records
from soulkeep.lib.crypto import canonical_json
from soulkeep.lib.errors import Conflict, Invalid
from souls import traits
from souls.dna import Dna
from souls.models import ROOT_ROLE, Soul, TrustChain
from souls.schemas import NewMutation
from souls.services import proposals
from souls.services.birth import insert_soul
from souls.services.chain import sign_on_chain
from souls.services.versions import lock_soul


def identity_of(soul: Soul) -> dict[str, Any]:
    return {name: getattr(soul, name) for name in Identity.model_fields}


def trait_digests(keys: Keys, identity: dict[str, Any]) -> dict[str, str]:
    values = traits.flattened(identity)
    return {trait: keys.digest(canonical_json(values[trait])) for trait in traits.all_traits()}


def propose_changes(access: Access, peer: Peer, theirs: Identity) -> None:
    """Only what the peer has changed since it last told us, so a refusal here is final."""
    told = theirs.model_dump()
    digests = trait_digests(Keys.opened(peer.sealed_keys), told)
    changed = [trait for trait, digest in digests.items() if peer.traits.get(trait) != digest]
    if not changed:
        return
    soul, screen = lock_soul(peer.soul), Screen.lenient(access.org)
    values = traits.flattened(screen.value(_without_erased(access, soul, told)))
    for trait in changed:
        # It is so already, or the soul's own rules forbid it. Both are found before any write.
        with suppress(Conflict, Invalid):
            new = NewMutation.of(trait=trait, value=values[trait], reason=_reason(peer.name))
            proposals.propose(access, soul, new)
    peer.traits = digests
    peer.save(update_fields=["traits"])


def birth_from(access: Access, offer: Offer, name: str, peer_name: str) -> Soul:
    """Under the same DID. As with a file, a second approver must agree to who it is."""
    told = offer.identity.model_dump()
    is_withheld = needs_second_approver(access)
    blank = {"dna": Dna.of(personality={}, communication={}, biorhythms={}).model_dump()}
    soul = Soul(
        org=access.org,
        did=offer.did,
        name=name,
        role="" if offer.role == ROOT_ROLE else offer.role,
        skills=offer.skills,
        **(blank if is_withheld else told),
        **placed_in([offer.scope]),
    )
    screen = Screen.lenient(access.org)
    signed = insert_soul(access, soul, "followed", screen)
    start_records(TrustChain, access.org, soul=soul, signs_marks=True)
    sign_on_chain(access, soul, "soul.born", signed)
    if is_withheld:
        stated = {field: getattr(soul, field) for field in traits.IDENTITY_FIELDS}
        wanted = stated | screen.value(told)
        proposals.propose_setting(access, soul, traits.IDENTITY, wanted, _reason(peer_name))
    return soul


def _reason(peer_name: str) -> str:
    return f"It is so on the peer {peer_name}."


def _without_erased(access: Access, soul: Soul, told: dict[str, Any]) -> dict[str, Any]:
    listed = (each for erased in listed_since(access, None) for each in erased.sentences)
    digests = {d for each in listed if each.soul == soul.id for d in each.digests}
    digest = sentence_digester(access)
    return without_matches(told, lambda sentence: digest(sentence) in digests)
