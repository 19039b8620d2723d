"""Tools for choosing a soul, and for its identity, state and records."""

from contextlib import suppress
from typing import Annotated, Literal
from urllib.parse import urlencode

from django.conf import settings
from pydantic import AfterValidator, Field, StrictInt

from governance.selectors.anchored import verify_soul
from governance.services.editing import edit_core
from governance.services.souls import create_soul
from memory.context.selectors.prompt import system_prompt
from memory.selectors.memories import count_by_soul
from memory.selectors.spaces import open_view
from memory.services.logged_reads import note_core_read, read_soul
from orgs.access import Access, in_org
from orgs.schemas import Naming, ScopeName, Values
from orgs.selectors.access import on_behalf_of
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Forbidden, Invalid, Unavailable
from soulkeep.lib.schemas import Input, Label, Prose, Text
from soulkeep.mcp.callers import Caller
from soulkeep.mcp.tools.base import Answer, ForPerson, OfSoul, Tools, given
from souls.schemas import BondChange, ChainEntryOut, Change, CoreEdit, Feeling, NewSoul
from souls.selectors.chain import chain_entries
from souls.selectors.souls import access_soul, describe_bond, describe_soul, working_souls
from souls.services.state import change_bond, feel

tools = Tools()

# Upstream says here which file a soul is in.
_NO_FILE: dict[str, Literal["database"] | None] = {"format": "database", "path": None}


def _no_path(path: str) -> str:
    raise ValueError("No tool reads or writes files on the server; call it again without `path`")


class Birth(Input):
    name: Label
    archetype: Text = ""
    values: Values = []
    scope: ScopeName | None = Field(None, description="Who can use it; by default the whole org.")


class Switch(Naming):
    name: Label


class Feel(Feeling, OfSoul):
    pass


class Bond(ForPerson):
    strengthen: Change | None = Field(None, description="A negative amount weakens it.")


class Core(ForPerson):
    persona: Prose | None = Field(None, description="Who the soul is.")
    human: Prose | None = Field(None, description="What it always knows of the person.")


class ToFile(ForPerson):
    path: Annotated[Text, AfterValidator(_no_path)] | None = Field(None, description="Leave out.")


class Audit(OfSoul):
    action_prefix: Label | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=1000)] = 100


@tools.plain("writes")
def soul_birth(caller: Caller, asked: Birth) -> Answer:
    """Create a soul, and make it the active one. For admins."""
    if caller.options.soul:
        raise Forbidden("This connection is fixed to one soul, and cannot create another.")
    new = NewSoul.of(**given(asked, "archetype"), archetype=asked.archetype or None)
    soul = create_soul(caller.access, new)
    with suppress(Invalid, Unavailable):  # The soul exists now, and an error would invite a second.
        caller.switch_to(soul)
    with org_transaction(caller.access.org.id):
        count = working_souls(caller.access).count()
    info = {"info": f"There are {count} souls; soul_switch chooses one."} if count > 1 else {}
    is_active = caller.active_soul() == soul
    return {"name": soul.name, "did": soul.did, "status": "born", "active": is_active, **info}


@tools.plain("reads")
def soul_list(caller: Caller, asked: Naming) -> Answer:
    """List the souls that you can use, with how many of their memories you can read."""
    access, active = caller.access, caller.active_soul()
    with org_transaction(access.org.id):
        souls = [
            {
                "id": soul.id,
                "name": soul.name,
                "did": soul.did,
                "memories": _count_memories(access, str(soul.id), asked.user_id),
                "active": soul == active,
                **_NO_FILE,
            }
            for soul in working_souls(on_behalf_of(access, asked.user_id))
            if soul == active or not caller.options.soul
        ]
    return {"count": len(souls), "souls": souls}


@tools.plain("writes")
def soul_switch(caller: Caller, asked: Switch) -> Answer:
    """Choose the soul that calls mean when they name none."""
    soul = caller.soul(asked.name)
    state = describe_soul(caller.access, str(soul.id), user_id=asked.user_id).state
    caller.switch_to(soul)
    feeling = {"mood": state.mood, "energy": state.energy}
    return {"status": "switched", "name": soul.name, "did": soul.did, **feeling}


@tools.of_soul("reads")
def soul_state(access: Access, soul: str, asked: ForPerson) -> Answer:
    """The soul's mood, energy and focus with this person."""
    return describe_soul(access, soul, user_id=asked.user_id).state


@tools.of_soul("writes")
def soul_feel(access: Access, soul: str, asked: Feel) -> Answer:
    """Set the soul's mood or focus with this person, or add to its energy."""
    return feel(access, soul, Feeling.parse(given(asked)))


@tools.of_soul("reads")
def soul_prompt(access: Access, soul: str, asked: ForPerson) -> Answer:
    """The system prompt that says who the soul is, for talking to this person."""
    return system_prompt(access, soul, asked.user_id)


@tools.of_soul("writes")
def soul_bond(access: Access, soul: str, asked: Bond) -> Answer:
    """Show the soul's bond with this person; or with `strengthen`, change it."""
    if asked.strengthen is None:
        return describe_bond(access, soul, user_id=asked.user_id)
    return change_bond(access, soul, BondChange.parse(given(asked)))


@tools.of_soul("replaces")
def soul_edit_core(access: Access, soul: str, asked: Core) -> Answer:
    """Replace core memory, which is in every prompt. An edit may have to wait for review."""
    if asked.persona is None and asked.human is None:
        access.require_content()
        core = read_soul(access, soul, asked.user_id).core_memory
        return {**dict(core or ()), "hint": "Give `persona` or `human` to change it."}
    outcome = edit_core(access, soul, CoreEdit.parse(given(asked)))
    note_core_read(access, asked.user_id)
    return {"status": "pending" if outcome.proposals else "updated", **dict(outcome)}


@tools.of_soul("reads")
def soul_save(access: Access, soul: str, asked: ToFile) -> Answer:
    """Never needed: each change is saved as it is made."""
    return {"status": "saved", "path": None, "name": access_soul(access, soul).name}


@tools.of_soul("reads")
def soul_export(access: Access, soul: str, asked: ToFile) -> Answer:
    """Get the address from which to download the soul as a .soul file."""
    found = open_view(access, soul, asked.user_id).one_soul
    query = f"?{urlencode({'user_id': asked.user_id})}" if asked.user_id else ""
    return {
        "status": "ready",
        "path": None,
        "name": found.name,
        "url": f"{settings.PUBLIC_URL}/api/v1/souls/{found.id}/export{query}",
        "hint": "Download it with the same API key, as `Authorization: Bearer KEY`.",
    }


@tools.of_soul("reads")
def soul_reload(access: Access, soul: str, asked: ForPerson) -> Answer:
    """Never needed: each call reads the soul as it is now."""
    name, memories = access_soul(access, soul).name, _count_memories(access, soul, asked.user_id)
    return {"status": "reloaded", "name": name, "memories": memories, **_NO_FILE}


@tools.of_soul("reads")
def soul_verify(access: Access, soul: str, asked: OfSoul) -> Answer:
    """Check the soul's signed history. For admins and auditors."""
    return verify_soul(access, soul)


@tools.of_soul("reads")
def soul_audit(access: Access, soul: str, asked: Audit) -> Answer:
    """The soul's latest signed changes, oldest first. For admins and auditors."""
    with org_transaction(access.org.id):
        latest = list(chain_entries(access, soul, asked.action_prefix).reverse()[: asked.limit])
    shown = {"seq", "action", "actor_did", "payload_hash"}
    entries = [
        entry.model_dump(include=shown) | {"timestamp": entry.timestamp.isoformat()}
        for entry in map(ChainEntryOut.of, reversed(latest))
    ]
    return {"did": access_soul(access, soul).did, "entries": entries}


@in_org
def _count_memories(access: Access, soul: str, user_id: str | None) -> int | None:
    if not access.may_read_content:
        return None
    return sum(count_by_soul(access, open_view(access, soul, user_id)).values())
