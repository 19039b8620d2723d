"""What the console's forms share. They gather text; the services' schemas judge it."""

import re
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms

from orgs.access import Access
from orgs.models import Role
from orgs.scopes import ROOT, SUBTREE, Level
from orgs.selectors.scopes import visible_scopes
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Refusal
from soulkeep.lib.uploads import Upload

Choices = list[tuple[str, str]]

LEVELS: Choices = [
    (Level.READ, "Read: recall what is shared there"),
    (Level.WRITE, "Write: also add memories and knowledge"),
    (Level.MANAGE, "Manage: also invite people and review there"),
]
ROLES: Choices = [
    (Role.MEMBER, "Member: uses souls within their scopes"),
    (Role.REVIEWER, "Reviewer: also decides proposals within their scopes"),
    (Role.AUDITOR, "Auditor: reads the journal, never memory"),
    (Role.ADMIN, "Admin: manages people, souls and keys"),
    (Role.OWNER, "Owner: also manages owners"),
]


class Form(forms.Form):
    def __init__(self, access: Access, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        with org_transaction(access.org.id):
            self.prepare(access)

    def prepare(self, access: Access) -> None:
        """Offer the choices that this caller has."""

    def offer(self, field: str, choices: Choices) -> None:
        self.fields[field].choices = choices  # type: ignore[attr-defined]

    def given(self, *fields: str) -> dict[str, Any]:
        """These fields, less those left empty."""
        return {name: value for name in fields if (value := self.cleaned_data.get(name))}

    def upload(self) -> Upload | None:
        file = self.cleaned_data.get("file")
        return Upload.of_file(file) if file else None

    def add_refusal(self, refusal: Refusal) -> None:
        for field, message in refusal.errors:
            name = re.split(r"[.\[]", field)[0]
            if name in self.fields:
                self.add_error(name, message)
            else:
                self.add_error(None, f"{field}: {message}" if field else message)
        if not refusal.errors:
            self.add_error(None, refusal.detail)


class Filter(Form):
    """Narrows a list, from the address's query."""

    def __getitem__(self, name: str) -> Any:
        field = super().__getitem__(name)
        field.field.widget.attrs.setdefault("aria-label", field.label)
        return field

    def value(self, name: str) -> Any:
        self.is_valid()
        return self.cleaned_data.get(name) or ""

    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return self.given(*self.fields)


def search_field(hint: str) -> forms.CharField:
    return forms.CharField(
        label=hint, required=False, widget=forms.SearchInput({"placeholder": hint})
    )


class _TypedText(forms.CharField):
    def to_python(self, value: Any) -> str:
        """Browsers send each line end as CR LF, which is not what was typed."""
        return str(super().to_python(value)).replace("\r\n", "\n")


def text_area(rows: int, **options: Any) -> forms.CharField:
    return _TypedText(widget=forms.Textarea({"rows": rows}), **options)


def scope_ticks(**options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, required=False, **options)


def describe_scope(scope: str) -> str:
    node = scope.removesuffix(SUBTREE)
    if node == scope:
        return f"{node} only"
    return "The whole org (org:*)" if node == ROOT else f"{node} and below"


def scope_choices(access: Access, need: Level, *, subtrees_only: bool = False) -> Choices:
    """The scopes over which the caller holds `need`, in the tree's order, each subtree first."""
    names = sorted(
        visible_scopes(access).values_list("name", flat=True), key=lambda n: n.split(":")
    )
    choices = []
    for name in names:
        held = [scope for scope in (name + SUBTREE, name) if access.reach.covers(scope, need)]
        choices += [(scope, describe_scope(scope)) for scope in held[: 1 if subtrees_only else 2]]
    return choices


def role_choices(access: Access) -> Choices:
    return ROLES if access.role == Role.OWNER else ROLES[:-1] if access.is_admin else ROLES[:1]


@cache
def time_zone_choices() -> Choices:
    return [
        (name, name.replace("_", " ")) for name in sorted(available_timezones() - {"localtime"})
    ]
