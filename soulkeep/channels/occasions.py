"""One event from the inbox, with all that dealing with it needs."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

from memory.agency.parties import Party
from memory.channels.messages import Content
from memory.channels.models import Arrival, Chat
from memory.channels.sealing import unsealed
from memory.channels.selectors import access_of_channel, scopes_read_in
from memory.channels.services.channels import ensure_own_scope
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.channels.adapters.base import Adapter


@dataclass
class Occasion:
    operator: Access
    adapter: Adapter
    chat: Chat
    arrival: Arrival
    # For the reply: its receipt, and the memories that it may quote.
    call_id: UUID | None = None
    quoted: list[UUID] = field(default_factory=list)

    @cached_property
    def content(self) -> Content:
        return Content(*unsealed(self.arrival.sealed_content))

    @property
    def soul(self) -> str:
        return str(self.chat.channel.soul_id)

    @property
    def user_id(self) -> str:
        return self.arrival.sender.user_id

    @cached_property
    def own_scope(self) -> list[str]:
        """Where its words are remembered: the room's scope, or none for the person's own memory."""
        return [ensure_own_scope(self.operator, self.chat)] if self.chat.is_room else []

    @cached_property
    def party(self) -> Party:
        own_scope = self.own_scope
        with org_transaction(self.operator.org.id):
            room = scopes_read_in(self.chat) if self.chat.is_room else None
            return Party(access_of_channel(self.chat.channel, *own_scope), self.user_id, room)

    @property
    def access(self) -> Access:
        return self.party.access

    def command(self, name: str) -> str:
        """As it is typed in this service."""
        return f"`{self.adapter.command_mark}{name}`"
