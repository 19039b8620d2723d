"""The `soulkeep soul` verbs that learn from exchanges, and show what was learnt."""

import sys
from typing import Annotated

import typer

from memory.learning.schemas.graph import Graph, GraphQuery, PathQuery
from memory.learning.schemas.learning import EventOut, Exchange, Prompt, Sides
from memory.learning.selectors import graph, growth
from memory.learning.services import evaluating
from memory.observe import observe as observe_exchange
from memory.selectors.spaces import open_view
from orgs.schemas import Naming
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.cli.soul.memories import AllUsersFlag, reader
from soulkeep.lib.errors import Invalid
from soulkeep.lib.terminal import (
    JsonFlag,
    gauge,
    note,
    plain,
    print_json,
    print_panel,
    print_rows,
    print_table,
    report,
    say,
)

app = typer.Typer()

Said = Annotated[str, typer.Option(help="What the person said.")]
Reply = Annotated[str, typer.Option(help="What the agent answered.")]
Rubric = Annotated[str | None, typer.Option(help="Chooses the rubric, such as knowledge_guide.")]
Scope = Annotated[str | None, typer.Option(help="Share it with this scope.")]


@app.command()
def observe(
    soul: SoulArgument,
    user_input: Said,
    agent_output: Reply,
    channel: str = "cli",
    user: UserOption = None,
    scope: Scope = None,
    domain: str | None = None,
    occurred_at: Annotated[str | None, typer.Option(help="An ISO 8601 time.")] = None,
    conversation: str | None = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Learn from one exchange: for --user alone, or else in the soul's own scope."""
    exchange = Exchange.of(
        user_input=user_input,
        agent_output=agent_output,
        channel=channel,
        user_id=user,
        scope=scope,
        domain=domain,
        occurred_at=occurred_at,
        conversation=conversation,
    )
    seen = observe_exchange(operator(org), soul, exchange)
    kept = f"one episode; new facts: {len(seen.memory_ids) - 1}" if seen.memory_ids else "nothing"
    report(seen, f"Mood: {seen.mood}. Energy: {seen.energy:.0f}%. Remembered {kept}.", as_json)


@app.command()
def evaluate(
    soul: SoulArgument,
    user_input: Said,
    agent_output: Reply,
    domain: Rubric = None,
    user: UserOption = None,
    scope: Scope = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a reply against a rubric."""
    sides = Sides.of(
        user_input=user_input, agent_output=agent_output, domain=domain, user_id=user, scope=scope
    )
    result = evaluating.evaluate(operator(org), soul, sides)
    if as_json:
        print_json(result)
        return
    scores = {
        c.name.capitalize(): gauge(c.score, f"{c.score:.2f}", style="green" if c.passed else "red")
        for c in result.criteria
    }
    print_panel(
        f"{result.overall_score:.2f} as {result.rubric}", {**scores, "Learning": result.learning}
    )


@app.command()
def learn(
    soul: SoulArgument,
    user_input: Said,
    agent_output: Reply,
    domain: Rubric = None,
    user: UserOption = None,
    scope: Scope = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a reply, and keep a lesson if it was very good or very poor."""
    sides = Sides.of(
        user_input=user_input, agent_output=agent_output, domain=domain, user_id=user, scope=scope
    )
    result = evaluating.learn(operator(org), soul, sides)
    if result.learning_event and not as_json:
        print_panel(
            "Learnt",
            {name.replace("_", " ").capitalize(): value for name, value in result.learning_event},
        )
    else:
        report(result, f"Nothing notable. {result.reason}", as_json)


@app.command()
def prompt(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """Print the soul's system prompt, as plain text."""
    text = growth.system_prompt(operator(org), soul, _user_id(user))
    if as_json:
        print_json(Prompt(prompt=text))
    else:
        sys.stdout.write(f"{plain(text).plain}\n")


@app.command()
def skills(
    soul: SoulArgument,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a soul's skills, with their levels and experience."""
    found = growth.list_skills(reader(org, user, all_users), soul, _user_id(user))
    if as_json:
        print_json(found)
        return
    rows = [
        (s.name, s.level, gauge(min(s.xp / s.xp_to_next, 1), f"{s.xp} of {s.xp_to_next}"))
        for s in found.skills
    ]
    print_table(["Skill", "Level", "XP"], rows, empty="No skills yet.")


@app.command()
def self_model(
    soul: SoulArgument,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what a soul finds itself doing, and its latest insight."""
    found = growth.describe_self(reader(org, user, all_users), soul, _user_id(user))
    if as_json:
        print_json(found)
        return
    images = {
        image.domain: gauge(image.confidence, f"{image.confidence:.2f}")
        for image in found.self_images
    }
    print_panel("Self-model", {**images, "Insight": found.self_insight})


@app.command()
def events(
    soul: SoulArgument,
    recent: Annotated[int, typer.Option("--recent", "-n", min=1, max=10_000)] = 10,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show general events: runs of episodes on one theme."""
    access = reader(org, user, all_users)
    found = fetch(access, growth.events_in(open_view(access, soul, _user_id(user)))[:recent])
    columns = {
        "Theme": "theme",
        "Episodes": "episode_count",
        "Started": "started_at",
        "Updated": "last_updated",
    }
    print_rows(
        list(map(EventOut.of, found)), columns, as_json, empty="No events; `reflect` finds them."
    )


@app.command("graph")
def show_graph(
    soul: SoulArgument,
    entity: Annotated[str | None, typer.Argument(help="A name, or `user`.")] = None,
    to: Annotated[str | None, typer.Option(help="Find the shortest path to this name.")] = None,
    depth: int | None = None,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", help="Nodes; 50 by default.")
    ] = None,
    as_of: Annotated[str | None, typer.Option(help="The edges that held then.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Every edge, ended or not.")] = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show an entity's neighbours, a path between two, or an overview."""
    if to and (depth or limit):
        raise Invalid("--depth and --limit go with neighbours, not with --to.")
    access, dated = (
        reader(org, user, all_users),
        {"as_of": as_of, "history": history, "user_id": user},
    )
    if to:
        found = graph.shortest_path(access, soul, PathQuery.of(source=entity, target=to, **dated))
    else:
        found = graph.neighbours(
            access, soul, GraphQuery.of(entity=entity, depth=depth, limit=limit, **dated)
        )
    if as_json:
        print_json(found)
    else:
        _print_graph(found, empty="No path." if to else "No edges.")


def _print_graph(found: Graph, *, empty: str) -> None:
    names = {node.id: node.name for node in found.nodes}
    rows = [
        (names.get(e.source), e.relation, names.get(e.target), e.valid_from, e.valid_to)
        for e in found.edges
    ]
    print_table(["From", "Relation", "To", "Since", "Until"], rows, empty=empty)
    linked = {end for edge in found.edges for end in (edge.source, edge.target)}
    if alone := [name for key, name in names.items() if key not in linked]:
        say(f"Also named: {', '.join(alone)}")
    if not found.is_complete:
        note("There is more than a limit allows; start from an entity, or raise --limit.")


def _user_id(user: str | None) -> str | None:
    return Naming.of(user_id=user).user_id
