from console.base import Context, Page
from governance.selectors.usage import org_usage


class Usage(Page):
    section, title, template = "usage", "Usage", "console/usage.html"

    def context(self) -> Context:
        return {"uses": org_usage(self.access).uses}
