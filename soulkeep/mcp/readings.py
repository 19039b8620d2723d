"""Soul Protocol's resources and prompts: the active soul, as the key's own member sees it."""

from collections.abc import Callable

from memory.context.selectors.prompt import system_prompt
from soulkeep.mcp.callers import Caller
from soulkeep.mcp.tools.base import Answer
from souls.schemas import SoulOut
from souls.selectors.souls import core_memory, describe_soul


def _described(caller: Caller) -> SoulOut:
    return describe_soul(caller.access, str(caller.soul().id))


def identity(caller: Caller) -> Answer:
    """Who the soul is."""
    soul, member = _described(caller), caller.access.member
    fields = soul.model_dump(include={"did", "name", "archetype", "core_values", "origin_story"})
    # A soul has a bond with each person, and names nobody but the caller.
    return {**fields, "born": soul.created_at, "bonded_to": member and member.user_id}


def core(caller: Caller) -> Answer:
    """The soul's persona, and what it always knows of you."""
    soul = caller.soul()
    caller.access.require_content()
    return core_memory(caller.access, soul)


def state(caller: Caller) -> Answer:
    """The soul's mood, energy and focus with you."""
    return _described(caller).state


def soul_system_prompt_template(caller: Caller) -> str:
    """The soul's system prompt."""
    return system_prompt(caller.access, str(caller.soul().id), None)


def soul_introduction(caller: Caller) -> str:
    """The soul introduces itself in one line."""
    soul = _described(caller)
    name = ", ".join(filter(None, [soul.name, soul.archetype]))
    values = f" I value {', '.join(soul.core_values)}." if soul.core_values else ""
    feeling = f"I feel {soul.state.mood}, with {soul.state.energy:.0f}% energy."
    return f"I am {name}.{values} {feeling}"


RESOURCES: dict[str, Callable[[Caller], Answer]] = {
    "soul://identity": identity,
    "soul://memory/core": core,
    "soul://state": state,
}
PROMPTS: dict[str, Callable[[Caller], str]] = {
    prompt.__name__: prompt for prompt in (soul_system_prompt_template, soul_introduction)
}
