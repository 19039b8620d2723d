from soulkeep.mcp.callers import Options
from soulkeep.mcp.server import _described
from soulkeep.mcp.tools import offered


def test_a_tool_that_overwrites_or_ends_something_is_marked_destructive():
    tools = map(_described, offered(Options.of(tools="all")).values())

    marked = {tool.name for tool in tools if tool.annotations.destructive_hint}

    verbs = "change_open_item cleanup correct dream edit_core evolve forget set_fields"
    verbs += " set_features set_follow_ups settle"
    assert marked == {f"soul_{verb}" for verb in verbs.split()}
