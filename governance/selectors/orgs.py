from django.conf import settings

from governance.schemas import Backlog, Fleet, OrgStatus
from memory.facts.waiting import A_PAUSE
from memory.selectors.memories import count_unembedded, count_unindexed
from orgs.access import Access, in_org
from orgs.models import Journal
from orgs.scopes import ROOT, WHOLE_ORG
from orgs.selectors.jobs import count_pending_jobs
from orgs.selectors.people import count_members
from orgs.selectors.records import journal_entries
from orgs.selectors.scopes import visible_scopes
from soulkeep.lib.documents import load_file
from soulkeep.lib.errors import Invalid
from souls.selectors.souls import working_souls

NO_FLEET = "skip"


def fleet_names() -> list[str]:
    return sorted(path.stem for path in (settings.TEMPLATES_DIR / "fleets").glob("*.yaml"))


def load_fleet(name: str | None) -> Fleet:
    if name in {None, NO_FLEET}:
        return Fleet(souls=[])
    if name not in fleet_names():
        raise Invalid.field("fleet", f"Must be one of {', '.join(fleet_names())} or {NO_FLEET}.")
    return Fleet.parse(load_file(settings.TEMPLATES_DIR / "fleets" / f"{name}.yaml"))


@in_org
def org_status(access: Access) -> OrgStatus:
    last_event = journal_entries(access).latest("seq")
    journal = Journal.objects.select_related("key").get()
    nodes = visible_scopes(access).exclude(name=ROOT).values_list("name", flat=True)
    return OrgStatus.of(
        access.org,
        org=access.org.slug,
        org_name=access.org.name,
        public_key=journal.key.public_key,
        event_count=journal.length,
        last_event_ts=last_event.timestamp,
        journal_head=journal.tip,
        user_count=count_members(access),
        agent_count=working_souls(access).count(),
        scopes=[WHOLE_ORG, *nodes],
    )


@in_org
def backlog(access: Access) -> Backlog:
    return Backlog(
        jobs_pending=count_pending_jobs(access, or_waiting_for=A_PAUSE),
        memories_unembedded=count_unembedded(access),
        memories_unindexed=count_unindexed(access),
    )
