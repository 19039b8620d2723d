"""The commands that show what the heartbeat tends."""

from typing import Annotated
from uuid import UUID

import typer

from governance.services.features import change_features
from memory.inner_life.schemas.heartbeat import FeatureChange, GrowthOut, IdeaOut, Settlement
from memory.inner_life.schemas.people import ActivityQuery
from memory.inner_life.selectors import contradictions as shadows
from memory.inner_life.selectors.activity import recent_activity
from memory.inner_life.selectors.themes import list_interests, themes_in
from memory.inner_life.selectors.timeline import growth_reports
from memory.inner_life.services.shadow import settle
from memory.inner_life.wording import shortened
from memory.selectors.spaces import open_view
from memory.services.reads import note_ids_read
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.lib.terminal import JsonFlag, print_json, print_rows, print_table, report

app = typer.Typer()

LimitOption = Annotated[int, typer.Option("--limit", "-n", min=1, max=200)]


@app.command()
def features(
    soul: SoulArgument,
    heartbeat: Annotated[bool | None, typer.Option(help="Daily checks, ageing and ideas.")] = None,
    follow_ups: Annotated[bool | None, typer.Option(help="With people who opt in.")] = None,
    reply_checks: Annotated[bool | None, typer.Option(help="On each call to the gateway.")] = None,
    resume_condensing: Annotated[
        bool, typer.Option("--resume-condensing", help="After the model's three failures.")
    ] = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show or change what a soul does by itself."""
    change = FeatureChange.of(
        heartbeat=heartbeat,
        follow_ups=follow_ups,
        reply_checks=reply_checks,
        resume_condensing=resume_condensing,
    )
    chosen = change_features(operator(org), soul, change)
    turned_on = [
        name.replace("_", " ")
        for name, is_on in chosen
        if is_on and name in FeatureChange.model_fields
    ]
    stopped = " The model no longer condenses its seed." * chosen.is_condensing_stopped
    report(chosen, f"Turned on: {', '.join(turned_on) or 'nothing'}.{stopped}", as_json)


@app.command()
def growth(
    soul: SoulArgument, limit: LimitOption = 12, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """List the weekly comparisons of a soul's versions."""
    access = operator(org)
    found = [GrowthOut.of(row) for row in fetch(access, growth_reports(access, soul)[:limit])]
    if as_json:
        print_json(found)
        return
    rows = [
        (
            r.created_at,
            f"{r.old_version} to {r.new_version}",
            r.verdict,
            "\n".join(f"{c.trait}: {c.why}" for c in r.changes),
        )
        for r in found
    ]
    print_table(["When", "Versions", "Verdict", "Changes"], rows, empty="No comparison yet.")


@app.command()
def garden(
    soul: SoulArgument,
    limit: LimitOption = 50,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the ideas that dreams keep finding."""
    access = operator(org)
    found = [
        IdeaOut.of(row) for row in fetch(access, themes_in(open_view(access, soul, user))[:limit])
    ]
    columns = {"Idea": "label", "Stage": "stage", "Dreams": "dreams", "Last seen": "last_seen_at"}
    print_rows(found, columns, as_json, empty="No ideas yet.")


@app.command()
def interests(
    soul: SoulArgument, user: UserOption = None, org: OrgOption = None, as_json: JsonFlag = False
) -> None:
    """List active and dormant interests."""
    found = list_interests(operator(org), soul, user)
    if as_json:
        print_json(found)
        return
    rows = [(i.label, state, i.strength, i.last_seen_at) for state, listed in found for i in listed]
    print_table(["Interest", "State", "Strength", "Last seen"], rows, empty="No interests yet.")


@app.command()
def contradictions(
    soul: SoulArgument,
    settling: Annotated[UUID | None, typer.Option("--settle", help="An id; with --keep.")] = None,
    keep: Annotated[str | None, typer.Option(help="first, second or both.")] = None,
    limit: LimitOption = 50,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List open contradictions, or settle one."""
    access = operator(org)
    if settling:
        report(
            settle(access, soul, settling, Settlement.of(keep=keep, user_id=user)),
            "Settled.",
            as_json,
        )
        return
    view = open_view(access, soul, user)
    found = [shadows.described(view, row) for row in fetch(access, shadows.open_in(view)[:limit])]
    note_ids_read(view.access, [memory_id for each in found for memory_id in each.memory_ids])
    if as_json:
        print_json(found)
        return
    rows = [
        (
            each.id,
            shortened(each.first.content, 200),
            shortened(each.second.content, 200) if each.second else each.axiom,
        )
        for each in found
    ]
    print_table(["Id", "First", "Second"], rows, empty="No open contradictions.")


@app.command()
def activity(
    soul: SoulArgument,
    limit: LimitOption = 20,
    user: UserOption = None,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List what a soul has lately done."""
    found = recent_activity(operator(org), soul, ActivityQuery.of(user_id=user, limit=limit))
    print_rows(
        found, {"When": "ts", "What": "summary", "About": "about"}, as_json, empty="Nothing yet."
    )
