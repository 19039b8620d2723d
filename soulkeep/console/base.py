"""The three kinds of page: one that shows, one with a form, and a button's action."""

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar, cast

from django.contrib import messages
from django.contrib.auth import logout
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views import View

from memory.governing_schemas import Forgotten
from orgs.access import Access
from orgs.models import Account, Org
from orgs.selectors.access import access_of_login
from orgs.selectors.orgs import orgs_of
from orgs.tenancy import org_transaction
from soulkeep.console.downloads import json_data_url
from soulkeep.console.errors import refusal_context, refusal_page
from soulkeep.console.forms import Form
from soulkeep.console.navigation import frame
from soulkeep.lib import logs
from soulkeep.lib.errors import Conflict, Forbidden, NotFound, Refusal
from soulkeep.lib.pages import PageQuery, Row, paginate

CHOSEN_ORG = "org"
Context = dict[str, Any]
AnyForm = TypeVar("AnyForm", bound=Form)


def choose_org(request: HttpRequest, org: Org) -> None:
    request.session[CHOSEN_ORG] = str(org.id)


class ConsoleView(View):
    # The sidebar entry that it belongs under.
    section: ClassVar[str] = ""
    access: Access

    @property
    def account(self) -> Account:
        return cast(Account, self.request.user)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        self.orgs = orgs_of(self.account)
        chosen = [org for org in self.orgs if str(org.id) == request.session.get(CHOSEN_ORG)]
        try:
            if not self.orgs:
                logout(request)
                raise Forbidden("Your account belongs to no org. Ask an admin for an invite.")
            self.access = access_of_login(self.account, (chosen or self.orgs)[0])
        except Refusal as refusal:
            return refusal_page(request, refusal)
        logs.note(org_id=self.access.org.id)
        if not chosen:
            choose_org(request, self.access.org)
        try:
            self.check_org()
            self.prepare(**kwargs)
            return super().dispatch(request)
        except Refusal as refusal:
            return self.refused(refusal)

    def refused(self, refusal: Refusal) -> HttpResponse:
        return self.render("console/refusal.html", lambda: refusal_context(refusal), refusal.status)

    def check_org(self) -> None:
        """Tabs share one login, so the org may have been switched since a form was opened."""
        org = self.access.org
        if self.request.method == "POST" and self.request.POST.get("org") != str(org.id):
            raise Conflict(f"That form was opened in another org, and you are now in {org.name}.")

    def prepare(self, **path: Any) -> None:
        """Check the caller's right to the page, and find what its address names."""

    def render(
        self, template: str, context: Callable[[], Context], status: int = 200
    ) -> HttpResponse:
        """In the org's transaction, since a template may be the first to read a queryset."""
        shared = frame(self.access, self.account, self.orgs, self.section)
        with org_transaction(self.access.org.id), timezone.override(self.access.org.zone):
            full = shared | {"access": self.access} | context()
            return render(self.request, template, full, status=status)

    def receipt(self, result: Forgotten) -> HttpResponse:
        saved = result.receipt and json_data_url(result.receipt)
        context = {"title": "Erased", "result": result, "saved": saved}
        return self.render("console/receipt.html", lambda: context)

    def done(self, message: str, page: str, *arguments: object, query: str = "") -> HttpResponse:
        messages.success(self.request, message)
        response = redirect(f"admin:{page}", *arguments)
        response["Location"] += query
        return response


class Page(ConsoleView):
    title: str
    template: str

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show()

    def show(self, status: int = 200, **extra: object) -> HttpResponse:
        return self.render(
            self.template, lambda: {"title": self.title} | self.context() | extra, status
        )

    def context(self) -> Context:
        return {}

    def listed(self, rows: QuerySet[Row]) -> Context:
        """A page of `rows`, with no count of the rest, which would cost more than the page."""
        query = PageQuery.of(cursor=self.request.GET.get("cursor") or None)
        page, next_page = paginate(self.request, rows, query)
        return {"rows": page, "next_page": next_page, "is_later_page": bool(query.cursor)}


class FormPage(Page, Generic[AnyForm]):
    template = "console/form.html"
    form_class: type[AnyForm]
    lead = ""
    button: str

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show_form(self.form_class(self.access, initial=self.initial()))

    def post(self, request: HttpRequest) -> HttpResponseBase:
        form = self.form_class(self.access, request.POST, request.FILES)
        status = 400
        if form.is_valid():
            try:
                return self.submit(form)
            except Refusal as refusal:
                form.add_refusal(refusal)
                status = refusal.status
        return self.show_form(form, status)

    def show_form(self, form: AnyForm, status: int = 200) -> HttpResponse:
        return self.show(status, form=form, lead=self.lead, button=self.button)

    def initial(self) -> dict[str, Any]:
        return {}

    def submit(self, form: AnyForm) -> HttpResponseBase:
        """Call a service. No transaction is open, so one that refuses rolls back whole."""
        raise NotImplementedError


class Action(ConsoleView):
    """What a button posts to. A refusal is shown on the page that `back` leads to."""

    def post(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.perform()
        except (Forbidden, NotFound):
            raise
        except Refusal as refusal:
            messages.error(request, refusal.detail)
            return self.back()

    def posted(self, *names: str) -> dict[str, str]:
        """These fields, less those left empty."""
        return {name: value for name in names if (value := self.request.POST.get(name))}

    def perform(self) -> HttpResponseBase:
        raise NotImplementedError

    def back(self) -> HttpResponse:
        return redirect(f"admin:{self.section}")
