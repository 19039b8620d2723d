"""The rows of each section of a person's download. `participants` says whose each is."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, cast

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet

from governance.models import Consent
from memory.agency.models import Task
from memory.agency.selectors.tasks import within_grants
from memory.context.models import Call, Feedback
from memory.context.selectors.calls import made_for
from memory.governing_schemas import VersionedMemory
from memory.models import Memory, Read, Review, Space, Trace
from memory.selectors.memories import inspectable_in
from memory.selectors.oversight import visible_reviews
from memory.selectors.spaces import View
from orgs.access import Access
from orgs.models import ApiKey, CompanyGrant, Connection, DirectoryUser, Opening, Person
from orgs.selectors.companies import visible_companies
from orgs.selectors.connections import visible_connections
from orgs.selectors.keys import visible_keys
from orgs.selectors.oversight import openings_of
from orgs.selectors.streams import every_row
from orgs.tenancy import org_transaction
from souls.models import Mutation, Relationship, Soul
from souls.selectors.evolution import visible_mutations
from souls.selectors.souls import visible_souls

Rows = Callable[[View], Iterable[object]]


class Shown(NamedTuple):
    section: str
    rows: Rows


def shaped(
    section: str, shape: Callable[[Any], object], rows: Callable[[View], QuerySet[Any]]
) -> Shown:
    def stream(view: View) -> Iterator[object]:
        found = rows(view)
        return map(shape, every_row(view.access, found if found.ordered else found.order_by("id")))

    return Shown(section, stream)


def _souls(access: Access) -> QuerySet[Soul]:
    """A member is shown even what souls that they can no longer use hold about them."""
    if access.key and not access.member:
        return visible_souls(access)
    confined_to = access.key and access.key.soul_ids
    return Soul.objects.filter(id__in=confined_to) if confined_to else Soul.objects.all()


def memories(view: View) -> Iterator[object]:
    souls = {space.id: space.soul.name for space in view.spaces}
    for row in every_row(view.access, inspectable_in(view)):
        yield {"soul": souls[row.space_id], **VersionedMemory.of_memory(row).model_dump()}


def core_of(held: Relationship) -> dict[str, object]:
    fields = ("human", "bond_strength", "interaction_count", "mood", "energy", "rapport")
    return {"soul": held.soul.name, **{field: getattr(held, field) for field in fields}}


def relationships(view: View) -> QuerySet[Relationship]:
    held = Relationship.objects.filter(person=view.access.person, soul__in=_souls(view.access))
    return held.select_related("soul")


def consent_of(consent: Consent) -> dict[str, object]:
    return {"soul": consent.peer.soul.name, "peer": consent.peer.name, "agreed": consent.is_given}


def consents(view: View) -> QuerySet[Consent]:
    theirs = Consent.objects.filter(person=view.access.person, peer__soul__in=_souls(view.access))
    return theirs.select_related("peer__soul")


def mutations(view: View) -> QuerySet[Mutation]:
    return visible_mutations(view.access).filter(person=view.access.person)


def reviews(view: View) -> QuerySet[Review]:
    return visible_reviews(view.access).filter(person=view.access.person)


def traces(view: View) -> QuerySet[Trace]:
    access, personal = view.access, [space for space in view.spaces if space.owner_id]
    readable = Space.objects.filter(access.shared.readable(), soul__in=visible_souls(access))
    theirs = Q(space__in=personal) | Q(subject=access.person, space__in=readable)
    return Trace.objects.filter(theirs).select_related("space")


def keys(view: View) -> QuerySet[ApiKey]:
    return visible_keys(view.access).filter(member=view.access.person)


def connections(view: View) -> QuerySet[Connection]:
    return visible_connections(view.access).filter(key__member__in=[view.access.person_id])


def listing_of(user: DirectoryUser) -> dict[str, object]:
    groups = [membership.group.name for membership in user.memberships.all()]
    return {
        "userName": user.name,
        "externalId": user.external_id,
        **user.attributes,
        "groups": groups,
    }


def listings(view: View) -> QuerySet[DirectoryUser]:
    """What the identity provider has said of them, which is no business of a service key's."""
    access = view.access
    theirs = DirectoryUser.objects.filter(person__in=[access.person_id])
    shown = theirs if access.is_admin or access.is_whole_member else theirs.none()
    return shown.prefetch_related("memberships__group")


def company_grant_of(grant: CompanyGrant) -> dict[str, str]:
    return {"company": grant.company.name, "level": grant.level}


def company_grants(view: View) -> QuerySet[CompanyGrant]:
    seen = visible_companies(view.access).values("id")
    grants = CompanyGrant.objects.filter(person__in=[view.access.person_id], company__in=seen)
    return grants.select_related("company")


def tasks(view: View) -> QuerySet[Task]:
    access = view.access
    theirs = Task.objects.filter(person__in=[access.person_id], soul__in=_souls(access))
    theirs = theirs.filter(within_grants(access))
    is_narrow = access.key and not (access.is_whole_member or access.is_admin)
    return (theirs.filter(key=access.key) if is_narrow else theirs).prefetch_related("steps")


def reads(view: View) -> QuerySet[Read]:
    """Others' reads name memories that a service key may not see."""
    access, found = view.access, Read.objects.filter(person=view.access.person)
    return found.filter(key_id=access.key.id) if access.key and not access.member else found


def calls(view: View) -> QuerySet[Call]:
    access = view.access
    theirs = made_for(access, access.person) if access.person else Q(person=None)
    found = Call.objects.filter(theirs, soul__in=_souls(access))
    return found.filter(actor=access.actor) if access.key and not access.member else found


def feedback(view: View) -> QuerySet[Feedback]:
    access = view.access
    given = Feedback.objects.filter(person__in=[access.person_id], soul__in=_souls(access))
    found = given.select_related("person")
    return found.filter(actor=access.actor) if access.key and not access.member else found


def openings(view: View) -> QuerySet[Opening]:
    return openings_of(view.access, cast(Person, view.access.person))


def typed(model: type[Model], section: str, kind: str, *fields: str, space: str = "space") -> Shown:
    """For a table of what a soul has worked out, in their own spaces or about the person."""

    def stream(view: View) -> Iterator[object]:
        if space:
            mine = Q(**{f"{space}__in": [s.id for s in view.spaces if not s.scopes]})
        else:
            mine = Q(person=view.access.person, soul__in=_souls(view.access))
        rows = model._default_manager.filter(mine)
        for key in {"memory", "anchor"} & {field.name for field in model._meta.concrete_fields}:
            closed = Memory.objects.filter(~view.needs_met, id=OuterRef(key))
            rows = rows.exclude(
                Exists(closed)
            )  # Its words are from a source that they cannot read.
        with org_transaction(view.access.org.id):
            every = rows.values(*fields, held_by=F(f"{space}__soul__name".lstrip("_")))
            found = {repr(row): row for row in every.iterator()}.values()
        return ({"soul": row.pop("held_by"), "type": kind, **row} for row in found)

    return Shown(section, stream)
