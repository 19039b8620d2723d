"""Which memories lie within a pairing."""

from collections.abc import Collection

from governance.models import Carried, Peer
from memory.models import Memory
from orgs.scopes import Grants, Level


def covers(peer: Peer, scopes: Collection[str]) -> bool:
    """As a grant would, so that even `org:*` stops at the rooms of chat apps."""
    grants = Grants(dict.fromkeys(peer.scopes, Level.WRITE))
    return all(grants.covers(scope, Level.WRITE) for scope in scopes)


def within(peer: Peer, memories: Collection[Memory], rows: Collection[Carried]) -> list[Memory]:
    """One that is a person's, or is about them, needs their consent, unless it has travelled."""
    people = {m.space.owner_id or m.subject_id for m in memories} - {None}
    given = peer.consents.filter(person__in=people, is_given=True)
    agreed = {None, *given.values_list("person", flat=True)}
    known = {row.public_id for row in rows if row.is_known}

    def is_chosen(memory: Memory) -> bool:
        space = memory.space
        has_consent = (space.owner_id or memory.subject_id) in agreed
        return has_consent and not space.company_id and covers(peer, space.scopes)

    ours = (memory for memory in memories if memory.space.soul_id == peer.soul_id)
    return [memory for memory in ours if memory.public_id in known or is_chosen(memory)]
