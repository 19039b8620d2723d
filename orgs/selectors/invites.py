from uuid import UUID

from django.db.models import QuerySet

from orgs.access import Access, in_org
from orgs.models import Invite
from orgs.selectors.scopes import prefetched_grants
from soulkeep.lib.errors import Forbidden, NotFound


def require_inviter(access: Access) -> None:
    if not access.may_invite:
        raise Forbidden("Only an admin, or a member with a manage grant, can invite people.")


def visible_invites(access: Access) -> QuerySet[Invite]:
    """Admins see every open invite, and a team lead those that they made."""
    require_inviter(access)
    invites = Invite.objects.prefetch_related(prefetched_grants()).order_by("email")
    return invites if access.is_admin else invites.filter(inviter=access.member)


@in_org
def access_invite(access: Access, invite_id: UUID) -> Invite:
    invite = visible_invites(access).filter(id=invite_id).select_for_update().first()
    if invite is None:
        raise NotFound("No such invite.")
    return invite
