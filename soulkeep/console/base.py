"""The three kinds of page: one that shows, one with a form, and a button's action."""

from collections.abc import Callable, Mapping, Sequence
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
from soulkeep.console.repeats import TOKEN_FIELD, Outcome, Submission
from soulkeep.console.staleness import OPENED_FIELD, changed_since_opened, digest
from soulkeep.console.wording import refusal_text
from soulkeep.lib import logs
from soulkeep.lib.errors import Conflict, Forbidden, NotFound, Refusal
from soulkeep.lib.pages import PageQuery, Row, paginate
from soulkeep.lib.regulars import note_regular

CHOSEN_ORG = "org"
Context = dict[str, Any]
AnyForm = TypeVar("AnyForm", bound=Form)


def choose_org(request: HttpRequest, org: Org) -> None:
    request.session[CHOSEN_ORG] = str(org.id)


class ConsoleView(View):
    # The sidebar entry that it belongs under.
    section: ClassVar[str] = ""
    # What a reload or a second click is told, with what to do if the first answer was lost.
    already_done: ClassVar[str] = "That was already done, and has not been done again."
    # Set it, on the class or while answering, where sending the form again is harmless: a preview.
    is_repeatable = False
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
        if login := request.session.session_key:
            note_regular(login, self.access.org.id, self.access.actor)
        if not chosen:
            choose_org(request, self.access.org)
        try:
            self.check_org()
            submission = Submission.of(request)
            return self._answer_once(submission) if submission else self._answer()
        except Refusal as refusal:
            return self.refused(refusal)

    def _answer(self) -> HttpResponseBase:
        self.prepare(**self.kwargs)
        return super().dispatch(self.request)

    def _answer_once(self, submission: Submission) -> HttpResponseBase:
        """Before `prepare`, since what the address names may be what the first one deleted."""
        if earlier := submission.claim():
            return self.repeated(earlier)
        try:
            response = self._answer()
        except BaseException:
            submission.release()
            raise
        # A download leaves its form open, to be used again.
        if self.is_repeatable or response.status_code >= 400 or "Content-Disposition" in response:
            submission.release()
        else:
            submission.finish(response.get("Location", ""))
        return response

    def repeated(self, earlier: Outcome) -> HttpResponse:
        running = "That is still being done, and has not been started again. Reload in a moment."
        messages.info(self.request, self.already_done if earlier.is_finished else running)
        return redirect(earlier.location or self.after_repeat())

    def after_repeat(self) -> str:
        """Where a repeat leads, if the first answer was a page: an address, or a page's name."""
        return f"admin:{self.section or 'index'}"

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

    def listed(self, rows: QuerySet[Row], by: str | None = None) -> Context:
        """A page of `rows`, with no count of the rest, which would cost more than the page."""
        query = PageQuery.of(cursor=self.request.GET.get("cursor") or None)
        page, next_page = paginate(self.request, rows, query, by)
        return {"rows": page, "next_page": next_page, "is_later_page": bool(query.cursor)}


class FormPage(Page, Generic[AnyForm]):
    template = "console/form.html"
    form_class: type[AnyForm]
    lead = ""
    button: str

    def get(self, request: HttpRequest) -> HttpResponse:
        form = self.new_form(initial=self.initial())
        form.note_opening()
        return self.show_form(form)

    def post(self, request: HttpRequest) -> HttpResponseBase:
        form = self.new_form(request.POST, request.FILES)
        if OPENED_FIELD in request.POST:
            form.initial = self.initial()
            form.note_opening()
            if form.catch_up(request.POST):
                return self.show_form(form, 409)
        status = 400
        if form.is_valid():
            try:
                return self.submit(form)
            except Refusal as refusal:
                form.add_refusal(refusal)
                status = refusal.status
        return self.show_form(form, status)

    def new_form(self, *args: Any, **kwargs: Any) -> AnyForm:
        return self.form_class(self.access, *args, **kwargs)

    def show_form(self, form: AnyForm, status: int = 200) -> HttpResponse:
        return self.show(status, form=form, lead=self.lead, button=self.button)

    def initial(self) -> dict[str, Any]:
        """What the form opens with. If that has changed when it is sent, it is shown again."""
        return {}

    def after_repeat(self) -> str:
        return self.request.get_full_path()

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
            self.is_repeatable = True
            messages.error(request, refusal_text(refusal))
            return self.back()

    def require_unchanged(self, current: Mapping[str, object]) -> None:
        """For a form that sends several settings, and whose template has `{% opened_with %}`."""
        if changed_since_opened(self.request.POST, current):
            raise Conflict(
                "This was changed elsewhere after you opened the page, so nothing was saved. "
                "Here is how it stands now; make your change again."
            )

    def ask_first(self, title: str, lead: str, items: Sequence[str]) -> HttpResponse | None:
        """A page that lists what else the action will end; or None, once it has been agreed to."""
        posted, agreement = self.request.POST, digest(items)
        if not items or posted.get("agreed") == agreement:
            return None
        self.is_repeatable = True
        guards = {"csrfmiddlewaretoken", "org", TOKEN_FIELD}
        fields = {name: posted[name] for name in posted.keys() - guards} | {"agreed": agreement}
        context = {"title": title, "lead": lead, "items": items, "fields": fields}
        back = self.back()["Location"]
        return self.render("console/ask_first.html", lambda: context | {"back": back})

    def posted(self, *names: str) -> dict[str, str]:
        """These fields, less those left empty."""
        return {name: value for name in names if (value := self.request.POST.get(name))}

    def perform(self) -> HttpResponseBase:
        raise NotImplementedError

    def back(self) -> HttpResponse:
        return redirect(f"admin:{self.section}")
