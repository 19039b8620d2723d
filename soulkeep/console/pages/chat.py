"""Talking to a soul through the gateway, and the receipts of its calls."""

import json
from contextlib import suppress
from datetime import datetime, time
from typing import cast
from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from memory.agency.parties import Party
from memory.agency.selectors.tasks import access_task
from memory.context.messages import Message
from memory.context.models import Call
from memory.context.schemas.calls import CallFilter
from memory.context.schemas.context import ContextRequest, Receipt
from memory.context.selectors.calls import may_open, open_call, search_calls, texts_in
from memory.context.services.context import assemble_context
from memory.feedback.schemas import LONGEST_COMMENT, NewFeedback
from memory.feedback.services.feedback import give_feedback
from memory.llm.services import engine_of
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.forms import Filter, Form, search_field, text_area
from soulkeep.console.pages.learning import AboutLearning
from soulkeep.console.pages.tasks import watched
from soulkeep.console.repeats import Outcome
from soulkeep.gateway.calls import INCOMPLETE
from soulkeep.lib.documents import load_json
from soulkeep.lib.errors import Invalid, NotFound, Refusal
from soulkeep.turns.taking import take_turn
from souls.selectors.souls import describe_rapport
from souls.services.state import reset_rapport

MESSAGES_KEPT = 40
KEPT = "It goes through the gateway, and is remembered for you alone."
UNKEPT = "It goes through the gateway. You have paused your memory, so nothing of it is kept."
NOT_AGAIN = "That was not sent again. Here is the chat as it stood before it."
CUT = "The model refused, or was cut short, so that reply is not remembered."


def shown(receipt: Receipt, texts: dict[UUID, str]) -> Context:
    parts = [part.model_dump() for part in [*receipt.included, *receipt.omitted]]
    return {"receipt": receipt, "parts": [p | {"text": texts.get(p["memory_id"])} for p in parts]}


class ChatForm(Form):
    earlier = forms.CharField(required=False, widget=forms.HiddenInput)
    task = forms.CharField(required=False, widget=forms.HiddenInput)
    message = text_area(3, label="You say")


class Chat(AboutLearning, FormPage[ChatForm]):
    title, button = "Chat", "Send"
    template, form_class = "console/chat.html", ChatForm

    def context(self) -> Context:
        is_paused = self.access.member and self.access.member.is_paused
        rapport = describe_rapport(self.access, self.reference, None)
        return {"soul": self.soul, "rapport": rapport, "lead": UNKEPT if is_paused else KEPT}

    def show_form(self, form: ChatForm, status: int = 200) -> HttpResponse:
        """After an error too, the conversation so far is shown."""
        return self.show(status, form=form, button=self.button, said=self._earlier())

    def repeated(self, earlier: Outcome) -> HttpResponse:
        """The chat is kept only in the page, so a redirect would end it."""
        self.prepare(**self.kwargs)
        form = ChatForm(self.access, initial={"earlier": json.dumps(said := self._earlier())})
        return self.show(form=form, button=self.button, said=said, warnings=[NOT_AGAIN])

    def post(self, request: HttpRequest) -> HttpResponseBase:
        return self._rate() if "rating" in request.POST else super().post(request)

    def submit(self, form: ChatForm) -> HttpResponse:
        said = [*self._earlier(), {"role": "user", "content": form.cleaned_data["message"]}]
        if engine_of(self.access) is None:
            return self._preview(form, ContextRequest.of(messages=said))
        turn = take_turn(Party(self.access), self.reference, said)
        if turn.task:
            pending = {"earlier": json.dumps(said), "task": turn.task.id}
            form, task = ChatForm(self.access, initial=pending), watched(self.access, turn.task.id)
            return self.show(form=form, button=self.button, said=said, **task)
        if turn.call_id is None:
            return self._preview(form, ContextRequest.of(messages=said))
        said.append({"role": "assistant", "content": turn.text})
        return self._show_answer(said, turn.call_id)

    def _earlier(self) -> list[Message]:
        earlier = load_json(self.request.POST.get("earlier") or "[]")
        if not isinstance(earlier, list):
            raise Invalid("The earlier messages cannot be read; reload the page.")
        with suppress(NotFound, ValueError):  # The last turn may have gone on as a task.
            if result := access_task(self.access, UUID(self.request.POST.get("task", ""))).result:
                earlier.append({"role": "assistant", "content": result})
        return earlier[-MESSAGES_KEPT:]

    def _rate(self) -> HttpResponse:
        """The chat is kept only in the page, so it is shown again from what was posted."""
        said, posted = self._earlier(), self.request.POST
        rated = {name: posted.get(name) for name in ("rating", "receipt")}
        call_id = NewFeedback.parse(rated).receipt
        try:
            new = NewFeedback.of(**rated, comment=posted.get("comment"))
            given = give_feedback(self.access, self.reference, new)
        except Refusal as refusal:
            kept = {"warnings": [refusal.detail], "comment": posted.get("comment")}
            return self._show_answer(said, cast(UUID, call_id), refusal.status, **kept)
        return self._show_answer(said, cast(UUID, call_id), given=given)

    def _show_answer(
        self, said: list[Message], call_id: UUID, status: int = 200, **extra: object
    ) -> HttpResponse:
        opened, earlier = open_call(self.access, call_id), json.dumps(said)
        if opened.observation == INCOMPLETE:
            extra.setdefault("warnings", [CUT])
        return self.show(
            status,
            form=ChatForm(self.access, initial={"earlier": earlier}),
            button=self.button,
            said=said,
            answer={"id": call_id, "earlier": earlier, "longest_comment": LONGEST_COMMENT},
            **shown(opened.receipt, opened.memories) | extra,
        )

    def _preview(self, form: ChatForm, asked: ContextRequest) -> HttpResponse:
        context, view, _ = assemble_context(self.access, self.reference, asked)
        with org_transaction(self.access.org.id):
            receipt = shown(context.receipt, texts_in(view, context.receipt))
        warning = "This org has no language model, so here is what would have been sent to one."
        return self.show(
            form=form, button=self.button, said=context.messages, warnings=[warning], **receipt
        )


class ResetRapport(AboutLearning, Action):
    def perform(self) -> HttpResponse:
        reset_rapport(self.access, self.reference, None)
        return self.done("Its tone with you is neutral again.", "chat", self.soul.id)


class CallsFilter(Filter):
    user_id = search_field("Person (their user_id)")
    conversation = search_field("Conversation")
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def prepare(self, access: Access) -> None:
        if not access.is_admin:
            del self.fields["user_id"]
        if not access.may_read_content:
            del self.fields["conversation"]

    def asked(self) -> CallFilter:
        chosen = self.chosen()
        for name, clock in [("since", time.min), ("until", time.max)]:
            if name in chosen:
                chosen[name] = datetime.combine(chosen[name], clock)
        return CallFilter.parse(chosen)


class Calls(Page):
    section, title, template = "calls", "Gateway", "console/calls.html"

    def context(self) -> Context:
        form = CallsFilter(self.access, self.request.GET)
        try:
            calls = search_calls(self.access, form.asked())
        except Refusal as refusal:
            form.add_refusal(refusal)
            calls = Call.objects.none()
        listed = self.listed(calls)
        rows = [(call, may_open(self.access, call)) for call in listed["rows"]]
        return listed | {"rows": rows, "filter": form, "address": settings.PUBLIC_URL}


class CallPage(Page):
    section, title, template = "calls", "A receipt", "console/call.html"

    def context(self) -> Context:
        call = open_call(self.access, self.kwargs["call_id"])
        return {"call": call, **shown(call.receipt, call.memories)}
