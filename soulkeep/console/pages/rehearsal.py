"""A proposal's prompt and answers, before and after, side by side."""

from difflib import SequenceMatcher
from typing import Any

from django import forms
from django.http import HttpResponse

from governance.rehearsal.schemas import MOST_QUESTIONS, Questions, Rehearsing
from governance.rehearsal.selectors import access_rehearsable, prompts_for, saved_questions
from governance.rehearsal.services import rehearse, save_questions
from memory.llm.services import engine_of
from soulkeep.console.base import Context, FormPage
from soulkeep.console.forms import Form, text_area
from souls.axioms import lines_of


class QuestionsForm(Form):
    questions = text_area(
        MOST_QUESTIONS,
        help_text=f"One to a line, and up to {MOST_QUESTIONS}. No personal memory is used.",
    )
    save = forms.BooleanField(label="Save them as this soul's questions", required=False)


class RehearsalPage(FormPage[QuestionsForm]):
    section, title, button = "reviews", "Rehearsal", "Answer both ways"
    template, form_class = "console/rehearsal.html", QuestionsForm
    lead = "How the soul would differ. Nothing changes, and nothing is remembered of this."

    def prepare(self, **path: Any) -> None:
        self.mutation = access_rehearsable(self.access, path["mutation_id"])
        self.soul = self.mutation.soul
        self.title = f"Rehearse a change to {self.soul.name}"

    def initial(self) -> dict[str, Any]:
        if not self.access.may_review(self.soul.scopes):
            return {}
        return {"questions": "\n".join(saved_questions(self.access, str(self.soul.id)))}

    def context(self) -> Context:
        prompts = prompts_for(self.access, self.mutation)
        old, new = prompts.prompt_before.splitlines(), prompts.prompt_after.splitlines()
        runs = [
            (tag != "equal", old[i:j], new[k:m])
            for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes()
        ]
        return {"mutation": self.mutation, "runs": runs, "has_model": bool(engine_of(self.access))}

    def submit(self, form: QuestionsForm) -> HttpResponse:
        questions = lines_of(form.cleaned_data["questions"])
        if form.cleaned_data["save"]:
            save_questions(self.access, str(self.soul.id), Questions.of(questions=questions))
        result = rehearse(self.access, self.mutation.id, Rehearsing.of(questions=questions))
        return self.show(form=form, lead=self.lead, button=self.button, result=result)
