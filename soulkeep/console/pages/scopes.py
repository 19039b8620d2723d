from django import forms
from django.http import HttpResponse
from django.utils.text import slugify

from orgs.access import Access
from orgs.schemas import NewScope
from orgs.scopes import SUBTREE, Level
from orgs.selectors.audience import audience_of
from orgs.selectors.scopes import count_grants, visible_scopes
from orgs.services.scopes import create_scope
from soulkeep.console.base import Context, FormPage, Page
from soulkeep.console.forms import Form
from soulkeep.lib.errors import Invalid, NotFound


class ScopeForm(Form):
    name = forms.CharField(help_text="A team or topic, such as Sales.")
    parent = forms.ChoiceField(label="Inside")

    def prepare(self, access: Access) -> None:
        self.offer("parent", [(scope.name, scope.name) for scope in visible_scopes(access)])


class Scopes(FormPage[ScopeForm]):
    section, title, button = "scopes", "Scopes", "Add scope"
    template, form_class = "console/scopes.html", ScopeForm

    def context(self) -> Context:
        access = self.access
        holders = count_grants(access) if access.is_admin else {}
        nodes = sorted(visible_scopes(access), key=lambda node: node.name.split(":"))
        tree = [
            {
                "node": node,
                "depth": node.name.count(":"),
                "leaf": node.name.rpartition(":")[2],
                "holders": holders.get(node.id, 0),
                "level": access.reach.level_over(node.name),
                "opens": access.reach.covers(node.name, Level.WRITE),
            }
            for node in nodes
        ]
        return {"tree": tree}

    def submit(self, form: ScopeForm) -> HttpResponse:
        typed = form.cleaned_data["name"].lower().removeprefix("org:")
        parts = [slugify(part) for part in typed.removesuffix(SUBTREE).split(":")]
        if not all(parts):
            raise Invalid.field("name", "Needs a letter from a to z, or a digit.")
        name = ":".join([form.cleaned_data["parent"], *parts])
        _, is_new = create_scope(self.access, NewScope.of(name=name))
        return self.done(f"Added {name}." if is_new else f"{name} already exists.", "scopes")


class ScopePage(Page):
    section, title, template = "scopes", "Who can see this?", "console/scope.html"

    def context(self) -> Context:
        access = self.access
        node = visible_scopes(access).filter(id=self.kwargs["scope_id"]).first()
        if node is None:
            raise NotFound("No such scope.")
        scopes = [node.name + SUBTREE] * access.reach.covers(node.name + SUBTREE, Level.WRITE)
        audiences = {scope: audience_of(access, scope) for scope in [*scopes, node.name]}
        return {"title": f"Who can see {node.name}?", "audiences": audiences}
