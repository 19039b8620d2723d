"""Members and external people, and their rights over their memory."""

from typing import Any

from django.http import StreamingHttpResponse
from rest_framework.response import Response

from governance.erasure.download import export_person, open_memories
from governance.erasure.mentions import open_mentions, redact_mentions
from governance.erasure.people import erase_person
from governance.merging.people import merge_people
from governance.merging.schemas import Merge, Merged
from governance.schemas import (
    Erasing,
    ExportRequest,
    MentionedData,
    MentionRedaction,
    Mentions,
    MentionSearch,
    Opened,
    OpenSearch,
    Queued,
    RedactedMentions,
)
from memory.schemas import OwnRead, OwnReadQuery, Readers
from memory.selectors.readers import described_reads, own_readers, own_reads
from orgs.company_schemas import PeopleQuery
from orgs.oversight_schemas import Pause
from orgs.schemas import MemberChange, NewAlias, PersonOut
from orgs.selectors.people import access_person, people_of
from orgs.services import members, people
from orgs.services.people import set_pause
from orgs.tenancy import org_transaction
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import paginate
from soulkeep.lib.schemas import Page


class PersonList(OrgView):
    @operation("list_people", {200: Page[PersonOut]})
    def get(self, query: PeopleQuery) -> Response:
        """Members and external people. Anyone but an admin sees only themselves."""
        return self.page(people_of(self.access, query.company), query, PersonOut.of_person)


class PersonDetail(OrgView):
    @operation("get_person", {200: PersonOut})
    def get(self, user_id: str) -> Response:
        """One person, by `user_id` or alias."""
        return Response(PersonOut.of_person(access_person(self.access, user_id)))

    @operation("erase_person", {202: Queued})
    def delete(self, user_id: str, query: Erasing) -> Response:
        """Erase a person from every soul. The job's `result` has the receipt and the mentions."""
        job = erase_person(self.access, user_id, redact_mentions=query.redact_mentions)
        return Response(Queued(job_id=job.id), 202)


class MemberDetail(OrgView):
    @operation("change_member", {200: PersonOut})
    def patch(self, user_id: str, body: MemberChange) -> Response:
        """Set a member's role or grants, from their next request on."""
        return Response(PersonOut.of_person(members.change_member(self.access, user_id, body)))

    @operation("offboard_member", {204: None})
    def delete(self, user_id: str) -> Response:
        """End a membership and its keys. The person's memory is kept, and no key opens it."""
        members.offboard_member(self.access, user_id)
        return Response(status=204)


class AliasList(OrgView):
    @operation("add_alias", {201: PersonOut})
    def post(self, body: NewAlias) -> Response:
        """Give a person another name, which then works wherever a `user_id` does."""
        return Response(PersonOut.of_person(people.add_alias(self.access, body)), 201)


class AliasDetail(OrgView):
    @operation("remove_alias", {204: None})
    def delete(self, alias: str) -> Response:
        people.remove_alias(self.access, alias)
        return Response(status=204)


class Merges(OrgView):
    @operation("merge_people", {200: Merged})
    def post(self, body: Merge) -> Response:
        """Make one person of two, for good; or without `apply`, say what that would move."""
        return Response(merge_people(self.access, body))


class Export(OrgView):
    @operation("export_person", {200: MentionedData}, repeatable=True)
    def post(self, body: ExportRequest) -> Any:
        """All that is held about the caller, or about someone whom they serve or administer."""
        return StreamingHttpResponse(export_person(self.access, body), "application/json")


class Openings(OrgView):
    @operation("open_memory", {200: Opened}, repeatable=True)
    def post(self, body: OpenSearch) -> Response:
        """Up to 200 of a person's memories, across souls. An admin's look is shown to them."""
        return Response(open_memories(self.access, body))


class MentionSearches(OrgView):
    @operation("find_mentions", {200: Mentions}, repeatable=True)
    def post(self, body: MentionSearch) -> Response:
        """Just the sentences that name a person, in anyone else's memory. For admins."""
        return Response(open_mentions(self.access, body))


class MentionRedactions(OrgView):
    @operation("redact_mentions", {200: RedactedMentions})
    def post(self, body: MentionRedaction) -> Response:
        """Redact those sentences for good, with all that was drawn from them, and get a receipt."""
        return Response(redact_mentions(self.access, body))


class Pauses(OrgView):
    @operation("pause_memory", {200: Pause})
    def post(self, body: Pause) -> Response:
        """Stop, or start again, remembering anything new about the caller or the person served."""
        set_pause(self.access, body)
        return Response(body)


class OwnReaders(OrgView):
    @operation("list_my_readers", {200: Readers})
    def get(self) -> Response:
        """Each key, admin or operator that has read the calling member's memory, latest first."""
        return Response(Readers(results=own_readers(self.access)))


class OwnReads(OrgView):
    @operation("list_my_reads", {200: Page[OwnRead]})
    def get(self, query: OwnReadQuery) -> Response:
        """Each of their reads, newest first. A read appears within a few seconds."""
        with org_transaction(self.access.org.id):
            reads, next_page = paginate(self.request, own_reads(self.access, query.actor), query)
        return Response({"results": described_reads(self.access, reads), "next": next_page})
