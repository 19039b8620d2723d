"""Role templates for new souls."""

from rest_framework.response import Response

from soulkeep.api.base import OrgView, operation
from souls.schemas import NewTemplate, TemplateList, TemplateOut
from souls.selectors.templates import pick_template, visible_templates
from souls.services.templates import remove_template, save_template


class Templates(OrgView):
    @operation("list_templates", {200: TemplateList})
    def get(self) -> Response:
        """The built-in role templates and, for an admin, the org's own."""
        templates = visible_templates(self.access).values()
        return Response(TemplateList(results=[template.described() for template in templates]))

    @operation("save_template", {201: TemplateOut, 200: TemplateOut})
    def post(self, body: NewTemplate) -> Response:
        """Add a template from YAML. Answers 200 if it replaces the org's own of that name."""
        template, is_new = save_template(self.access, body)
        return Response(template.described(), 201 if is_new else 200)


class TemplateDetail(OrgView):
    @operation("get_template", {200: TemplateOut})
    def get(self, slug: str) -> Response:
        return Response(pick_template(visible_templates(self.access), slug).described())

    @operation("remove_template", {204: None})
    def delete(self, slug: str) -> Response:
        """Remove one of the org's own templates. Souls made from it do not change."""
        remove_template(self.access, slug)
        return Response(status=204)
