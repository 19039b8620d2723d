"""A soul's birth, changes to who it is, and its retirement."""

from governance.services.mutations import propose
from orgs.access import Access, in_org
from orgs.policy import policy_of
from orgs.scopes import WHOLE_ORG, Level, placed_in
from orgs.selectors.access import serving
from orgs.selectors.scopes import access_scope
from orgs.services.people import get_or_create_person
from orgs.services.quotas import reserve_quota
from orgs.services.records import journal, start_records
from souls.did import new_did
from souls.dna import Dna
from souls.models import ROOT_ROLE, Soul, TrustChain
from souls.schemas import Blueprint, CoreEdit, CoreOutcome, NewMutation
from souls.selectors.evolution import current_value
from souls.selectors.souls import access_soul, core_memory
from souls.selectors.usage import count_souls
from souls.services.chain import sign_on_chain
from souls.services.versions import (
    check_continuity_gate,
    lock_changeable_soul,
    save_human,
    save_version,
)
from souls.traits import HUMAN


@in_org
def birth_soul(
    access: Access, blueprint: Blueprint, *, template: str = "", as_root: bool = False
) -> Soul:
    """Create a soul with its key, chain and first version. The caller journals it."""
    access.require_admin("create souls")
    reserve_quota(access, "souls", 0 if as_root else 1, count_souls)
    policy, prose = policy_of(access.org), ("persona", "personality", "prime_directive", "values")
    blueprint = blueprint.model_copy(
        update={name: policy.screened(getattr(blueprint, name), name) for name in prose}
    )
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
        did=access.org.root_did if as_root else unused_did(blueprint.name),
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
    version = save_version(access, soul, "born")
    start_records(TrustChain, access.org, soul=soul)
    sign_on_chain(access, soul, "soul.born", version)
    return soul


@in_org
def edit_core(access: Access, reference: str, edit: CoreEdit) -> CoreOutcome:
    """Change core memory, or for anyone but an admin propose to.

    `human` is the named person's; for nobody, it is the soul's default.
    """
    access.require_content()
    if edit.user_id:
        access = serving(access, get_or_create_person(access, edit.user_id))
    soul = lock_changeable_soul(access_soul(access, reference))
    policy = policy_of(access.org)
    texts = policy.screened(edit.model_dump(exclude={"user_id"}, exclude_none=True), "persona")
    signed: dict[str, object] = {}
    proposals, before = [], soul.snapshot
    for trait, text in texts.items():
        is_personal = trait == HUMAN and access.person is not None
        if not access.is_admin or (policy.separate_approver and not is_personal):
            if text != current_value(soul, trait, access.person):
                new = NewMutation.of(trait=trait, value=text, reason="An edit of core memory.")
                proposals.append(propose(access, soul, new))
        elif access.person and is_personal:
            signed |= save_human(access, soul, access.person, text)
        else:
            setattr(soul, trait, text)
    if soul.snapshot != before:
        signed |= check_continuity_gate(access, soul, soul.snapshot)
        signed |= save_version(access, soul, "core memory edited")
    if signed:
        sign_on_chain(access, soul, "soul.core_edited", signed)
    return CoreOutcome.of(core_memory(access, soul), proposals=proposals)


@in_org
def retire_soul(access: Access, reference: str) -> Soul:
    """End a soul's working life. Its memories stay readable."""
    soul = access_soul(access, reference)
    access.require_admin("retire souls")
    soul = lock_changeable_soul(soul)
    soul.lifecycle = Soul.Lifecycle.RETIRED
    sign_on_chain(access, soul, "soul.retired", save_version(access, soul, "retired"))
    TrustChain.objects.filter(soul=soul).update(soul_is_retired=True)
    journal(access, "agent.retired", {"soul": str(soul.id)}, scope=soul.scopes)
    return soul


def unused_did(name: str) -> str:
    # Six hex digits collide soon enough among thousands of namesakes.
    while Soul.objects.filter(did=(did := new_did(name))).exists():
        continue
    return did
