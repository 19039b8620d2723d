from uuid import UUID

from django.db.models import Q

from governance.erasure.participants import sweep
from governance.erasure.sweeps import Gone
from memory.learning.services.briefs import store_brief
from memory.media.storage import request_moves
from memory.models import Memory, Space, Trace
from memory.schemas import NewMemory
from memory.selectors.oversight import on_hold
from memory.services.remember import remember
from memory.services.spaces import lock_spaces
from memory.services.words import drop_indexes
from orgs.access import Access, in_org
from orgs.locks import lock_for_erasure
from orgs.screening import Screen
from orgs.selectors.oversight import ON_HOLD, require_no_hold
from orgs.services.data_keys import end_keys
from orgs.services.erasure_list import list_erasure
from orgs.services.orgs import lock_org
from orgs.services.records import journal, lock_head
from orgs.services.scopes import add_nodes, journal_nodes
from soulkeep.lib.errors import Conflict, Forbidden
from soulkeep.lib.prepared import fetch
from souls.models import Soul, TrustChain
from souls.schemas import Blueprint, NewSoul
from souls.selectors.souls import access_soul
from souls.selectors.templates import pick_template, visible_templates
from souls.services.birth import birth_soul

CORE_MEMORY_IMPORTANCE = 9


@in_org
def create_soul(access: Access, new: NewSoul, *, cause: UUID | None = None) -> Soul:
    """Create a soul with its first memories, from a template if one is named."""
    access.require_admin("create souls")
    blueprint: Blueprint = new
    slug, added = "", []
    if new.template:
        template = pick_template(visible_templates(access), new.template)
        blueprint, slug = template.filled_in(new), template.slug
        # A template brings its scope with it; one that the caller names might be a typo.
        if blueprint.scope and not new.scope:
            added = add_nodes(access, [blueprint.scope])
    soul = birth_soul(access, blueprint, template=slug)
    store_brief(soul, Screen.of(access.org).value(blueprint.brief, "brief"))
    if blueprint.first_memories:
        shared = {"scope": soul.scopes, "importance": CORE_MEMORY_IMPORTANCE}
        firsts = [NewMemory.of(content=text, **shared) for text in blueprint.first_memories]
        remember(access, str(soul.id), firsts)
    journal_nodes(access, added, cause=cause)
    journal(access, "agent.spawned", {"soul": str(soul.id)}, scope=soul.scopes, cause=cause)
    return soul


@in_org
def delete_soul(access: Access, reference: str) -> Soul:
    """With all its memory, everyone's, and its chain. Only the journal remembers it."""
    soul = access_soul(access, reference)
    access.require_admin("delete souls")
    if soul.is_root:
        raise Forbidden("The root soul governs the org; only `org destroy` removes it.")
    lock_org(access)
    require_no_hold(access, None)
    lock_for_erasure(access, soul_id=soul.id)
    lock_spaces(Space.objects.filter(soul=soul))
    if any(
        rows.filter(on_hold(), space__soul=soul).exists()
        for rows in (Memory.objects, Trace.objects)
    ):
        raise Conflict(ON_HOLD)
    soul = access_soul(access, str(soul.id))  # Again, now that no rival can delete it.
    remove_soul(access, soul)
    return soul


@in_org
def remove_soul(access: Access, soul: Soul) -> None:
    """The caller has checked that it may go, and holds the org's lock."""
    # The full lock, which also waits for whoever is adding a space to it.
    chain = lock_head(TrustChain, Q(soul=Soul.objects.select_for_update().get(id=soul.id)))
    fetch("SELECT soulkeep_delete_soul(%s)", [soul.id])
    drop_indexes([soul.id])
    request_moves(access)
    sweep(access, Gone([soul.id]))
    ended = {"soul": str(soul.id), "length": chain.length, "tip": chain.tip}
    journal(access, "soul.deleted", ended | end_keys(access, [soul.id]), scope=soul.scopes)
    list_erasure(access, deleted_soul=soul.id)
