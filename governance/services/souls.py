from uuid import UUID

from memory.schemas import NewMemory
from memory.services.remember import remember
from orgs.access import Access, in_org
from orgs.services.records import journal
from orgs.services.scopes import add_nodes, journal_nodes
from souls.models import Soul
from souls.schemas import Blueprint, NewSoul
from souls.selectors.templates import pick_template, visible_templates
from souls.services.souls import birth_soul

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
    if blueprint.core_memories:
        shared = {"scope": soul.scopes, "importance": CORE_MEMORY_IMPORTANCE}
        firsts = [NewMemory.of(content=text, **shared) for text in blueprint.core_memories]
        remember(access, str(soul.id), firsts)
    journal_nodes(access, added, cause=cause)
    journal(access, "agent.spawned", {"soul": str(soul.id)}, scope=soul.scopes, cause=cause)
    return soul
