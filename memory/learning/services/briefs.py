"""Telling a soul what to remember."""

from memory.learning.models import SoulBrief
from memory.learning.selectors.fields import brief_of
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.services.records import journal
from souls.briefs import Brief
from souls.models import Soul
from souls.selectors.souls import writable_soul


@in_org
def set_brief(access: Access, reference: str, brief: Brief) -> Brief:
    """Replace it whole. No value moves or goes: the brief only says which of them count."""
    soul = writable_soul(access, reference)
    access.require_admin("change a soul's brief")
    lock_against_erasure(access, soul.id)
    before = brief_of(soul).model_dump()
    if changed := [part for part, held in brief.model_dump().items() if held != before[part]]:
        store_brief(soul, brief)
        told = {"soul": str(soul.id), "changed": changed}
        journal(access, "soul.brief_changed", told, scope=soul.scopes)
    return brief


def store_brief(soul: Soul, brief: Brief) -> None:
    """The caller has the right to, has screened it, and journals it."""
    if brief.is_empty:
        SoulBrief.objects.filter(soul=soul).delete()
    else:
        SoulBrief.objects.update_or_create(
            org_id=soul.org_id, soul=soul, defaults=brief.model_dump()
        )
