"""What is known of a person, and what is still open with them."""

from functools import partial
from uuid import UUID

from rest_framework.response import Response

from memory.context.schemas.profile import Profile, ProfileQuery
from memory.context.selectors.profile import get_profile
from memory.facts.items import add_item, change_item, items_in
from memory.facts.schemas import NewOpenItem, OpenItem, OpenItemChange, OpenItemQuery
from memory.llm.selectors import today
from memory.read_log import note_ids_read
from memory.selectors.spaces import open_view
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.schemas import Page


class PersonProfile(OrgView):
    @operation("get_profile", {200: Profile})
    def get(self, soul: str, query: ProfileQuery) -> Response:
        """What an agent needs to know of a person before any question, within a budget."""
        return Response(get_profile(self.access, soul, query))


class OpenItemList(OrgView):
    @operation("list_open_items", {200: Page[OpenItem]})
    def get(self, soul: str, query: OpenItemQuery) -> Response:
        """Promises and reported problems, latest first."""
        view = open_view(self.access, soul, query.user_id, company=query.company)
        shape = partial(OpenItem.of_memory, today=today(self.access))
        response = self.page(items_in(view, query), query, shape)
        note_ids_read(view.access, [item.id for item in response.data["results"]])
        return response

    @operation("add_open_item", {201: OpenItem})
    def post(self, soul: str, body: NewOpenItem) -> Response:
        return Response(add_item(self.access, soul, body), 201)


class OpenItemDetail(OrgView):
    @operation("change_open_item", {200: OpenItem})
    def patch(self, soul: str, memory_id: UUID, body: OpenItemChange) -> Response:
        """Close or reopen one, or change its owner or its date."""
        return Response(change_item(self.access, soul, memory_id, body))
