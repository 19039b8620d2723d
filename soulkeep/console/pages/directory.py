"""Provisioning by SCIM: its key, and what each of the provider's groups gives."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from governance.services.keys import create_key
from orgs.access import Access
from orgs.directory_schemas import GroupMapping
from orgs.models import ApiKey
from orgs.schemas import NewKey
from orgs.scopes import Level
from orgs.selectors.directory import access_group, visible_groups
from orgs.selectors.keys import is_usable, visible_keys
from orgs.services.directory_groups import map_group
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.forms import LEVELS, ROLES, Form, scope_choices, scope_ticks
from soulkeep.console.pages.keys import IssuesKey


class Directory(Page):
    section, title, template = "directory", "Directory", "console/directory.html"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("see the directory")

    def context(self) -> Context:
        keys = visible_keys(self.access).filter(is_usable(), purpose=ApiKey.Purpose.SCIM)
        listed = self.listed(visible_groups(self.access).order_by("name_key"))
        return listed | {"keys": keys, "address": f"{settings.PUBLIC_URL}/scim/v2"}


class NewScimKey(IssuesKey, Action):
    section = "directory"

    def perform(self) -> HttpResponse:
        issued = create_key(self.access, NewKey.of(kind="scim", name="Identity provider"))
        return self.issued(issued)


class MappingForm(Form):
    role = forms.ChoiceField(required=False, choices=[("", "None of its own"), *ROLES[1:-1]])
    read = scope_ticks(label=LEVELS[0][1])
    write = scope_ticks(label=LEVELS[1][1])
    manage = scope_ticks(label=LEVELS[2][1])

    def prepare(self, access: Access) -> None:
        choices = scope_choices(access, Level.MANAGE)
        for level in Level:
            self.offer(level.value, choices)


class MapGroup(FormPage[MappingForm]):
    section, button, form_class = "directory", "Save", MappingForm
    lead = "What everyone in this group is given, from now on and for as long as they are in it."

    def prepare(self, **path: Any) -> None:
        self.group = access_group(self.access, path["group_id"])
        self.title = self.group.name

    def initial(self) -> dict[str, Any]:
        grants = self.group.grants.all()
        ticked = {level.value: [g.scope for g in grants if g.level == level] for level in Level}
        return {"role": self.group.role, **ticked}

    def submit(self, form: MappingForm) -> HttpResponse:
        data = form.cleaned_data
        scopes = [
            {"scope": scope, "level": level} for level in Level for scope in data[level.value]
        ]
        map_group(self.access, self.group.id, GroupMapping.of(scopes=scopes, **form.given("role")))
        return self.done(f"Saved what {self.group.name} gives.", "directory")
