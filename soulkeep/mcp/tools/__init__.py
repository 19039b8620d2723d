"""Soul Protocol's tools. Each translates to a service, and answers under upstream's keys."""

from soulkeep.mcp.callers import Options
from soulkeep.mcp.tools import (
    conversations,
    fields,
    founding,
    growth,
    inner_life,
    memory,
    profiles,
    souls,
)
from soulkeep.mcp.tools.base import Tool

TOOLS = {
    tool.name: tool
    for module in (souls, memory, profiles, fields, growth, conversations, inner_life, founding)
    for tool in module.tools
}
EVERYDAY = (
    "soul_prompt",
    "soul_recall",
    "soul_remember",
    "soul_correct",
    "soul_forget",
    "soul_observe",
    "soul_state",
    "soul_list",
)


def offered(options: Options, *, may_write: bool = True) -> dict[str, Tool]:
    names = EVERYDAY if options.tools == "everyday" else TOOLS
    return {name: TOOLS[name] for name in names if may_write or TOOLS[name].effect == "reads"}
