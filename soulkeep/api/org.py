from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from orgs.oversight_schemas import ByAction
from orgs.schemas import JobOut, JournalEntryOut, NewScope, ScopeOut
from orgs.selectors.jobs import access_job, visible_jobs
from orgs.selectors.records import journal_entries
from orgs.selectors.scopes import visible_scopes
from orgs.services.job_control import cancel_job, retry_job
from orgs.services.scopes import create_scope
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page

tagged = extend_schema(tags=["Org"])


@tagged
class ScopeList(OrgView):
    @operation("list_scopes", {200: Page[ScopeOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """The part of the scope tree that the caller's grants touch."""
        return self.page(visible_scopes(self.access), query, ScopeOut.of)

    @operation("create_scope", {201: ScopeOut, 200: ScopeOut})
    def post(self, request: Request, body: NewScope) -> Response:
        """Add a scope, with any that are missing above it. Answers 200 if it already exists."""
        scope, is_new = create_scope(self.access, body)
        return Response(ScopeOut.of(scope), 201 if is_new else 200)


@tagged
class JournalList(OrgView):
    @operation("read_journal", {200: Page[JournalEntryOut]})
    def get(self, request: Request, query: ByAction) -> Response:
        """The org's signed governance events, oldest first. For admins and auditors."""
        return self.page(journal_entries(self.access, query.action), query, JournalEntryOut.of)


@tagged
class JobList(OrgView):
    @operation("list_jobs", {200: Page[JobOut]})
    def get(self, request: Request, query: PageQuery) -> Response:
        """Jobs, newest first: every one for an admin, otherwise the caller's own."""
        return self.page(visible_jobs(self.access), query, JobOut.of)


@tagged
class JobDetail(OrgView):
    @operation("get_job", {200: JobOut})
    def get(self, request: Request, job_id: UUID) -> Response:
        return Response(JobOut.of(access_job(self.access, job_id)))


@tagged
class JobRetry(OrgView):
    @operation("retry_job", {202: JobOut})
    def post(self, request: Request, job_id: UUID) -> Response:
        """Queue a failed or cancelled job again, under a new id. For admins."""
        return Response(JobOut.of(retry_job(self.access, job_id)), 202)


@tagged
class JobCancellation(OrgView):
    @operation("cancel_job", {200: JobOut})
    def post(self, request: Request, job_id: UUID) -> Response:
        """Stop a job, which then counts as failed. For admins."""
        return Response(JobOut.of(cancel_job(self.access, job_id)))
