"""Adding a picture or a sound, and showing one."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from memory.media.schemas import NewMedia
from memory.media.selectors import access_file
from memory.media.services import remember_media
from memory.models import Memory
from memory.selectors.spaces import open_own_view, open_view
from orgs.access import Access
from orgs.schemas import CompanyNaming
from orgs.scopes import Level
from soulkeep.console.base import ConsoleView, FormPage
from soulkeep.console.forms import Form, scope_choices, text_area
from soulkeep.console.pages.choosing import WithSoul
from soulkeep.lib.errors import NotFound
from soulkeep.lib.serving import file_response
from soulkeep.lib.uploads import Upload


class MediaForm(Form):
    file = forms.FileField(
        label="A picture or a sound",
        widget=forms.FileInput({"accept": "image/*,audio/*,.heic,.heif,.opus,.m4a,.webm"}),
        help_text="It is recalled by the words in it. Where it was made is not kept.",
    )
    caption = text_area(2, required=False, help_text="More words to recall it by.")
    scope = forms.ChoiceField(label="Who may recall it", required=False)

    def prepare(self, access: Access) -> None:
        self.offer("scope", [("", "Only me"), *scope_choices(access, Level.WRITE)])


class AddMedia(WithSoul, FormPage[MediaForm]):
    section, title, button = "memories", "Add a picture or a sound", "Remember"
    form_class = MediaForm

    def show_form(self, form: MediaForm, status: int = 200) -> HttpResponse:
        if self.request.FILES:  # A browser cannot be given a file back.
            form["file"].help_text = "Nothing was added. Choose the file again."
        return super().show_form(form, status)

    def submit(self, form: MediaForm) -> HttpResponse:
        new, upload = (
            NewMedia.parse(form.given("caption", "scope")),
            Upload.of_file(form.cleaned_data["file"]),
        )
        stored = remember_media(self.access, self.reference, upload.content, new)
        for warning in stored.warnings:
            messages.warning(self.request, warning)
        message = "Remembered."
        if stored.state != Memory.State.ACTIVE:
            message = "It now waits for review, and is not recalled until then."
        return self.done(message, "memories", query=self.query)


class MemoryFile(ConsoleView):
    section = "memories"

    def prepare(self, **path: Any) -> None:
        self.reference, self.memory_id = str(path["soul_id"]), path["memory_id"]

    def get(self, request: HttpRequest) -> HttpResponse:
        company = CompanyNaming.of(company=request.GET.get("company") or None).company
        try:
            view = open_view(self.access, self.reference, None, company=company)
            file = access_file(view, self.memory_id)
        except NotFound:  # My memory shows even what is held by souls that they can no longer use.
            file = access_file(open_own_view(self.access), self.memory_id)
        return file_response(request, *file)
