"""Tools that found a soul by interview."""

from governance.services.interview import found_soul
from memory.inner_life.schemas.founding import Answers, Charter
from memory.inner_life.services.drafting import draft_charter, questions
from soulkeep.lib.schemas import Input
from soulkeep.mcp.callers import Caller
from soulkeep.mcp.tools.base import Answer, Tools

tools = Tools()


@tools.plain("reads")
def soul_interview(caller: Caller, asked: Input) -> Answer:
    """The questions to ask someone who is founding a soul. Give the answers to soul_draft."""
    return questions()


@tools.plain("reads")
def soul_draft(caller: Caller, asked: Answers) -> Answer:
    """Turn an interview's answers into a charter for the founder to review. For admins."""
    return draft_charter(caller.access, asked)


@tools.plain("writes")
def soul_found(caller: Caller, asked: Charter) -> Answer:
    """Create a soul from a charter of soul_draft that its founder has approved. For admins."""
    return found_soul(caller.access, asked)
