"""Linking an account in a chat service to a member, who must have proved that both are theirs."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from governance.merging.people import merge_people
from governance.merging.schemas import Merge
from memory.channels.messages import Outgoing
from memory.channels.models import Chat, Sender
from memory.channels.sealing import sealed
from memory.channels.selectors import access_link, senders_of
from memory.channels.services.outbox import add_unasked
from orgs import tokens
from orgs.access import Access, in_org
from orgs.models import Person, Role
from orgs.selectors.people import IS_MEMBER
from orgs.services.orgs import lock_org
from orgs.services.people import remove_alias
from orgs.services.records import journal
from soulkeep.lib.crypto import sha256_hex
from soulkeep.lib.errors import Conflict, Forbidden, NotFound

LINK_LASTS = timedelta(minutes=15)


@in_org
def issue_link(access: Access, sender: Sender) -> str:
    """A token, to be sent to that account alone. It ends any earlier one."""
    token = tokens.new_token(tokens.CHAT_LINK, access.org.id)
    Sender.objects.filter(id=sender.id).update(
        link_hash=sha256_hex(token), link_expires_at=timezone.now() + LINK_LASTS
    )
    return token


@in_org
def redeem_link(access: Access, token: str) -> Sender:
    if access.login is None:
        raise Forbidden("Only a member who is signed in can link an account.")
    access.require_content()
    lock_org(access)
    sender = access_link(access, token)
    if not sender.person.is_external:
        raise Conflict("That account is linked already.")
    _link(access, sender, access.login, by="link")
    told = Outgoing(f"This account is now linked to {access.login.user_id}.")
    for chat in Chat.objects.filter(sender=sender):
        add_unasked(access, chat, sealed_content=sealed(told))
    return sender


@in_org
def match_address(access: Access, sender: Sender, email: str | None) -> None:
    """`email` is what the workspace has verified. The member must have proved it here as well."""
    proved = Person.objects.filter(IS_MEMBER, account__confined_to=None).exclude(role=Role.AUDITOR)
    if email and (member := proved.filter(account__email=email.lower()).first()):
        lock_org(access)
        if Person.objects.get(aliases=sender.alias_id).is_external:
            _link(access, sender, member, by="address")
    Sender.objects.filter(id=sender.id).update(looked_up_at=timezone.now())


@in_org
def unlink(access: Access, sender_id: UUID) -> Sender:
    """What was remembered stays the member's, and the account is a stranger again."""
    sender = senders_of(access.login).filter(id=sender_id).first() if access.login else None
    if sender is None:
        raise NotFound("No such chat account.")
    remove_alias(Access.operator(access.org), sender.user_id)
    named = {"channel": str(sender.channel_id), "person": str(sender.alias.person_id)}
    journal(access, "channel.unlinked", named)
    return sender


def _link(access: Access, sender: Sender, member: Person, *, by: str) -> None:
    merge = Merge.of(user_id=sender.user_id, into=member.user_id, apply=True)
    merge_people(Access.operator(access.org), merge)
    Sender.objects.filter(alias=sender.alias_id).update(link_hash="", link_expires_at=None)
    named = {"channel": str(sender.channel_id), "person": str(member.id)}
    journal(access, "channel.linked", {**named, "by": by})
