"""Orgs as they are seen before there is an Access."""

from django.db.models import Q
from django.utils.text import slugify

from orgs.models import Account, AccountOrg, Org
from soulkeep.lib.errors import Invalid, NotFound
from soulkeep.lib.schemas import as_uuid


def all_orgs() -> list[Org]:
    return list(Org.objects.order_by("created_at"))


def slug_of(name: str) -> str:
    return slugify(name, allow_unicode=True)[:200]


def choose_org(reference: str | None) -> Org:
    """The org with this name, slug or id; with no reference, the only org there is."""
    if reference:
        named = Q(slug=slug_of(reference)) | Q(id=as_uuid(reference))
        if org := Org.objects.filter(named).first():
            return org
        raise NotFound(f"There is no org {reference}; `soulkeep org list` shows them.")
    orgs = all_orgs()
    if not orgs:
        raise NotFound("There is no org yet; create one with `soulkeep org init`.")
    if len(orgs) > 1:
        slugs = ", ".join(org.slug for org in orgs[:10])
        raise Invalid(f"There are several orgs ({slugs}); choose with --org or SOULKEEP_ORG.")
    return orgs[0]


def orgs_of(account: Account) -> list[Org]:
    memberships = AccountOrg.objects.filter(account=account).select_related("org")
    return [membership.org for membership in memberships.order_by("org__is_demo", "org__name")]
