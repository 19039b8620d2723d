"""The world check: news of a soul's shared interests, offered for review with its sources."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from urllib.parse import urljoin, urlsplit
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory.agency import findings, mcp_client
from memory.agency.findings import Finding
from memory.agency.models import Tool, WorldCheck
from memory.agency.schemas.outside import NewWorldCheck
from memory.agency.selectors.tools import access_tool
from memory.agency.services.tools import note_offered
from memory.inner_life.selectors.themes import interests_among, themes_in
from memory.models import Memory
from memory.schemas import NewMemory
from memory.selectors.spaces import open_view
from memory.services.remember import draft
from memory.services.spaces import place
from memory.terms import terms_of
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.scopes import Level
from orgs.screening import Screen
from orgs.selectors.scopes import access_scope
from orgs.services.jobs import enqueue, enqueue_now
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib import outbound
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.downloads import download
from soulkeep.lib.errors import BadGateway, Invalid, Refusal
from souls.models import Soul
from souls.selectors.souls import access_soul, writable_soul

WORLD_JOB = "check_world"
CHECKED_EVERY = timedelta(hours=23, minutes=30)
MOST_OFFERED, FOR_AN_INTEREST, MOST_SEEN = 10, 3, 2000
FEED_BYTES, MOST_REDIRECTS = 5_000_000, 4
MANAGE = "manage the world check"


@in_org
def world_check_of(access: Access, reference: str) -> WorldCheck | None:
    soul = access_soul(access, reference)
    access.require_admin(MANAGE)
    return WorldCheck.objects.filter(soul=soul).first()


@in_org
def set_world_check(access: Access, reference: str, new: NewWorldCheck) -> WorldCheck:
    """Switch it on, and run it now."""
    soul = writable_soul(access, reference)
    access.require_admin(MANAGE)
    feeds, scope = [feed.strip() for feed in new.feeds], new.scope or soul.scope
    for number, feed in enumerate(feeds, 1):
        try:
            outbound.checked_address(feed)
        except Invalid as refusal:
            raise Invalid.field("feeds", f"Feed {number}: {refusal.errors[0].message}") from None
    if (tool := access_tool(access, new.tool_id) if new.tool_id else None) and not _query_of(tool):
        raise Invalid.field("tool_id", "Must be a tool that needs one argument, which is text.")
    access_scope(access, scope, need=Level.WRITE)
    chosen = {"scope": scope, "feeds": feeds, "tool": tool}
    check, _ = WorldCheck.objects.update_or_create(org=access.org, soul=soul, defaults=chosen)
    enqueue_now(access, WORLD_JOB, check.id)
    hosts = [urlsplit(feed).hostname for feed in feeds]
    told = {"soul": str(soul.id), "hosts": hosts, "tool": tool and str(tool.id)}
    journal(access, "soul.world_check_set", told, scope=[scope])
    return check


@in_org
def stop_world_check(access: Access, reference: str) -> None:
    if check := world_check_of(access, reference):
        stopped = {"soul": str(check.soul_id)}
        journal(access, "soul.world_check_stopped", stopped, scope=[check.scope])
        check.delete()


@in_org
def request_world_checks(access: Access) -> None:
    is_due = Q(checked_at=None) | Q(checked_at__lt=timezone.now() - CHECKED_EVERY)
    for check_id in _running().filter(is_due).values_list("id", flat=True):
        enqueue(access, WORLD_JOB, check_id)


def check_world(access: Access, check_id: UUID) -> bool:
    with org_transaction(access.org.id):
        check = _running().select_related("soul", "tool__server").filter(id=check_id).first()
        if check is None:
            return False
        interests = _interests(access, check)
    errors = (
        [] if interests else ["It has no interests in this scope yet; its heartbeat must be on."]
    )
    read = list(_from_feeds(check, errors)) if interests else []
    seen, chosen = set(check.seen), dict[str, Finding]()
    for interest in interests:
        found = [f for f in read if _is_about(f.text, interest, access.org.language)]
        found += _from_tool(access, check, interest, errors)
        fresh = {
            key: f for f in found if (key := sha256_hex(f.url)[:16]) not in seen | chosen.keys()
        }
        chosen |= islice(fresh.items(), min(FOR_AN_INTEREST, MOST_OFFERED - len(chosen)))
    _offer(access, check, chosen, list(dict.fromkeys(errors)))
    return False


def _running() -> QuerySet[WorldCheck]:
    return WorldCheck.objects.exclude(soul__lifecycle=Soul.Lifecycle.RETIRED)


def _interests(access: Access, check: WorldCheck) -> list[str]:
    """Of that scope's own memory: never a person's, a company's or another scope's."""
    themes = themes_in(open_view(access, str(check.soul_id), None))
    own = themes.filter(space__scopes=[check.scope])
    return [interest.label for interest in interests_among(own).active]


def _is_about(text: str, interest: str, language: str) -> bool:
    """An interest is named by a few words that came up together, and not all are its subject."""
    wanted = set(terms_of(interest, language))
    return len(wanted.intersection(terms_of(text, language))) >= (min(len(wanted), 2) or 1)


def _from_feeds(check: WorldCheck, errors: list[str]) -> Iterator[Finding]:
    for number, url in enumerate(check.feeds, 1):
        try:
            yield from findings.in_feed(_fetched(url))
        except Refusal as refusal:
            errors.append(f"Feed {number}: {refusal.detail}")


def _fetched(url: str) -> bytes:
    for _ in range(MOST_REDIRECTS + 1):
        answer = download(url, {}, FEED_BYTES)
        if answer.status == 200:
            return answer.content
        if "location" not in answer.headers:
            break
        url = urljoin(url, answer.headers["location"])
    raise BadGateway(f"It answered {answer.status}.")


def _query_of(tool: Tool) -> str | None:
    schema = tool.seen["input_schema"]
    match schema.get("required") or ["query"], schema.get("properties"):
        case [str(name)], dict(known) if isinstance(known.get(name), dict):
            return name if known[name].get("type") == "string" else None
    return None


def _from_tool(
    access: Access, check: WorldCheck, interest: str, errors: list[str]
) -> list[Finding]:
    if (tool := check.tool) is None:
        return []
    try:
        outcome = mcp_client.call_tool(
            tool.server, tool.name, tool.seen, {_query_of(tool) or "": interest}
        )
    except BadGateway as failure:
        errors.append(failure.detail)
        check.tool = None  # For this run: each further interest would wait as long.
        return []
    has_failed = outcome.is_error or outcome.text is None
    with org_transaction(access.org.id):
        note_offered(access, tool.server, outcome.offered)
        called = {"soul": str(check.soul_id), "tool": str(tool.id)}
        outcome_name = "failed" if has_failed else "done"
        journal(access, "tool.called", called | {"outcome": outcome_name}, scope=[check.scope])
    if has_failed:
        errors.append("The search tool gave an error, or is suspended.")
    return [] if has_failed else findings.in_results(outcome.text or "")


@in_org
def _offer(
    access: Access, check: WorldCheck, chosen: dict[str, Finding], errors: list[str]
) -> None:
    now, screen = timezone.now(), Screen.lenient(access.org)
    outcome = {"checked_at": now, "offered": len(chosen), "errors": errors}
    same = WorldCheck.objects.filter(id=check.id, scope=check.scope)
    if not (same.update(**outcome, seen=[*check.seen, *chosen][-MOST_SEEN:]) and chosen):
        return
    items = [
        NewMemory.of(
            content=screen.value(f"{finding.text}\nSource: {finding.url}"),
            scope=check.scope,
            domain="world",
            confidence=0.5,
        )
        for finding in chosen.values()
    ]
    placed = zip(items, place(access, check.soul, items), strict=True)
    drafts = [draft(access, item, placement, now=now) for item, placement in placed]
    for memory in drafts:
        memory.state = Memory.State.PENDING_REVIEW
    with Writing(access, check.soul) as writing:
        writing.add(drafts, Origin.PERSON, reason="The world check found it, outside the org.")
