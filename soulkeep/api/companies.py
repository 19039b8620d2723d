"""The companies that external people belong to."""

from typing import Any

from django.http import StreamingHttpResponse
from rest_framework.response import Response

from governance.erasure.companies import erase_company
from governance.erasure.download import export_company
from governance.schemas import CompanyData, Queued
from orgs.company_schemas import Affiliation, CompanyExport, CompanyGrantChange, CompanyOut
from orgs.schemas import PersonOut
from orgs.selectors.companies import access_company, visible_companies
from orgs.services.companies import grant_company, set_company
from soulkeep.api.base import OrgView, operation
from soulkeep.lib.pages import PageQuery
from soulkeep.lib.schemas import Page


class CompanyList(OrgView):
    @operation("list_companies", {200: Page[CompanyOut]})
    def get(self, query: PageQuery) -> Response:
        """Admins see all of them, and a member those that they are granted."""
        return self.page(visible_companies(self.access), query, CompanyOut.of_company)


class CompanyDetail(OrgView):
    @operation("get_company", {200: CompanyOut})
    def get(self, company: str) -> Response:
        return Response(CompanyOut.of_company(access_company(self.access, company)))

    @operation("erase_company", {202: Queued})
    def delete(self, company: str) -> Response:
        """Erase a company from every soul. Its people stay. The job's `result` has the receipt."""
        return Response(Queued(job_id=erase_company(self.access, company).id), 202)


class CompanyGrants(OrgView):
    @operation("grant_company", {200: CompanyOut})
    def put(self, body: CompanyGrantChange) -> Response:
        """Let a member read, or also write, a company's memory; or with `none`, end that."""
        return Response(CompanyOut.of_company(grant_company(self.access, body)))


class Affiliations(OrgView):
    @operation("set_company", {200: PersonOut})
    def put(self, body: Affiliation) -> Response:
        """Move an external person to a company, or out of theirs. For admins."""
        return Response(PersonOut.of_person(set_company(self.access, body)))


class CompanyExports(OrgView):
    @operation("export_company", {200: CompanyData}, repeatable=True)
    def post(self, body: CompanyExport) -> Any:
        """A company's own memory, across souls. For admins and service keys."""
        return StreamingHttpResponse(export_company(self.access, body), "application/json")
