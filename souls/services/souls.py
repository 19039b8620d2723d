"""A soul's birth, changes to who it is, and its retirement."""

from common.crypto import salted_digest
from orgs.access import Access, in_org
from orgs.models import Person
from orgs.scopes import WHOLE_ORG, Level, placed_in
from orgs.selectors.access import serving
from orgs.selectors.scopes import access_scope
from orgs.services.people import meet
from orgs.services.records import journal, start_records
from souls.did import new_did
from souls.dna import Dna
from souls.models import ROOT_ROLE, Relationship, Soul, SoulVersion, TrustChain
from souls.schemas import Blueprint, CoreEdit, CoreMemory
from souls.selectors.souls import access_soul, core_memory, require_changeable
from souls.services.chain import sign_on_chain


@in_org
def birth_soul(
    access: Access, blueprint: Blueprint, *, template: str = "", as_root: bool = False
) -> Soul:
    """Create a soul with its key, chain and first version. The caller journals it."""
    access.require_admin("create souls")
    scope = blueprint.scope or WHOLE_ORG
    access_scope(access, scope, need=Level.WRITE)
    dna = Dna(
        personality=blueprint.ocean,
        communication=blueprint.communication,
        biorhythms=blueprint.biorhythms,
    )
    persona = blueprint.persona or blueprint.personality or "I am {name}."
    soul = Soul(
        org=access.org,
        did=access.org.root_did if as_root else _unused_did(blueprint.name),
        name=blueprint.name,
        archetype=blueprint.archetype or "",
        role=ROOT_ROLE if as_root else blueprint.role or "",
        origin_story=blueprint.personality,
        prime_directive=blueprint.prime_directive,
        core_values=blueprint.values,
        dna=dna.model_dump(),
        persona=CoreEdit.of(persona=persona.replace("{name}", blueprint.name)).persona or "",
        skills=blueprint.skills,
        seed_domains=blueprint.seed_domains,
        social_battery=dna.biorhythms.social_battery,
        template=template,
        **placed_in([scope]),
    )
    version = _save_version(access, soul, "born")
    start_records(TrustChain, access.org, soul=soul)
    sign_on_chain(access, soul, "soul.born", version)
    return soul


@in_org
def edit_core(access: Access, reference: str, edit: CoreEdit) -> CoreMemory:
    """Change core memory. `human` is the named person's; for nobody, it is the soul's default."""
    soul = _soul_to_change(access, reference, "edit core memory")
    if edit.user_id:
        access = serving(access, meet(access, edit.user_id))
    before = (soul.persona, soul.human)
    signed: dict[str, object] = {}
    if edit.persona is not None:
        soul.persona = edit.persona
    if edit.human is not None and access.person:
        signed |= _save_human(soul, access.person, edit.human)
    elif edit.human is not None:
        soul.human = edit.human
    if (soul.persona, soul.human) != before:
        signed |= _save_version(access, soul, "core memory edited")
    result = core_memory(access, soul)
    if signed:
        sign_on_chain(access, soul, "soul.core_edited", signed)
    return result


@in_org
def retire_soul(access: Access, reference: str) -> Soul:
    """End a soul's working life. Its memories stay readable."""
    soul = _soul_to_change(access, reference, "retire souls")
    soul.lifecycle = Soul.Lifecycle.RETIRED
    sign_on_chain(access, soul, "soul.retired", _save_version(access, soul, "retired"))
    TrustChain.objects.filter(soul=soul).update(soul_is_retired=True)
    journal(access, "agent.retired", {"soul": str(soul.id)}, scope=soul.scopes)
    return soul


def _soul_to_change(access: Access, reference: str, action: str) -> Soul:
    soul_id = access_soul(access, reference).id
    access.require_admin(action)
    soul = Soul.objects.select_for_update(no_key=True).get(id=soul_id)
    require_changeable(soul)
    return soul


def _save_version(access: Access, soul: Soul, change: str) -> dict[str, object]:
    """Save the soul as its next version, and return what the chain should say of it."""
    soul.version += 1
    soul.save()
    version = SoulVersion.objects.create(
        org=access.org,
        soul=soul,
        number=soul.version,
        change=change,
        actor=access.actor,
        snapshot={field: getattr(soul, field) for field in Soul.VERSIONED},
    )
    return {"version": version.number, "digest": salted_digest(version.salt, version.snapshot)}


def _save_human(soul: Soul, person: Person, text: str) -> dict[str, object]:
    """Kept out of the soul's versions, which every admin can read."""
    relationship, _ = Relationship.objects.update_or_create(
        org_id=soul.org_id, soul=soul, person=person, defaults={"human": text}
    )
    digest = salted_digest(bytes(relationship.salt), text)
    return {"relationship": str(relationship.id), "human_digest": digest}


def _unused_did(name: str) -> str:
    # Six hex digits collide soon enough among thousands of namesakes.
    while Soul.objects.filter(did=(did := new_did(name))).exists():
        continue
    return did
