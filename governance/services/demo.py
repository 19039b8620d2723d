"""The org that a first start creates, so that there is something to try."""

from governance.services.founding import Founded, found_org
from orgs.schemas import NewOrg

# Answered by one of the first memories of the fleet's first soul.
QUESTION = "When should we talk to a customer about renewing?"


def found_demo() -> Founded:
    demo = NewOrg(
        name="Demo",
        purpose="A place to try Soulkeep.",
        founder_name="Demo owner",
        founder_email="owner@demo.invalid",
        fleet="sales",
    )
    return found_org(demo, is_demo=True)
