import json
from collections.abc import Iterator
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse

from governance.selectors.orgs import backlog
from governance.selectors.overview import Day, Overview, activity, overview
from governance.selectors.reviews import count_own_to_decide, count_to_decide
from governance.services.demo import is_demo_owner
from memory.inner_life.selectors.contradictions import count_to_settle
from orgs.encryption import backup_list
from orgs.selectors.jobs import count_jobs, has_stalled_jobs
from orgs.services import mail
from soulkeep.console.base import Action, Context, Page, choose_org
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import working_souls


class Item(NamedTuple):
    text: str
    link: str = ""
    is_done: bool = False


class Home(Page):
    section, title, template = "index", "Home", "console/home.html"

    def context(self) -> Context:
        access = self.access
        context: Context = {
            "souls": working_souls(access)[:12],
            "offers_real_org": is_demo_owner(access),
            "kept_demo": self.orgs[-1] if len(self.orgs) > 1 and self.orgs[-1].is_demo else None,
        }
        if access.may_read_content:
            context["to_decide"] = count_to_decide(access) + count_own_to_decide(access)
            context["to_settle"] = count_to_settle(access)
        if access.may_audit:
            context["activity"] = _chart(activity(access))
        if access.is_admin:
            counts, jobs = overview(access), count_jobs(access)
            steps = _first_steps(counts)
            context |= {
                "counts": counts,
                "jobs": jobs,
                "backlog": backlog(access),
                "attention": list(_attention(counts, jobs["failed"], has_stalled_jobs(access))),
                "steps": [] if all(step.is_done for step in steps) else steps,
            }
        return context


class SwitchOrg(Action):
    section = "index"

    def check_org(self) -> None:
        """Switching means the same from any org."""

    def perform(self) -> HttpResponse:
        for org in self.orgs:
            if str(org.id) == self.request.POST.get("value"):
                choose_org(self.request, org)
                return redirect("admin:index")
        raise NotFound("No such org.")


def _first_steps(counts: Overview) -> list[Item]:
    steps = [
        ("Create a soul from a template", "new_soul", counts.souls),
        ("Invite your colleagues", "bulk_invite", counts.members - 1 + counts.open_invites),
        ("Give a soul a playbook", "new_document", counts.documents),
        ("Issue a key for an agent", "new_service_key", counts.service_keys),
    ]
    return [Item(text, reverse(f"admin:{page}"), count > 0) for text, page, count in steps]


def _attention(counts: Overview, failed_jobs: int, is_stalled: bool) -> Iterator[Item]:
    if is_stalled:
        yield Item("Jobs are overdue; the worker may have stopped.", reverse("admin:jobs"))
    for count, noun, state, page, query in [
        (failed_jobs, "job", "failed", "jobs", "?status=failed"),
        (counts.expired_invites, "invite", "expired unused", "invites", ""),
        (counts.expiring_keys, "service key", "will expire within a week", "keys", ""),
        (counts.members_without_grants, "member", "with no scope", "people", "?kind=ungranted"),
    ]:
        if count:
            text = f"{count:,} {noun}{pluralize(count)} {state}."
            yield Item(text, reverse(f"admin:{page}") + query)
    if warning := backup_list.warning():
        yield Item(warning)
    yield from map(Item, mail.link_warnings())
    if not mail.is_configured():
        yield Item("Mail is not set up (SOULKEEP_SMTP_URL), so invites give you a link to copy.")


def _chart(days: list[Day]) -> str:
    series = [
        ("Changes to souls", [day.soul_changes for day in days], "var(--color-primary-600)"),
        ("Journal events", [day.events for day in days], "var(--color-primary-300)"),
    ]
    datasets = [
        {"label": label, "data": data, "backgroundColor": colour, "maxBarThickness": 14}
        for label, data, colour in series
    ]
    labels = [f"{day.date.day} {day.date:%b}" for day in days]
    return json.dumps({"labels": labels, "datasets": datasets})
