from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django import template
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.html import format_html

from memory.models import Memory
from memory.schemas import MediaOut
from orgs.access import Access
from soulkeep.console.forms import describe_scope
from soulkeep.console.repeats import TOKEN_FIELD
from soulkeep.console.staleness import OPENED_FIELD, fingerprint
from soulkeep.console.wording import reworded
from souls.models import Soul

register = template.Library()
register.filter(describe_scope)
register.filter(reworded)


@register.filter
def media_of(memory: Memory) -> MediaOut | None:
    return MediaOut.of_memory(memory)


@register.simple_tag(takes_context=True)
def form_guard(context: template.RequestContext) -> str:
    """Ties a form to this login, and to the org in which it was opened; and marks repeats."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="org" value="{}">'
        '<input type="hidden" name="{}" value="{}">',
        get_token(context.request),
        context["access"].org.id,
        TOKEN_FIELD,
        uuid4().hex,
    )


@register.simple_tag
def opened_with(values: Mapping[str, object]) -> str:
    """For an `Action` that calls `require_unchanged`."""
    return format_html(
        '<input type="hidden" name="{}" value="{}">', OPENED_FIELD, fingerprint(values)
    )


@register.inclusion_tag("console/parts/action.html", takes_context=True)
def action(
    context: template.RequestContext, text: str, page: str, *path: object, **options: Any
) -> dict[str, Any]:
    """A button that posts. Options: `ask` (a question first), `kind`, and a `value` to send."""
    url = reverse(f"admin:{page}", args=path)
    return {"text": text, "url": url, "guard": form_guard(context), **options}


@register.filter
def in_page_words(message: str) -> str:
    """For what a service said, and a job or a report has kept."""
    return reworded(message.removeprefix("file: "))


@register.filter
def words(name: str) -> str:
    """`user.invite_resent` as `User invite resent`."""
    return name.replace("_", " ").replace(".", " ").capitalize()


@register.filter
def reviews(access: Access, soul: Soul) -> bool:
    return access.may_review(soul.scopes)


@register.filter
def percent(share: float) -> int:
    return round(100 * share)


@register.filter
def signal_name(signal: str) -> str:
    plainer = {
        "neighbours": "Nearby turns",
        "answer": "Answers a match",
        "named": "Who or what",
        "identifier": "Exact code",
    }
    return plainer.get(signal, signal.capitalize())


@register.filter
def job_name(kind: str) -> str:
    plainer = {
        "embed": "Index new memories by meaning",
        "reembed": "Index all memories for a new model",
        "reindex": "Index all memories for a new language",
        "mail_invite": "Mail an invite",
        "mail_password_reset": "Mail a password reset",
        "archive": "Archive old episodes",
        "snapshot": "Archive a soul, on schedule",
        "archive_soul": "Archive a soul",
        "read_document": "Read a document",
        "import_soul": "Import a soul",
        "export_soul": "Export a soul",
        "export_org": "Export the org",
        "chart": "Rebuild a graph",
        "read_episodes": "Read exchanges for facts",
        "find_unread": "Find exchanges to read again",
        "extract_with_model": "Ask the model for facts",
        "reflect_with_model": "Ask the model to reflect",
        "propose_from_feedback": "Propose what feedback asks for",
        "plan_heartbeat": "Plan the heartbeats",
        "review_soul": "Tell growth from drift",
        "consolidate": "Ask the model to condense a seed",
        "follow_up": "Plan follow-ups",
        "raise_follow_up": "Raise a follow-up",
        "erase_company": "Erase a company",
        "erase_person": "Erase a person",
        "mail_digest": "Mail a reviewer's digest",
        "mail_outcomes": "Mail the outcome of proposals",
    }
    return plainer.get(kind) or words(kind)


@register.filter
def trait_name(trait: str) -> str:
    return ": ".join(map(words, trait.split(".")))


@register.filter
def shown(value: object) -> str:
    """A trait's value."""
    if isinstance(value, list):
        value = ("\n" if any(": " in item for item in value) else ", ").join(value)
    return "(empty)" if value in {"", None} else str(value)
