"""What a soul hears from outside the org: its world check, and GitHub."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.github import services as github
from memory.agency.schemas.outside import GitHubHookOut, NewGitHubHook, NewWorldCheck
from memory.agency.selectors.tools import visible_servers
from memory.agency.services import world
from orgs.access import Access
from orgs.scopes import Level
from orgs.tenancy import org_transaction
from soulkeep.console.base import Action, Context, FormPage
from soulkeep.console.forms import Form, scope_choices, text_area
from soulkeep.console.pages.souls import AboutSoul


class AboutOutside(AboutSoul):
    def prepare(self, **path: Any) -> None:
        super().prepare(**path)
        self.check = world.world_check_of(self.access, self.reference)

    def back(self) -> HttpResponse:
        return redirect("admin:world_check", self.soul.id)


class WorldForm(Form):
    feeds = text_area(3, required=False, help_text="RSS or Atom addresses, one to a line.")
    tool_id = forms.ChoiceField(
        label="Search tool", required=False, help_text="It is sent the name of each interest."
    )
    scope = forms.ChoiceField(
        help_text="Its interests are taken from this scope, and what is approved is shared with it."
    )

    def prepare(self, access: Access) -> None:
        self.offer("scope", scope_choices(access, Level.WRITE))
        with org_transaction(access.org.id):
            tools = [tool for server in visible_servers(access) for tool in server.tools.all()]
        self.offer(
            "tool_id", [("", "None"), *((str(t.id), f"{t.server.name}: {t.name}") for t in tools)]
        )


class WorldPage(AboutOutside, FormPage[WorldForm]):
    title, button = "The world check", "Save, and check now"
    template, form_class = "console/world_check.html", WorldForm
    lead = "Once a day it looks for news of its shared interests, and offers that for review."

    def initial(self) -> dict[str, Any]:
        if not (check := self.check):
            return {"scope": self.soul.scope}
        return {
            "feeds": "\n".join(check.feeds),
            "tool_id": str(check.tool_id or ""),
            "scope": check.scope,
        }

    def context(self) -> Context:
        return {"soul": self.soul, "check": self.check}

    def submit(self, form: WorldForm) -> HttpResponse:
        given = form.cleaned_data
        new = NewWorldCheck.of(
            feeds=given["feeds"].split(), tool_id=given["tool_id"] or None, scope=given["scope"]
        )
        world.set_world_check(self.access, self.reference, new)
        return self.done("Saved. It is checking now.", "world_check", self.soul.id)


class StopWorldCheck(AboutOutside, Action):
    def perform(self) -> HttpResponse:
        world.stop_world_check(self.access, self.reference)
        return self.done("It is off.", "world_check", self.soul.id)


class HookForm(Form):
    scope = forms.ChoiceField(help_text="Who may read the issues and pull requests.")

    def prepare(self, access: Access) -> None:
        self.offer("scope", scope_choices(access, Level.WRITE))


class GitHubPage(AboutOutside, FormPage[HookForm]):
    title, button = "GitHub", "Add a webhook"
    template, form_class = "console/github.html", HookForm
    lead = "Issues and pull requests become documents, which follow each change."

    def initial(self) -> dict[str, Any]:
        return {"scope": self.soul.scope}

    def context(self) -> Context:
        hooks = map(GitHubHookOut.of_hook, github.hooks_of(self.access, self.reference))
        return {"soul": self.soul, "hooks": list(hooks)}

    def submit(self, form: HookForm) -> HttpResponse:
        new = NewGitHubHook.parse(form.given("scope"))
        added = github.add_hook(self.access, self.reference, new)
        return self.show(
            form=HookForm(self.access, initial=self.initial()), button=self.button, added=added
        )


class RemoveHook(AboutOutside, Action):
    def perform(self) -> HttpResponse:
        github.remove_hook(self.access, self.reference, self.kwargs["hook_id"])
        return self.done("It is removed. Its documents stay.", "github", self.soul.id)
