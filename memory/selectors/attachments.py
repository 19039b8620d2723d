from uuid import UUID

from django.db.models import Count, F, QuerySet

from memory.models import Attachment, Item
from memory.selectors.spaces import View
from orgs.access import Access, in_org
from soulkeep.lib.errors import NotFound


def items_in(view: View, *kinds: Item.Kind) -> QuerySet[Item]:
    """Once reviewed, they count as shared with the soul's own scope."""
    soul, access = view.soul, view.access
    if soul is None or not access.shared.reads(soul.scope):
        return Item.objects.none()
    items = Item.objects.filter(attachment__soul=soul, kind__in=kinds).order_by("position")
    return items if view.sees_held else items.filter(attachment__is_held=False)


def visible_attachments(access: Access) -> QuerySet[Attachment]:
    access.require_admin("review what came with an import")
    counted = Attachment.objects.select_related("soul").annotate(
        item_count=Count("items"), soul_name=F("soul__name")
    )
    return counted.order_by("-created_at", "-id")


@in_org
def access_attachment(access: Access, attachment_id: UUID) -> Attachment:
    attachment = visible_attachments(access).filter(id=attachment_id).first()
    if attachment is None:
        raise NotFound("No such attachment.")
    return attachment


def items_of(access: Access, attachment_id: UUID, kind: str | None = None) -> QuerySet[Item]:
    items = access_attachment(access, attachment_id).items.order_by("position")
    return items.filter(kind=kind) if kind else items
