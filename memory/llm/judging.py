from typing import Any

from orgs.access import Access
from orgs.screening import Screen
from orgs.services.jobs import Setback
from soulkeep.lib.errors import Invalid


def screened(access: Access, answer: Any) -> Any:
    """A model's words are held to the org's policy on secrets, as anyone's are."""
    try:
        return Screen.of(access.org).value(answer, "answer")
    except Invalid:
        raise Setback("The model's answer seems to hold a secret.") from None
