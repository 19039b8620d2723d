from orgs.access import Access, in_org
from orgs.schemas import NewKey
from orgs.services.keys import Issued, issue_key
from souls.selectors.souls import access_soul


@in_org
def create_key(access: Access, new: NewKey) -> Issued:
    """Issue a key. It is here, above `orgs`, because a key can be confined to souls."""
    soul_ids = [access_soul(access, soul).id for soul in new.souls] if new.souls else None
    return issue_key(access, new, soul_ids=soul_ids)
