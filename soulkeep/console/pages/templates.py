from typing import Any

from django.http import HttpResponse

from soulkeep.console.base import Action, ConsoleView, Context, FormPage, Page
from soulkeep.console.forms import Form, text_area
from souls.schemas import NewTemplate
from souls.selectors.templates import visible_templates
from souls.services.templates import remove_template, save_template


class AboutTemplates(ConsoleView):
    section = "templates"

    def prepare(self, **path: Any) -> None:
        self.access.require_admin("manage templates")


class Templates(AboutTemplates, Page):
    title, template = "Templates", "console/templates.html"

    def context(self) -> Context:
        return {"rows": visible_templates(self.access).values()}


class TemplateForm(Form):
    source = text_area(22, label="YAML", strip=False)
    source.widget.attrs |= {"class": "code", "spellcheck": "false"}


class EditTemplate(AboutTemplates, FormPage[TemplateForm]):
    title, button, form_class = "Write a template", "Save template", TemplateForm
    lead = "It replaces the org's template of the same name. Souls already made do not change."

    def initial(self) -> dict[str, Any]:
        start = visible_templates(self.access).get(self.request.GET.get("from", ""))
        return {"source": start.source if start else "name: \nrole: \npersona: I am {name}.\n"}

    def submit(self, form: TemplateForm) -> HttpResponse:
        template, _ = save_template(self.access, NewTemplate.parse(form.cleaned_data))
        return self.done(f"Saved {template.blueprint.name}.", "templates")


class RemoveTemplate(AboutTemplates, Action):
    def perform(self) -> HttpResponse:
        template = remove_template(self.access, self.request.POST.get("value", ""))
        return self.done(f"Removed {template.blueprint.name}.", "templates")
