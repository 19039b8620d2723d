"""What a rehearsal is made of. None of it is any one person's, not even the reviewer's."""

from copy import copy
from dataclasses import replace
from uuid import UUID

from governance.models import SavedQuestion
from governance.rehearsal.schemas import Prompts
from memory.context.prompting import system_prompt
from memory.learning.schemas.learning import SelfModel
from memory.selectors.spaces import View, open_view
from orgs.access import Access, in_org
from soulkeep.lib.errors import Conflict, Forbidden
from souls import traits
from souls.models import Mutation, Soul
from souls.schemas import CoreMemory, SoulOut
from souls.selectors.evolution import access_mutation, changes_in, may_decide
from souls.selectors.souls import access_soul
from souls.selectors.state import state_of


def can_be_rehearsed(mutation: Mutation) -> bool:
    """The others change no prompt, or only one person's."""
    is_personal = mutation.trait == traits.HUMAN and mutation.person_id is not None
    is_setting = mutation.trait in traits.SETTINGS and mutation.trait != traits.IDENTITY
    return not (is_personal or is_setting)


@in_org
def access_rehearsable(access: Access, mutation_id: UUID) -> Mutation:
    mutation = access_mutation(access, mutation_id)
    if not may_decide(access, mutation):
        raise Forbidden("Only those who may decide a proposal can rehearse it.")
    if mutation.status != Mutation.Status.PENDING:
        raise Conflict(f"This proposal is {mutation.status}; only one that waits is rehearsed.")
    if not can_be_rehearsed(mutation):
        raise Conflict("This proposal is of a setting or of one person, and so has no rehearsal.")
    return mutation


@in_org
def prompts_for(access: Access, mutation: Mutation) -> Prompts:
    soul = mutation.soul
    candidate = traits.with_changes(soul.snapshot, changes_in([mutation])[mutation.id])
    return Prompts(
        prompt_before=_prompt(access, soul, soul.snapshot),
        prompt_after=_prompt(access, soul, candidate),
    )


def shared_part(access: Access, soul: Soul) -> View:
    """What the reviewer may read, less their own memory and what is served to them alone."""
    view = open_view(access, str(soul.id), None)
    shared = [space for space in view.spaces if not (space.owner_id or space.company_id)]
    return view._replace(access=replace(view.access, person=None), spaces=shared)


@in_org
def access_reviewed_soul(access: Access, reference: str) -> Soul:
    soul = access_soul(access, reference)
    if not access.may_review(soul.scopes):
        raise Forbidden("A soul's saved questions are for those who may decide its proposals.")
    return soul


@in_org
def saved_questions(access: Access, reference: str) -> list[str]:
    saved = SavedQuestion.objects.filter(soul=access_reviewed_soul(access, reference))
    return list(saved.order_by("position").values_list("text", flat=True))


def _prompt(access: Access, soul: Soul, snapshot: traits.Snapshot) -> str:
    """As for a stranger, and with nothing that was learnt from anyone."""
    soul = copy(soul)
    for field, value in snapshot.items():
        setattr(soul, field, value)
    core = CoreMemory(persona=soul.persona, human=soul.human)
    described = SoulOut.of_soul(soul, state_of(access, soul, soul), core)
    return system_prompt(described, SelfModel(self_images=[], self_insight=None), profile="")
