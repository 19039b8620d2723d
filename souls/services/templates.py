from orgs.access import Access, in_org
from orgs.services.records import journal
from soulkeep.lib.errors import Forbidden, Invalid
from souls.models import OrgTemplate
from souls.schemas import NewTemplate
from souls.selectors.templates import Template, pick_template, visible_templates


@in_org
def save_template(access: Access, new: NewTemplate) -> tuple[Template, bool]:
    """Add a template, or replace the org's own of that name. Also says whether it is new."""
    access.require_admin("save templates")
    template = Template.read(new.source, "org")
    if not template.slug:
        raise Invalid.field("name", "Must have a letter or a digit.")
    row, is_new = OrgTemplate.objects.update_or_create(
        org=access.org, slug=template.slug, defaults={"source": new.source}
    )
    journal(access, "template.saved", {"template": str(row.id)})
    return template, is_new


@in_org
def remove_template(access: Access, name: str) -> Template:
    access.require_admin("remove templates")
    template = pick_template(visible_templates(access), name)
    row = OrgTemplate.objects.filter(slug=template.slug).first()
    if row is None:
        raise Forbidden("A built-in template cannot be removed.")
    payload = {"template": str(row.id)}
    row.delete()
    journal(access, "template.removed", payload)
    return template
