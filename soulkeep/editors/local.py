"""A soul's portrait, from this installation's own database."""

from memory.read_log import note_read
from memory.schemas import MemoryOut, Selection
from memory.selectors.memories import newest_memories
from orgs.access import Access, in_org
from orgs.selectors.access import on_behalf_of
from soulkeep.editors.portrait import Portrait
from soulkeep.lib.errors import NotFound
from souls.selectors.souls import describe_soul, working_souls


@in_org
def portrait(access: Access, soul: str | None, user_id: str | None, episodes: int) -> Portrait:
    selection = Selection.of(user_id=user_id, layer="episodic")
    described = describe_soul(access, soul or _first_soul(access), user_id=selection.user_id)
    newest = newest_memories(access, str(described.id), selection)[:episodes]
    memories = [MemoryOut.of_memory(memory) for memory in newest]
    note_read(on_behalf_of(access, selection.user_id), memories)
    return Portrait.model_validate(
        {
            "soul": described.model_dump(mode="json"),
            "episodes": [memory.model_dump(mode="json") for memory in memories],
        }
    )


def _first_soul(access: Access) -> str:
    soul = working_souls(access).first()
    if soul is None:
        raise NotFound("There is no soul yet; create one with `soulkeep soul birth`.")
    return str(soul.id)
