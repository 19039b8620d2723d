import hmac
import secrets
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from governance.github.events import Event
from governance.services.documents import read_document, remove_document, store_edition
from memory.agency.models import GitHubHook, GitHubItem
from memory.agency.schemas.outside import GitHubHookOut, IssuedGitHubHook, NewGitHubHook
from memory.agency.sealing import opened, sealed
from memory.schemas import NewDocument
from memory.selectors.documents import visible_documents
from orgs.access import Access, in_org
from orgs.models import Org
from orgs.scopes import Level
from orgs.screening import Screen
from orgs.selectors.scopes import access_scope
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound
from soulkeep.lib.prepared import fetch
from souls.selectors.souls import access_soul, writable_soul

MANAGE = "connect GitHub"


@in_org
def hooks_of(access: Access, reference: str) -> QuerySet[GitHubHook]:
    soul = access_soul(access, reference)
    access.require_admin(MANAGE)
    return GitHubHook.objects.filter(soul=soul).order_by("created_at", "id")


@in_org
def add_hook(access: Access, reference: str, new: NewGitHubHook) -> GitHubHookOut:
    soul, secret = writable_soul(access, reference), secrets.token_hex(32)
    access.require_admin(MANAGE)
    access_scope(access, scope := new.scope or soul.scope, need=Level.WRITE)
    hook = GitHubHook.objects.create(
        org=access.org, soul=soul, scope=scope, sealed_secret=sealed(secret)
    )
    journal(access, "soul.github_connected", {"soul": str(soul.id)}, scope=[scope])
    return IssuedGitHubHook.of_hook(hook, secret=secret)


@in_org
def remove_hook(access: Access, reference: str, hook_id: UUID) -> None:
    """Its documents stay."""
    if (hook := hooks_of(access, reference).filter(id=hook_id).first()) is None:
        raise NotFound("No such webhook.")
    hook.delete()
    journal(access, "soul.github_removed", {"soul": str(hook.soul_id)}, scope=[hook.scope])


def verify(org_id: UUID, hook_id: UUID, body: bytes, signature: str) -> tuple[Access, GitHubHook]:
    """A wrong signature and an unknown hook look alike."""
    if org := Org.objects.filter(id=org_id).first():
        with org_transaction(org.id):
            hook = GitHubHook.objects.filter(id=hook_id).exclude(sealed_secret=None).first()
            key = opened(hook.sealed_secret).encode() if hook else b""
            expected = b"sha256=" + hmac.digest(key, body, "sha256").hex().encode()
            if hook and hmac.compare_digest(expected, signature.encode(errors="replace")):
                GitHubHook.objects.filter(id=hook.id).update(heard_at=timezone.now())
                return Access.operator(org), hook
    raise NotFound("No such webhook, or its secret is wrong.")


def follow(access: Access, hook: GitHubHook, event: Event) -> None:
    """Safe to repeat. Nobody can reword an event, so a secret in it is redacted, not refused."""
    soul, screen = str(hook.soul_id), Screen.lenient(access.org)
    external_id = _document_id(access, hook, event)
    fields = screen.value({"title": event.title, "text": event.text, "url": event.item.html_url})
    new = NewDocument.of(**fields, external_id=external_id, scope=hook.scope)
    edition = None if event.is_gone else read_document(access, soul, new)
    with org_transaction(access.org.id):
        fetch("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"{hook.id}{external_id}"])
        item = GitHubItem.objects.filter(hook=hook, external_id=external_id).first()
        if item and not event.is_gone and (item.is_gone or item.updated_at > event.item.updated_at):
            return
        state = {"updated_at": event.item.updated_at, "is_gone": event.is_gone}
        GitHubItem.objects.update_or_create(
            org=access.org, hook=hook, external_id=external_id, defaults=state
        )
        if edition:
            store_edition(access, *edition)
        else:
            remove_document(access, soul, external_id)


@in_org
def _document_id(access: Access, hook: GitHubHook, event: Event) -> str:
    """Each scope has its own document, which a hook that is added again takes up."""
    prefix = f"{event.external_id}/"
    known = visible_documents(access, str(hook.soul_id)).filter(
        external_id__startswith=prefix, space__scopes=[hook.scope]
    )
    return known.values_list("external_id", flat=True).first() or prefix + hook.id.hex[:8]
