from memory.context import profiles, prompting
from memory.context.schemas.profile import USUAL_TOKENS
from memory.context.selectors.profile import entries_in, note_profile_read
from memory.learning.selectors.growth import self_model_in
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.tenancy import org_transaction
from souls.selectors.souls import describe_soul


def system_prompt(access: Access, reference: str, user_id: str | None) -> str:
    with org_transaction(access.org.id):
        view = open_view(access, reference, user_id)
        soul, self_model = describe_soul(access, reference, user_id=user_id), self_model_in(view)
        profile = profiles.laid_out(entries_in(view), USUAL_TOKENS)
    note_profile_read(view, profile)
    return prompting.system_prompt(soul, self_model, profile.text)
