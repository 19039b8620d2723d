"""A soul's proposals, versions and trust chain."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from governance.selectors.anchored import verify_soul
from governance.selectors.names import names_of
from governance.services.editing import change_evolution
from governance.services.mutations import propose_mutation, roll_back
from orgs.models import Reviewable
from soulkeep.console.base import Action, Context, FormPage, Page
from soulkeep.console.forms import Form, scope_ticks, text_area
from soulkeep.console.pages.souls import AboutSoul
from soulkeep.console.templatetags.console import trait_name, words
from souls import traits
from souls.dna import USUAL_VALUES
from souls.models import Mutation, Soul
from souls.schemas import Comparison, EvolutionChange, NewMutation, Rollback
from souls.selectors.chain import chain_entries
from souls.selectors.evolution import compare_versions
from souls.selectors.souls import soul_versions
from souls.services.chain import rotate_soul_key


def _outcome(mutation: Mutation) -> str:
    return "Done." if mutation.status == Reviewable.Status.APPROVED else "It now waits for review."


class ProposalForm(Form):
    trait = forms.ChoiceField(choices=[(trait, trait_name(trait)) for trait in traits.all_traits()])
    value = text_area(
        2,
        label="New value",
        help_text=" ".join(f"{trait_name(t)}: {', '.join(v)}." for t, v in USUAL_VALUES.items()),
    )
    reason = text_area(3, help_text="The reviewer will read this.")
    evidence = text_area(
        2,
        required=False,
        help_text="Links to memories, one to a line. With none, it may be flagged as drift.",
    )

    def confirms_value(self) -> bool:
        value, usual = self.cleaned_data["value"], USUAL_VALUES.get(self.cleaned_data["trait"])
        if not usual or value.lower() in usual:
            return True
        question = f"“{value}” is not one of the usual values: {', '.join(usual)}."
        return self.is_confirmed(question, "Propose it anyway")

    def clean_evidence(self) -> list[str]:
        return [
            link.strip("/").rpartition("/")[2] for link in self.cleaned_data["evidence"].split()
        ]


class Propose(AboutSoul, FormPage[ProposalForm]):
    title, button, form_class = "Propose a change", "Propose", ProposalForm

    def show_form(self, form: ProposalForm, status: int = 200) -> HttpResponse:
        self.access.require_content()
        now, fixed = traits.flattened(self.soul.snapshot), self.soul.immutable_traits
        choices = [
            (trait, trait_name(trait) + (f" (now {now[trait]})" if "." in trait else ""))
            for trait in traits.all_traits()
            if not traits.is_among(trait, fixed) and trait not in {traits.HUMAN, traits.AXIOMS}
        ]
        form.offer("trait", choices)
        self.lead = f"To {self.soul.name}, whose evolution is {self.soul.evolution_mode}."
        return super().show_form(form, status)

    def submit(self, form: ProposalForm) -> HttpResponse:
        if not form.confirms_value():
            return self.show_form(form, 409)
        mutation = propose_mutation(
            self.access, self.reference, NewMutation.parse(form.cleaned_data)
        )
        return self.done(_outcome(mutation), "soul", self.soul.id)


class RulesForm(Form):
    mode = forms.ChoiceField(
        label="Evolution",
        choices=[
            (Soul.Evolution.SUPERVISED, "Supervised: a reviewer decides"),
            (Soul.Evolution.AUTONOMOUS, "Autonomous: DNA changes at once"),
            (Soul.Evolution.DISABLED, "Disabled: no proposals"),
        ],
    )
    immutable_traits = scope_ticks(
        label="Never changes",
        choices=[
            (name, trait_name(name))
            for name in dict.fromkeys(
                [*(trait.partition(".")[0] for trait in traits.all_traits()), *traits.dna_traits()]
            )
        ],
    )


class Versions(AboutSoul, FormPage[RulesForm]):
    title, button = "Versions", "Save"
    template, form_class = "console/versions.html", RulesForm

    def initial(self) -> dict[str, Any]:
        return {"mode": self.soul.evolution_mode, "immutable_traits": self.soul.immutable_traits}

    def context(self) -> Context:
        asked = {name: self.request.GET.get(name) or None for name in ("old", "new")}
        listed = self.listed(soul_versions(self.access, self.reference))
        actors = [version.actor.partition(":")[2] for version in listed["rows"]]
        names = names_of(self.access, actors)
        return listed | {
            "title": f"Versions of {self.soul.name}",
            "soul": self.soul,
            "rows": [
                (v, names.get(a, words(v.actor.partition(":")[0])))
                for v, a in zip(listed["rows"], actors, strict=True)
            ],
            "diff": compare_versions(self.access, self.reference, Comparison.parse(asked)),
        }

    def submit(self, form: RulesForm) -> HttpResponse:
        rules = change_evolution(
            self.access, self.reference, EvolutionChange.parse(form.cleaned_data)
        )
        waiting = " Letting more change unreviewed waits in Reviews for a second approver."
        return self.done("Saved." + waiting * bool(rules.proposals), "versions", self.soul.id)


class RollBack(AboutSoul, Action):
    def perform(self) -> HttpResponse:
        number = Comparison.of(old=self.request.POST.get("value")).old
        mutation = roll_back(self.access, self.reference, Rollback.of(version=number))
        return self.done(_outcome(mutation), "versions", self.soul.id)

    def back(self) -> HttpResponse:
        return redirect("admin:versions", self.soul.id)


class Chain(AboutSoul, Page):
    title, template = "Trust chain", "console/chain.html"

    def context(self) -> Context:
        entries = chain_entries(self.access, self.reference).order_by("-seq")
        return {"title": f"Trust chain of {self.soul.name}", "soul": self.soul} | self.listed(
            entries
        )


class VerifySoul(AboutSoul, Action):
    def perform(self) -> HttpResponse:
        result = verify_soul(self.access, self.reference)
        if result.first_failure:
            messages.error(self.request, f"Tampered with: {result.first_failure.reason}.")
            return redirect("admin:chain", self.soul.id)
        message = f"All intact. Entries: {result.length:,}; memories: {result.memories_checked:,}."
        anchor = f" {result.anchor.sentence}" if result.anchor else ""
        return self.done(message + anchor, "chain", self.soul.id)


class RotateSoulKey(AboutSoul, Action):
    def perform(self) -> HttpResponse:
        rotate_soul_key(self.access, self.reference)
        return self.done("The soul has a new signing key.", "chain", self.soul.id)
