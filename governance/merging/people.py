"""Merging two people who are one human. `merge_people` is the only way in."""

from django.apps import apps

from governance.merging.memories import memories_of, merge_memories, souls_knowing
from governance.merging.rights import merge_rights
from governance.merging.schemas import Merge, Merged
from governance.models import Consent
from memory.context.models import Call, Feedback, Vote
from memory.feedback.services.merit import lock_merits, weigh_votes
from memory.inner_life.models import Outreach, ReplyCheck
from memory.learning.models import Run
from memory.models import Attachment, Read, Review
from orgs.access import Access, in_org
from orgs.locks import lock_people
from orgs.models import DirectoryUser, Hold, Job, Opening, Person
from orgs.selectors.keys import is_usable
from orgs.selectors.people import access_person
from orgs.services.accounts import delete_account_if_unused
from orgs.services.jobs import open_job
from orgs.services.members import ERASE_JOB, require_power_over
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Forbidden, Invalid, NotFound
from soulkeep.lib.gated import Gated
from souls.models import Mutation

# The columns that name a member as `Access.actor` does, but for signed records'.
_ACTORS = [
    *((model, field) for model in (Mutation, Review) for field in ("proposer", "decider")),
    *((model, "actor") for model in (Read, ReplyCheck, Call, Feedback, Vote)),
    (Vote, "voter"),
    *((model, "creator") for model in (Run, Job)),
]


@in_org
def merge_people(access: Access, merge: Merge) -> Merged:
    """All that is `user_id`'s becomes `into`'s, in one transaction. It cannot be undone."""
    access.require_admin("merge people")
    if merge.apply:
        lock_org(access)
        lock_people(access, _both(access, merge))
    gone, kept = _both(access, merge)
    _check(access, gone, kept)
    merged = _describe(gone, kept, applied=merge.apply)
    if merge.apply:
        _merge(access, gone, kept)
    return merged


def _both(access: Access, merge: Merge) -> tuple[Person, Person]:
    def named(field: str) -> Person:
        try:
            return access_person(access, getattr(merge, field))
        except NotFound as missing:
            raise NotFound.field(field, missing.detail) from None

    return named("user_id"), named("into")


def _check(access: Access, gone: Person, kept: Person) -> None:
    if gone == kept:
        raise Invalid.field("into", "Those are two names of one person.")
    if any(open_job(ERASE_JOB, person.id).exists() for person in (gone, kept)):
        raise Conflict("One of them is being erased.")
    if (gone.account_id and not kept.account_id) or (gone.is_member and not kept.is_member):
        raise Invalid.field("into", "The member must be the one who stays; swap the two.")
    if not gone.is_external and access.member in {gone, kept}:
        raise Forbidden("That would open another member's memory to you; ask another admin.")
    if gone.is_member:
        require_power_over(access, gone.role)
        require_power_over(access, kept.role)
    listed = DirectoryUser.objects.filter(is_provisioned=True)
    if listed.filter(person=kept) and any(user.is_active for user in listed.filter(person=gone)):
        raise Conflict(f"The identity provider has both; deactivate {gone.user_id} there first.")


def _describe(gone: Person, kept: Person, *, applied: bool) -> Merged:
    """Counts alone, so that a preview opens nobody's memory."""
    is_unproved = bool(gone.is_member and gone.account and gone.account.confined_to_id)
    keys = gone.keys.filter(is_usable()).count()
    leaves_company = gone.company and (kept.account_id or kept.company not in {None, gone.company})
    warnings = {
        f"{gone.user_id} will no longer sign in here.": gone.is_member,
        f"The role {gone.role} is not kept.": gone.is_member and gone.role != kept.role,
        f"The keys of {gone.user_id} end, as that address was never proved.": is_unproved and keys,
        f"They will no longer belong to {gone.company and gone.company.name}.": leaves_company,
        f"Only a key that acts for members can then serve {gone.user_id}.": gone.is_external
        and kept.is_member,
        f"{kept.user_id} is offboarded, so no key will open this memory.": kept.offboarded_at,
        f"{gone.user_id} has paused their memory, and it stays paused.": gone.is_paused,
    }
    return Merged(
        applied=applied,
        user_id=kept.user_id,
        role=kept.role or None,
        aliases=sorted(alias.name for alias in gone.aliases.all()),
        memories=memories_of(gone).count(),
        souls=souls_knowing(gone).count(),
        scopes=list(gone.grants.all()),
        keys=0 if is_unproved else keys,
        holds=Hold.objects.filter(person=gone).count(),
        warnings=[text for text, applies in warnings.items() if applies],
    )


def _merge(access: Access, gone: Person, kept: Person) -> None:
    merge_memories(access, gone, kept)
    merge_rights(access, gone, kept)
    _drop_repeats(gone, kept)
    _repoint(gone, kept)
    Person.objects.filter(id=kept.id).update(
        name=kept.name or gone.name,
        is_paused=kept.is_paused or gone.is_paused,
        former_ids=[*kept.former_ids, gone.id, *gone.former_ids],
    )
    if gone.account_id or access.member == kept:  # One member can now read what was another's.
        reason = f"Merged {gone.user_id} into {kept.user_id}."
        Opening.objects.create(org=access.org, person=kept, opener=access.member, reason=reason)
    journal(access, "user.merged", {"person": str(kept.id), "merged": str(gone.id)})
    account = gone.account
    gone.delete()
    if account:
        delete_account_if_unused(account)


def _drop_repeats(gone: Person, kept: Person) -> None:
    """Where a person has one of something, that of the one who stays stands."""
    Consent.objects.filter(person=gone).delete()  # It was not given for the other's memory.
    asked = Outreach.objects.filter(person=kept).values("soul")
    Outreach.objects.filter(person=gone, soul__in=asked).delete()
    own = Feedback.objects.filter(person=kept).values_list("receipt_id", "memory")
    rated = set(own)
    theirs = Feedback.objects.filter(person=gone).values_list("id", "receipt_id", "memory")
    repeats = [row[0] for row in theirs if row[1:] in rated]
    voted = lock_merits(
        set(Vote.objects.filter(feedback__in=repeats).values_list("memory", flat=True))
    )
    Feedback.objects.filter(id__in=repeats).delete()
    weigh_votes(voted)


def _repoint(gone: Person, kept: Person) -> None:
    """Every other reference, in any table, so that none is lost as the row goes."""
    for model in apps.get_models():
        for field in model._meta.fields:
            if field.related_model is Person and not issubclass(model, Gated):
                model._default_manager.filter(**{field.name: gone}).update(**{field.name: kept})
    for table, column in _ACTORS:
        table.objects.filter(**{column: f"person:{gone.id}"}).update(
            **{column: f"person:{kept.id}"}
        )
    for attachment in Attachment.objects.filter(people__contains=[gone.id]):
        attachment.people = sorted({*attachment.people, kept.id} - {gone.id})
        attachment.save(update_fields=["people"])
