"""Reviewing what came with an import, and taking erased words out of it."""

from collections.abc import Collection
from uuid import UUID

from governance.erasure.identity import Matcher
from governance.services.policy import ON_HOLD, require_no_hold
from memory.models import Attachment, Item, Space
from memory.selectors.attachments import access_attachment
from memory.signals import erased
from memory.terms import terms_of
from orgs.access import Access, in_org
from orgs.models import Hold
from orgs.services.erasure_list import list_erasure
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.chunks import chunks
from soulkeep.lib.errors import Conflict, NotFound
from soulkeep.lib.prepared import fetch
from souls.services.chain import sign_on_chain

_UNUSED_TERMS = """
SELECT wanted FROM unnest(%s::text[]) AS wanted
WHERE NOT EXISTS (SELECT FROM memory_posting WHERE space_id = ANY(%s) AND term = wanted OFFSET 0)
"""


@in_org
def release_attachment(access: Access, attachment_id: UUID) -> Attachment:
    """Let everyone who may read the soul's scope see its graph, self-model and skills."""
    attachment = access_attachment(access, attachment_id)
    if attachment.soul is None:
        raise Conflict("An imported journal stays with the admins.")
    if Attachment.objects.filter(id=attachment_id, is_held=True).update(is_held=False):
        named = {"attachment": str(attachment_id), "soul": str(attachment.soul_id)}
        journal(access, "attachment.released", named, scope=attachment.soul.scopes)
    return access_attachment(access, attachment_id)


@in_org
def delete_attachment(access: Access, attachment_id: UUID, item_id: UUID | None = None) -> None:
    """All of it, or one item."""
    attachment = access_attachment(access, attachment_id)
    lock_org(access)
    require_no_hold(access, None)
    if is_on_hold(attachment):
        raise Conflict(ON_HOLD)
    if not (attachment.items.filter(id=item_id) if item_id else attachment).delete()[0]:
        raise NotFound("No such item.")
    named = {"attachment": str(attachment_id), "item": item_id and str(item_id)}
    erased.send(Attachment, soul_ids=[attachment.soul_id] if attachment.soul_id else None)
    if attachment.soul:
        sign_on_chain(access, attachment.soul, "memory.forget", {"ids": [], **named})
    journal(access, "attachment.deleted", named)
    gone = Item if item_id else Attachment
    list_erasure(access, rows={gone._meta.label: [item_id or attachment_id]})


def is_on_hold(attachment: Attachment) -> bool:
    return Hold.objects.filter(person__in=attachment.people).exists()


def prune(attachment: Attachment, matches: Matcher, **only: object) -> int:
    items = attachment.items.filter(**only).values_list("id", "words")
    doomed = [item_id for item_id, words in items.iterator() if matches(words)]
    return sum(Item.objects.filter(id__in=chunk).delete()[0] for chunk in chunks(doomed))


def derived_from(
    soul_id: UUID, ids: Collection[str], terms: Collection[str], language: str
) -> Matcher:
    """After memories were erased: what cites one, or has a word that only they had."""
    spaces = list(Space.objects.filter(soul=soul_id).values_list("id", flat=True))
    gone = {term for (term,) in fetch(_UNUSED_TERMS, [list(terms), spaces])}

    def is_derived(words: str) -> bool:
        is_citing = any(line in ids for line in words.splitlines())
        return is_citing or not gone.isdisjoint(terms_of(words, language))

    return is_derived
