"""Erasing a company, across all souls, by a job that can stop and start again. Its people stay."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from governance.erasure.erasure import Erasure
from governance.erasure.participants import sweep
from governance.erasure.people import HOLD_RETRY, SLICE
from governance.erasure.sweeps import Gone
from memory.models import Memory, Space
from memory.services.spaces import lock_spaces
from orgs.access import Access, in_org
from orgs.locks import lock_for_erasure
from orgs.models import Company, Hold, Job
from orgs.selectors.companies import access_company
from orgs.selectors.oversight import ON_HOLD, is_on_hold
from orgs.selectors.records import latest_entry, receipt_of
from orgs.services.companies import ERASE_COMPANY_JOB
from orgs.services.data_keys import end_keys
from orgs.services.erasure_list import list_erasure, listed_names
from orgs.services.jobs import Postponed, enqueue, open_job
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Conflict


@in_org
def erase_company(access: Access, name: str) -> Job:
    """Close its memory at once, and queue the rest."""
    access.require_admin("erase a company")
    lock_org(access)
    company = access_company(access, name)
    lock_for_erasure(access, company=company)
    _require_no_hold(company)
    close_company(access, company)
    return open_job(ERASE_COMPANY_JOB, company.id).get()


@in_org
def close_company(access: Access, company: Company) -> None:
    """With no people and no grants, it is in nobody's view."""
    Company.objects.filter(id=company.id, closed_at=None).update(closed_at=timezone.now())
    company.people.update(company=None)
    company.grants.all().delete()
    enqueue(access, ERASE_COMPANY_JOB, company.id)
    journal(access, "company.erasure_requested", {"company": str(company.id)})
    list_erasure(
        access, closed_company=company.id, names=[listed_names(access).company(company.name)]
    )


def erase_company_slice(access: Access, company_id: UUID) -> bool:
    try:
        with org_transaction(access.org.id):
            if (company := lock_company_to_erase(access, company_id)) is None:
                return False
            _require_no_hold(company)
            return erase_some_of_company(access, company)
    except Conflict as hold:
        raise Postponed(hold.detail, HOLD_RETRY) from None


def lock_company_to_erase(access: Access, company_id: UUID) -> Company | None:
    lock_org(access)
    company = Company.objects.filter(id=company_id).first()
    lock_for_erasure(access, company=company)
    return company


def erase_some_of_company(access: Access, company: Company) -> bool:
    """One slice, counted in its job's result. Returns whether there is more."""
    job = open_job(ERASE_COMPANY_JOB, company.id)
    result: dict[str, Any] = job.get().result or {"memories": 0}
    spaces = Space.objects.filter(company=company)
    if memories := list(_memories_in(spaces).values_list("id", flat=True)[:SLICE]):
        erasure = Erasure(access, memories=memories)
        erasure.carry_out()
        result["memories"] += erasure.layers.total()
    else:
        lock_spaces(spaces)
        if not _memories_in(spaces).exists():  # Or a routine in one of them got in first.
            result |= _finish(access, company, result)
    job.update(result=result)
    return "receipt" not in result


def _memories_in(spaces: QuerySet[Space]) -> QuerySet[Memory]:
    return Memory.objects.filter(space__in=list(spaces.all()))


def _finish(access: Access, company: Company, counts: dict[str, Any]) -> dict[str, Any]:
    named = {"company": str(company.id)}
    asked = latest_entry("company.erasure_requested", company.id)
    sweep(access, Gone())
    counts = counts | end_keys(access, [company.id])
    company.delete()
    erased = journal(access, "company.erased", named | counts, actor=asked.actor if asked else None)
    receipt = receipt_of(access, erased)
    list_erasure(access, erased_company=named["company"])
    return counts | {"receipt": receipt.model_dump(mode="json")}


def _require_no_hold(company: Company) -> None:
    if is_on_hold(None) or Hold.objects.filter(company=company).exists():
        raise Conflict(ON_HOLD)
