"""The buttons of the profile that heads a person's page and My memory."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.services.profiles import open_profiles, reader_of
from memory.facts.items import change_item
from memory.facts.schemas import OpenItemChange
from soulkeep.console.base import Action
from soulkeep.console.pages.people import AboutPerson
from soulkeep.lib.errors import Forbidden


class OpenProfile(AboutPerson, Action):
    def perform(self) -> HttpResponse:
        open_profiles(self.access, self.person, self.request.POST.get("reason", ""))
        return self.done("Opened for an hour.", "person", self.person.id)


class CloseItem(AboutPerson, Action):
    def perform(self) -> HttpResponse:
        reader = reader_of(self.access, self.person)
        if reader is None:
            raise Forbidden("This is a person's own memory; open their profile first.")
        change = OpenItemChange.of(status=self.request.POST.get("value"))
        change_item(reader, str(self.kwargs["soul_id"]), self.kwargs["memory_id"], change)
        messages.success(self.request, f"Marked as {change.status}.")
        return self.back()

    def back(self) -> HttpResponse:
        page = redirect("admin:my_memory") if self.person == self.access.member else super().back()
        page["Location"] += f"?soul={self.kwargs['soul_id']}"
        return page
