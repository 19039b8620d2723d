from governance.services.mutations import propose
from memory.selectors.memories import require_readable
from memory.selectors.spaces import open_view
from orgs.access import Access, in_org
from souls.models import Mutation
from souls.schemas import NewMutation
from souls.selectors.souls import access_soul


@in_org
def propose_mutation(access: Access, reference: str, new: NewMutation) -> Mutation:
    """It is here, above `memory`, because its evidence is memories."""
    view = open_view(access, reference, new.user_id)
    require_readable(view, new.evidence, "evidence")
    return propose(view.access, access_soul(view.access, reference), new)
