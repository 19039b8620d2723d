from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from orgs.schemas import MemberChange, NewAlias, PersonOut
from orgs.selectors.people import access_person, visible_people
from orgs.services import members, people
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page

tagged = extend_schema(tags=["People"])


@tagged
class PersonList(OrgView):
    @operation("list_people", {200: Page[PersonOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """Members and external people. Anyone but an admin sees only themselves."""
        return self.page(visible_people(self.access), query, PersonOut.of_person)


@tagged
class PersonDetail(OrgView):
    @operation("get_person", {200: PersonOut})
    def get(self, request: Request, user_id: str) -> Response:
        """One person, by `user_id` or alias."""
        return Response(PersonOut.of_person(access_person(self.access, user_id)))


@tagged
class MemberDetail(OrgView):
    @operation("change_member", {200: PersonOut})
    def patch(self, request: Request, user_id: str, body: MemberChange) -> Response:
        """Set a member's role or grants, from their next request on."""
        return Response(PersonOut.of_person(members.change_member(self.access, user_id, body)))

    @operation("offboard_member", {204: None})
    def delete(self, request: Request, user_id: str) -> Response:
        """End a membership and its keys. The person's memory is kept, and no key opens it."""
        members.offboard_member(self.access, user_id)
        return Response(status=204)


@tagged
class AliasList(OrgView):
    @operation("add_alias", {201: PersonOut})
    def post(self, request: Request, body: NewAlias) -> Response:
        """Give a person another name, which then works wherever a `user_id` does."""
        return Response(PersonOut.of_person(people.add_alias(self.access, body)), 201)


@tagged
class AliasDetail(OrgView):
    @operation("remove_alias", {204: None})
    def delete(self, request: Request, alias: str) -> Response:
        people.remove_alias(self.access, alias)
        return Response(status=204)
