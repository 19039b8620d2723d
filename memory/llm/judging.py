from typing import Any

from orgs.access import Access
from orgs.policy import policy_of
from orgs.services.jobs import Setback
from soulkeep.lib.errors import Invalid


def screened(access: Access, answer: Any) -> Any:
    """A model's words are held to the org's policy on secrets, as anyone's are."""
    try:
        return policy_of(access.org).screened(answer, "answer")
    except Invalid:
        raise Setback("The model's answer seems to hold a secret.") from None
