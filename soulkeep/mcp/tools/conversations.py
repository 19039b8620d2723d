"""Tools that keep a conversation word for word."""

from memory.context.schemas.conversations import Assembly, Expansion, Grep, NewMessage, Thread
from memory.context.selectors.conversations import describe
from memory.context.services.conversations import assemble, expand, grep, ingest
from orgs.access import Access
from soulkeep.mcp.tools.base import Answer, OfSoul, Tools, given

tools = Tools()


class Ingest(NewMessage, OfSoul):
    pass


class Assemble(Assembly, OfSoul):
    pass


class Search(Grep, OfSoul):
    pass


class Expand(Expansion, OfSoul):
    pass


class Describe(Thread, OfSoul):
    pass


@tools.of_soul("writes")
def soul_context_ingest(access: Access, soul: str, asked: Ingest) -> Answer:
    """Add a message to a conversation, word for word."""
    return ingest(access, soul, NewMessage.parse(given(asked)))


@tools.of_soul("reads")
def soul_context_assemble(access: Access, soul: str, asked: Assemble) -> Answer:
    """A conversation within a token budget: the latest messages whole, and older ones compacted."""
    return assemble(access, soul, asked)


@tools.of_soul("reads")
def soul_context_grep(access: Access, soul: str, asked: Search) -> Answer:
    """Search every message of a conversation by regular expression, newest first."""
    return grep(access, soul, asked)


@tools.of_soul("reads")
def soul_context_expand(access: Access, soul: str, asked: Expand) -> Answer:
    """The original messages behind a node of soul_context_assemble."""
    return expand(access, soul, asked)


@tools.of_soul("reads")
def soul_context_describe(access: Access, soul: str, asked: Describe) -> Answer:
    """A conversation's size and dates."""
    return describe(access, soul, asked)
