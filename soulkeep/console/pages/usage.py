from governance.selectors.usage import org_usage
from soulkeep.console.base import Context, Page


class Usage(Page):
    section, title, template = "usage", "Usage", "console/usage.html"

    def context(self) -> Context:
        return {"uses": org_usage(self.access).uses}
