"""Companies: their people, their grants, and for granted members their memory."""

from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from governance.erasure.companies import erase_company
from governance.erasure.download import export_company
from memory.read_log import note_read
from memory.schemas import MemoryOut, Selection
from memory.selectors.memories import newest_in
from memory.selectors.spaces import open_company_view
from orgs.company_schemas import Affiliation, CompanyExport, CompanyGrantChange
from orgs.selectors.companies import access_company_by_id, exports_of, visible_companies
from orgs.selectors.people import people_of
from orgs.services.companies import grant_company, set_company
from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.downloads import json_download
from soulkeep.console.forms import Filter, Form, search_field

NEWEST_SHOWN = 50


class CompanyFilter(Filter):
    q = search_field("Search names")


class Companies(Page):
    section, title, template = "companies", "Companies", "console/companies.html"

    def context(self) -> Context:
        form = CompanyFilter(self.access, self.request.GET)
        companies = visible_companies(self.access).filter(name__icontains=form.value("q"))
        return {"filter": form} | self.listed(companies)


class AboutCompany(ConsoleView):
    section = "companies"

    def prepare(self, **path: Any) -> None:
        self.company = access_company_by_id(self.access, path["company_id"])

    def back(self) -> HttpResponse:
        return redirect("admin:company", self.company.id)


class GrantForm(Form):
    user_id = forms.CharField(label="A member's address")
    level = forms.ChoiceField(choices=[("read", "Read"), ("write", "Read and write")])


class CompanyPage(AboutCompany, Page):
    title, template = "Companies", "console/company.html"

    def context(self) -> Context:
        access, company = self.access, self.company
        context: Context = {"title": company.name, "company": company}
        if view := open_company_view(access, company):
            newest = list(newest_in(view, Selection())[:NEWEST_SHOWN])
            shown = list(map(MemoryOut.of_memory, newest))
            note_read(access, shown)
            souls = {space.id: space.soul.name for space in view.spaces}
            context["is_granted"] = True
            context["memories"] = [
                (souls[m.space_id], s) for m, s in zip(newest, shown, strict=True)
            ]
        if access.is_admin:
            context |= self.listed(people_of(access, company.name))
            context["grant_form"] = GrantForm(access)
            context["exports"] = exports_of(access, company)[:NEWEST_SHOWN]
        return context


class GrantCompany(AboutCompany, Action):
    def perform(self) -> HttpResponse:
        change = CompanyGrantChange.of(company=self.company.name, **self.posted("user_id", "level"))
        grant_company(self.access, change)
        return self.done(f"Granted {change.level} to {change.user_id}.", "company", self.company.id)


class RevokeCompany(AboutCompany, Action):
    def perform(self) -> HttpResponse:
        member = self.request.POST.get("value")
        change = CompanyGrantChange.of(company=self.company.name, user_id=member, level="none")
        grant_company(self.access, change)
        return self.done(f"Removed the grant of {change.user_id}.", "company", self.company.id)


class RemoveFromCompany(AboutCompany, Action):
    def perform(self) -> HttpResponse:
        person = set_company(self.access, Affiliation.of(user_id=self.request.POST.get("value")))
        return self.done(f"{person.label} belongs to no company.", "company", self.company.id)


class ExportForm(Form):
    reason = forms.CharField(help_text="It is kept with the company, beside your name.")


class ExportCompany(AboutCompany, FormPage[ExportForm]):
    title, button, form_class = "Export a company", "Download", ExportForm
    lead = "Its own memory, in every soul. Its people's memory is not included."

    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        self.access.require_admin("export a company")
        self.title = f"Export {self.company.name}"

    def submit(self, form: ExportForm) -> HttpResponseBase:
        asked = CompanyExport.of(company=self.company.name, **form.given("reason"))
        return json_download("company", export_company(self.access, asked))


class EraseCompany(AboutCompany, Action):
    def perform(self) -> HttpResponse:
        job = erase_company(self.access, self.company.name)
        return self.done("Its memory is closed, and is being erased.", "job", job.id)
