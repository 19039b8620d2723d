"""The part of My memory in which souls follow up, and ask what is right."""

from typing import Any

from django import forms
from django.http import HttpResponse

from memory.inner_life.schemas.people import Feedback, OutreachChange
from memory.inner_life.selectors import contradictions
from memory.inner_life.selectors.follow_ups import (
    access_follow_up,
    describe_outreach,
    follow_ups_in,
    offers_to,
)
from memory.inner_life.services.follow_ups import change_outreach, note_shown, rate
from memory.read_log import note_ids_read
from memory.selectors.spaces import View
from soulkeep.console.base import Action, Context, FormPage
from soulkeep.console.forms import Form, time_zone_choices
from soulkeep.console.pages.learning import AboutLearning
from souls.selectors.souls import working_souls

LISTED = 10


def inbox_in(view: View) -> Context:
    usable = set(working_souls(view.access).values_list("id", flat=True))
    own = view._replace(spaces=[s for s in view.spaces if s.owner_id and s.soul_id in usable])
    unsettled = [
        (row.space.soul, contradictions.described(own, row))
        for row in contradictions.open_in(own)[:LISTED]
    ]
    note_ids_read(view.access, [i for _, found in unsettled for i in found.memory_ids])
    follow_ups = list(follow_ups_in(view)[:LISTED])
    note_shown(view.access, follow_ups)
    return {
        "follow_ups": follow_ups,
        "offers": offers_to(view.access),
        "contradictions": unsettled,
    }


class OutreachForm(Form):
    enabled = forms.BooleanField(label="It may follow up with me", required=False)
    from_hour = forms.IntegerField(label="From this hour", min_value=0, max_value=23)
    until_hour = forms.IntegerField(label="Until this hour", min_value=1, max_value=24)
    time_zone = forms.ChoiceField(choices=time_zone_choices)


class FollowUpSettings(AboutLearning, FormPage[OutreachForm]):
    section, title, button, form_class = "my_memory", "Follow-ups", "Save", OutreachForm
    lead = "At most three a day, on weekdays, and fewer if you leave them unanswered."

    def initial(self) -> dict[str, Any]:
        return describe_outreach(self.access, self.reference, None).model_dump()

    def context(self) -> Context:
        return {"title": f"Follow-ups from {self.soul.name}"}

    def submit(self, form: OutreachForm) -> HttpResponse:
        change_outreach(self.access, self.reference, OutreachChange.parse(form.cleaned_data))
        return self.done("Saved.", "my_memory")


class RateFollowUp(Action):
    section = "my_memory"

    def prepare(self, **path: Any) -> None:
        access_follow_up(self.access, path["follow_up_id"], None)

    def perform(self) -> HttpResponse:
        feedback = Feedback.of(rating=self.request.POST.get("value"))
        rate(self.access, self.kwargs["follow_up_id"], feedback)
        more = "more" if feedback.rating == "helpful" else "fewer"
        return self.done(f"You will get {more} like that.", "my_memory")
