from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from rest_framework.utils.urls import replace_query_param

from memory.models import BUILT_IN_LAYERS, SEMANTIC, Memory
from memory.read_log import note_read
from memory.recall.search import recall, search_in
from memory.schemas import Filters, MemoryOut, NewMemory, RecallQuery
from memory.selectors.documents import visible_documents
from memory.selectors.memories import inspectable_in, newest_in
from memory.selectors.spaces import View, filters_of, open_view
from memory.selectors.wording import newest_with_words
from memory.services.remember import remember
from orgs.access import Access
from orgs.encryption.queries import passing
from orgs.scopes import Level
from soulkeep.console.base import Context, FormPage, Page
from soulkeep.console.forms import Filter, Form, scope_choices, search_field, text_area
from soulkeep.console.pages.choosing import WithSoul
from soulkeep.lib.errors import Invalid
from soulkeep.lib.pages import PageQuery, paginate
from soulkeep.lib.schemas import as_uuid

MOST_FOUND = 50
PERSONAL = "personal"
AFTER_THE_BEST = "rest"


class MemoryFilter(Filter):
    q = search_field("Search")
    place = forms.ChoiceField(label="Whose", required=False)
    layer = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Layer", "list": "layers"})
    )
    domain = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Domain"}))
    min_importance = forms.TypedChoiceField(
        label="Importance",
        required=False,
        coerce=int,
        choices=[("", "Any importance"), *((n, f"{n} or more") for n in (5, 7, 9))],
    )

    state = forms.ChoiceField(
        required=False,
        choices=[("", "Recalled"), ("pinned", "Pinned"), *Memory.State.choices],
    )

    document = forms.CharField(required=False, widget=forms.HiddenInput)

    def filters(self) -> dict[str, Any]:
        self.is_valid()
        return self.given("layer", "domain", "min_importance")


class Memories(WithSoul, Page):
    section, title, template = "memories", "Memories", "console/memories.html"

    def context(self) -> Context:
        view = open_view(self.access, self.reference, None)
        form = MemoryFilter(self.access, self.request.GET)
        scopes = sorted({scope for space in view.spaces for scope in space.scopes})
        form.offer(
            "place", [("", "Shared and mine"), (PERSONAL, "Only mine"), *((s, s) for s in scopes)]
        )
        if place := form.value("place"):
            view = view._replace(
                spaces=[s for s in view.spaces if place in (s.scopes or [PERSONAL])]
            )
        documents = visible_documents(self.access, self.reference)
        if document := documents.filter(id__in=[as_uuid(form.value("document"))]).first():
            view = view._replace(only=Q(document=document))
        shown = {"filter": form, "layers": BUILT_IN_LAYERS, "document": document}
        context = super().context() | shown
        return context | found_in(self, view, form, form.filters())


def found_in(page: Page, view: View, form: Filter, filters: dict[str, Any]) -> Context:
    """The best matches if there is a search; else a page of the newest."""
    state = form.value("state")
    try:
        if form.value("q") and not state:
            query = RecallQuery.of(query=form.value("q"), limit=MOST_FOUND, **filters)
            found = _searched(page, view, query)
        else:
            found = page.listed(_listed(view, Filters.parse(filters), state, form.value("q")))
            found["rows"] = list(map(MemoryOut.of_memory, found["rows"]))
    except Invalid as refusal:
        form.add_refusal(refusal)
        return {"rows": [], "is_search": True}
    note_read(page.access, found["rows"])
    return found


def _searched(page: Page, view: View, query: RecallQuery) -> Context:
    """The best matches; and on later pages every other that has the words, newest first."""
    given, matches = page.request.GET, newest_with_words(view, query)
    if not (cursor := given.get("cursor")):
        best = search_in(view, query)
        more = matches.exclude(public_id__in=[memory.id for memory in best]).count()
        # The ranking shifts as vectors arrive, so later pages are told which were the best.
        after = replace_query_param(page.request.get_full_path(), "cursor", AFTER_THE_BEST)
        after = replace_query_param(after, "best", ".".join(memory.id.hex for memory in best))
        return {"rows": best, "is_search": True, "more": more, "next_page": more and after}
    seen = filter(None, map(as_uuid, given.get("best", "").split(".")))
    rest = matches.exclude(public_id__in=list(seen))
    asked = PageQuery.of(cursor=None if cursor == AFTER_THE_BEST else cursor)
    rows, next_page = paginate(page.request, rest, asked)
    shown = list(map(MemoryOut.of_memory, rows))
    return {"rows": shown, "is_search": True, "next_page": next_page, "is_later_page": True}


def _listed(view: View, filters: Filters, state: str, text: str) -> QuerySet[Memory]:
    if not state:
        return newest_in(view, filters)
    chosen = Q(is_pinned=True) if state == "pinned" else Q(state=state)
    found, wanted = inspectable_in(view).filter(chosen, filters_of(view, filters)), text.casefold()
    if wanted:
        return found.filter(passing(found, lambda content: wanted in content.casefold(), "content"))
    return found


class MemoryForm(Form):
    content = text_area(5, label="What to remember")
    scope = forms.ChoiceField(label="Who may recall it", required=False)
    layer = forms.ChoiceField(
        initial=SEMANTIC,
        choices=[
            (layer, f"{layer.capitalize()}: {meaning}")
            for layer, meaning in zip(
                BUILT_IN_LAYERS,
                ["something that happened", "a fact", "how to do something", "a relationship"],
                strict=True,
            )
        ],
    )
    domain = forms.CharField(required=False, help_text="A label to filter by, such as finance.")
    importance = forms.IntegerField(initial=5, min_value=1, max_value=10, help_text="From 1 to 10.")

    def prepare(self, access: Access) -> None:
        self.offer("scope", [("", "Only me"), *scope_choices(access, Level.WRITE)])


class AddMemory(WithSoul, FormPage[MemoryForm]):
    section, title, button, form_class = "memories", "Add a memory", "Remember", MemoryForm

    def submit(self, form: MemoryForm) -> HttpResponse:
        new = NewMemory.parse(form.given(*form.fields))
        [(memory, is_new)] = remember(self.access, self.reference, [new])
        message = "Remembered." if is_new else f"{self.soul.name} already knew that."
        if memory.state != Memory.State.ACTIVE:
            message = "It now waits for review, and is not recalled until then."
        return self.done(message, "memories", query=self.query)


class PlaygroundFilter(Filter):
    q = search_field("Ask as an agent would")
    as_of = forms.DateField(
        label="As known on", required=False, widget=forms.DateInput({"type": "date"})
    )
    since = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}))
    conversation = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Conversation"})
    )
    scope = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "Scope"}))
    where = forms.CharField(
        label="Metadata",
        required=False,
        widget=forms.TextInput({"placeholder": 'Metadata: {"plan": "pro"}'}),
    )
    min_relevance = forms.TypedChoiceField(
        label="Relevance",
        required=False,
        coerce=float,
        empty_value=None,
        choices=[
            ("", "Usual relevance"),
            ("0", "Any relevance"),
            *((str(n), f"{n} or more") for n in (0.3, 0.5, 0.7)),
        ],
    )
    rerank = forms.TypedChoiceField(
        label="Order",
        required=False,
        coerce=bool,
        empty_value=None,
        choices=[("", "Usual order"), ("yes", "Reranked")],
    )

    def options(self) -> dict[str, Any]:
        self.is_valid()
        names = ("since", "until", "conversation", "scope", "where")
        texts = {name: str(value) for name, value in self.given(*names).items()}
        return texts | {name: self.cleaned_data.get(name) for name in ("min_relevance", "rerank")}


class Playground(WithSoul, Page):
    section, title, template = "playground", "Recall playground", "console/playground.html"

    def context(self) -> Context:
        form = PlaygroundFilter(self.access, self.request.GET)
        context = super().context() | {"filter": form, "asked": form.value("q")}
        if form.value("q"):
            day = form.value("as_of")
            try:
                query = RecallQuery.of(
                    query=form.value("q"),
                    as_of=f"{day}T23:59:59" if day else None,
                    explain=True,
                    **form.options(),
                )
            except Invalid as refusal:
                form.add_refusal(refusal)
            else:
                context["rows"] = recall(self.access, self.reference, query, is_trial=True)
        return context
