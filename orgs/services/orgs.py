from collections.abc import Mapping

from django.db import IntegrityError

from orgs.access import Access, in_org
from orgs.models import Account, AccountOrg, DueJob, Journal, Org, Scope, Tally
from orgs.policy import policy_of
from orgs.schemas import NewOrg
from orgs.scopes import ROOT
from orgs.screening import Screen
from orgs.selectors.orgs import slug_of
from orgs.services.data_keys import create_org_key, destroy_keys
from orgs.services.erasure_list import list_erasure
from orgs.services.records import journal, start_records
from soulkeep.lib.errors import Conflict, Invalid
from soulkeep.lib.prepared import fetch


def draft_org(new: NewOrg, *, root_did: str, is_demo: bool) -> Org:
    """An org with an id but no row, so that a transaction can be opened under that id."""
    slug = slug_of(new.name)
    if not slug:
        raise Invalid.field("name", "Must have a letter or a digit.")
    return Org(
        name=new.name,
        slug=slug,
        purpose=new.purpose,
        values=new.values,
        root_did=root_did,
        time_zone=new.time_zone,
        language=new.language,
        is_demo=is_demo,
    )


@in_org
def establish_org(access: Access, seed: bytes | None = None) -> None:
    """Store a drafted org, with its root scope and its empty journal."""
    org = access.org
    Screen.of(org).row(org)
    create_org_key(org)
    try:
        org.save(force_insert=True)
    except IntegrityError:
        raise Conflict(f"There is already an org named {org.name}; choose another name.") from None
    Scope.objects.create(org=org, name=ROOT)
    start_records(Journal, org, seed=seed)


def delete_org(access: Access) -> None:
    """With its records, and the accounts that were made for it. The caller has checked why."""
    org_id = access.org.id
    fetch("SELECT soulkeep_destroy_org()")
    DueJob.objects.filter(org=org_id).delete()
    Tally.objects.filter(org=org_id).delete()
    AccountOrg.objects.filter(org=org_id).delete()
    Account.objects.filter(confined_to=org_id).delete()
    list_erasure(access, is_org_destroyed=True)
    destroy_keys(access, [org_id])


def lock_org(access: Access) -> None:
    """Take turns with the org's other rare changes, and read its row afresh. The first lock."""
    access.org.refresh_from_db(from_queryset=Org.objects.select_for_update(no_key=True))


def save_policy(access: Access, given: Mapping[str, object]) -> None:
    """The caller has checked the right to it, and holds the org's lock."""
    before = policy_of(access.org).model_dump()
    if changed := {name: value for name, value in given.items() if value != before[name]}:
        access.org.policy = before | changed
        access.org.save(update_fields=["policy"])
        # The notice is someone's words, which the journal never holds.
        earlier = {name: before[name] for name in changed if name != "notice"}
        told = changed | {"notice": "notice" in changed, "before": earlier}
        journal(access, "policy.changed", told)
