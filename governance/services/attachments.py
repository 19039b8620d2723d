"""Reviewing what came with an import."""

from uuid import UUID

from governance.erasure.erasure import Erasure
from memory.models import Attachment
from memory.selectors.attachments import access_attachment
from orgs.access import Access, in_org
from orgs.selectors.oversight import require_no_hold
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, NotFound
from souls.services.chain import sign_on_chain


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
    erasure = Erasure(access)
    require_no_hold(access, None)
    rows = (
        attachment.items.filter(id=item_id)
        if item_id
        else Attachment.objects.filter(id=attachment_id)
    )
    if not erasure.from_attachment(attachment, rows):
        raise NotFound("No such item.")
    named = {"attachment": str(attachment_id), "item": item_id and str(item_id)}
    with erasure.carried_out():
        if attachment.soul:
            sign_on_chain(access, attachment.soul, "memory.forget", {"ids": [], **named})
        journal(access, "attachment.deleted", named)
