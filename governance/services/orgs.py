from memory.services.rebuilding import follow_language
from orgs.access import Access, in_org
from orgs.models import Org
from orgs.schemas import OrgChange
from orgs.services.orgs import lock_org
from orgs.services.records import journal


@in_org
def change_org(access: Access, change: OrgChange) -> None:
    """Set the org's time zone or language. A new language indexes its memories again."""
    access.require_admin("change the org's settings")
    org = access.org
    lock_org(access)
    asked = change.model_dump(exclude_none=True)
    changed = {name: value for name, value in asked.items() if value != getattr(org, name)}
    if not changed:
        return
    Org.objects.filter(id=org.id).update(**changed)
    org.refresh_from_db()
    if "language" in changed:
        follow_language(access)
    journal(access, "org.changed", changed)
