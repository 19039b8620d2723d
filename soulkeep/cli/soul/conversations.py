"""`soulkeep soul context`: conversations that are kept word for word."""

from typing import Annotated

import typer

from memory.context.schemas.conversations import (
    Assembled,
    Assembly,
    Described,
    Expanded,
    Expansion,
    Grep,
    Hits,
    Ingested,
    NewMessage,
    Thread,
)
from memory.context.selectors.conversations import describe
from memory.context.services import conversations
from orgs.access import Access
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import UserOption
from soulkeep.lib.errors import Invalid
from soulkeep.lib.schemas import Output
from soulkeep.lib.terminal import JsonFlag, note, print_json, print_panel, print_table, say
from souls.selectors.souls import working_souls

app = typer.Typer()


@app.command()
def context(
    soul: Annotated[
        str | None, typer.Argument(help="A soul's name, id or DID; optional while there is one.")
    ] = None,
    ingest: Annotated[bool, typer.Option("--ingest", help="Add a message.")] = False,
    role: Annotated[str | None, typer.Option(help="With --ingest: who spoke.")] = None,
    content: Annotated[str | None, typer.Option(help="With --ingest: what they said.")] = None,
    assemble: Annotated[bool, typer.Option("--assemble", help="Fit it into a budget.")] = False,
    max_tokens: Annotated[int | None, typer.Option(help="With --assemble.")] = None,
    system_reserve: Annotated[int | None, typer.Option(help="With --assemble.")] = None,
    grep: Annotated[str | None, typer.Option(help="Search by regular expression.")] = None,
    expand: Annotated[str | None, typer.Option(help="Show the originals of this node.")] = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", help="For --grep, --expand.")
    ] = None,
    offset: Annotated[int | None, typer.Option(help="With --expand.")] = None,
    describes: Annotated[bool, typer.Option("--describe", help="Show its size and dates.")] = False,
    conversation: Annotated[str | None, typer.Option(help="Its name; `default` if none.")] = None,
    user: UserOption = None,
    scope: Annotated[str | None, typer.Option(help="For one shared with this scope.")] = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Keep a conversation word for word: for --user alone, or else in the soul's own scope."""
    if sum([ingest, assemble, grep is not None, expand is not None, describes]) != 1:
        raise Invalid("Give one of --ingest, --assemble, --grep, --expand and --describe.")
    if ingest and (role is None or content is None):
        raise Invalid("--ingest needs --role and --content.")
    access = operator(org)
    soul = soul or _only_soul(access)
    thread = {"conversation": conversation, "user_id": user, "scope": scope}
    result: Output
    if ingest:
        message = NewMessage.of(role=role, content=content, **thread)
        result = conversations.ingest(access, soul, message)
    elif assemble:
        budget = Assembly.of(max_tokens=max_tokens, system_reserve=system_reserve, **thread)
        result = conversations.assemble(access, soul, budget)
    elif grep is not None:
        result = conversations.grep(access, soul, Grep.of(pattern=grep, limit=limit, **thread))
    elif expand is not None:
        node = Expansion.of(node_id=expand, limit=limit, offset=offset, user_id=user)
        result = conversations.expand(access, soul, node)
    else:
        result = describe(access, soul, Thread.parse(thread))
    if as_json:
        print_json(result)
    else:
        _show(result)


def _only_soul(access: Access) -> str:
    souls = fetch(access, working_souls(access)[:2])
    if len(souls) != 1:
        raise Invalid("Name the soul; `soulkeep soul list` shows them.")
    return str(souls[0].id)


def _show(result: Output) -> None:
    match result:
        case Ingested():
            say(f"Stored. Messages: {result.total_messages:,}. Tokens: {result.total_tokens:,}.")
        case Assembled():
            for node in result.nodes:
                say(f"[{node.role or node.id}]", style="dim")
                say(node.content)
            note(f"Nodes: {result.node_count:,}. Tokens: {result.total_tokens:,}.", style="dim")
        case Hits():
            rows = [(hit.message_id, hit.seq, hit.role, hit.snippet) for hit in result.results]
            print_table(["Id", "Seq", "Role", "Match"], rows, empty="No message matches.")
        case Expanded():
            for message in result.messages:
                say(f"[{message.seq} {message.role}]", style="dim")
                say(message.content)
            if result.next_offset:
                note(f"There are more; go on with --offset {result.next_offset}.")
        case Described():
            facts = {
                "Messages": result.total_messages,
                "Tokens": result.total_tokens,
                "Compacted nodes": result.total_nodes,
                "First": result.date_range[0],
                "Last": result.date_range[1],
            }
            print_panel("Conversation", facts)
