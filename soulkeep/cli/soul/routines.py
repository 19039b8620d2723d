"""`soulkeep soul reflect`, `dream` and `archive-episodes`, and their reports."""

import sys
from typing import Annotated
from uuid import UUID

import typer

from memory.dreaming.schemas.routines import (
    DreamReport,
    DreamRequest,
    ReflectionReport,
    Report,
    RunRequest,
)
from memory.dreaming.selectors.reports import model_jobs, runs_in, summary_of
from memory.dreaming.services.runs import read_report, request_run
from memory.learning.models import Routine
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.schemas import Naming
from orgs.selectors.orgs import all_orgs
from soulkeep.cli.base import OrgOption, fetch, operator
from soulkeep.cli.soul.identity import SoulArgument, UserOption
from soulkeep.cli.soul.memories import AllUsersFlag, reader
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.terminal import (
    JsonFlag,
    note,
    print_json,
    print_panel,
    print_rows,
    report,
    working,
)
from souls.selectors.souls import access_soul, working_souls
from workers.foreground import complete, run_until_settled

app = typer.Typer()

OptionalSoul = Annotated[str | None, typer.Argument(help="A soul's name, id or DID.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Every soul: of --org, or else of every org.")]
DryRunFlag = Annotated[bool, typer.Option("--dry-run", help="Change nothing.")]


@app.command()
def dream(
    soul: OptionalSoul = None,
    since: Annotated[str | None, typer.Option(help="Every episode since this time.")] = None,
    no_archive: Annotated[bool, typer.Option("--no-archive", help="Leave old episodes.")] = False,
    no_synthesize: Annotated[
        bool, typer.Option("--no-synthesize", help="Make no procedures or proposals.")
    ] = False,
    dry_run: DryRunFlag = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find patterns in new episodes, and consolidate memory. Needs no model."""
    asked = DreamRequest.of(
        since=since,
        archive=not no_archive,
        synthesize=not no_synthesize,
        dry_run=dry_run,
        user_id=user,
    )
    _run(Routine.DREAM, asked, soul, every_soul, all_users, org, as_json)


@app.command()
def reflect(
    soul: OptionalSoul = None,
    no_apply: Annotated[
        bool, typer.Option("--no-apply", "--dry-run", help="Change nothing, and ask no model.")
    ] = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Find themes, general events and an insight in new episodes."""
    _run(
        Routine.REFLECT,
        RunRequest.of(dry_run=no_apply, user_id=user),
        soul,
        every_soul,
        all_users,
        org,
        as_json,
    )


@app.command()
def archive_episodes(
    soul: OptionalSoul = None,
    dry_run: DryRunFlag = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Mark episodes over 48 hours old. A query that matches one still finds it."""
    _run(
        Routine.ARCHIVE,
        RunRequest.of(dry_run=dry_run, user_id=user),
        soul,
        every_soul,
        all_users,
        org,
        as_json,
    )


@app.command()
def reports(
    soul: SoulArgument,
    report_id: Annotated[UUID | None, typer.Argument(help="Show this one.")] = None,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
    org: OrgOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the latest reflections, dreams and archive runs, or show one."""
    access, user_id = reader(org, user, all_users), Naming.of(user_id=user).user_id
    if report_id:
        _print_report(read_report(access, soul, report_id, user_id), as_json)
        return
    runs = runs_in(open_view(access, soul, user_id), access_soul(access, soul))
    columns = {"Id": "id", "Routine": "routine", "Started by": "trigger", "Finished": "finished_at"}
    print_rows(
        list(map(summary_of, fetch(access, runs[:100]))), columns, as_json, empty="No reports."
    )


def _run(
    routine: Routine,
    asked: RunRequest,
    soul: str | None,
    every_soul: bool,
    all_users: bool,
    org: str | None,
    as_json: bool,
) -> None:
    if every_soul == bool(soul):
        raise Invalid("Name one soul, or give --all.")
    if soul is None:
        if all_users or asked.user_id:
            raise Invalid(
                "--all covers everyone and shows nobody's memory; leave out --user and --all-users."
            )
        _run_everywhere(
            routine,
            asked,
            [operator(org)] if org else list(map(Access.operator, all_orgs())),
            as_json,
        )
        return
    access = reader(org, asked.user_id, all_users)
    report_id = _carry_out(access, soul, routine, asked)
    _print_report(read_report(access, soul, report_id, asked.user_id), as_json)
    if not (asked.user_id or all_users):
        note(
            "It covered each person's memory too; `--user` or `--all-users` shows those parts.",
            style="dim",
        )


def _run_everywhere(routine: Routine, asked: RunRequest, orgs: list[Access], as_json: bool) -> None:
    """Silent when all goes well and nobody is watching, as cron mails whatever is printed."""
    done, has_failed = [], False
    for access in orgs:
        for soul in fetch(access, working_souls(access)):
            try:
                report_id = _carry_out(access, str(soul.id), routine, asked)
                done.append({"org": access.org.slug, "soul": soul.name, "report_id": report_id})
            except Refusal as refusal:
                has_failed = True
                note(f"{access.org.slug}, {soul.name}: {refusal.detail}", style="red")
    if as_json or sys.stdout.isatty():
        report(done, f"Souls done: {len(done)}.", as_json)
    if has_failed:
        raise typer.Exit(1)


def _carry_out(access: Access, soul: str, routine: Routine, asked: RunRequest) -> UUID:
    started = request_run(access, soul, routine, asked)
    with working(f"Running {routine}…"):
        complete(access, started.job_id)
        for job in fetch(access, model_jobs(started.report_id)):
            if error := run_until_settled(access, job.id).error:
                note(f"{error} The result by rule stands; a worker will ask again.", style="yellow")
    return started.report_id


def _print_report(found: Report, as_json: bool) -> None:
    body = found.dream or found.reflect or found.archive
    title = f"{found.routine.label}{' (dry run)' * found.dry_run}"
    if as_json:
        print_json(body)
    elif isinstance(body, DreamReport):
        print_panel(title, _dream_facts(body))
    elif isinstance(body, ReflectionReport):
        print_panel(title, _reflection_facts(body))
    elif body:
        print_panel(title, {"Episodes archived": body.archived_count})


def _dream_facts(dreamt: DreamReport) -> dict[str, object]:
    graph = dreamt.graph_consolidation
    return {
        "Episodes reviewed": dreamt.episodes_reviewed,
        "Topics": "\n".join(f"{t.topic} ({t.episode_count})" for t in dreamt.topic_clusters[:10]),
        "Recurring replies": "\n".join(
            f"{p.description} ({p.frequency})" for p in dreamt.detected_procedures
        ),
        "Trends": "\n".join(dreamt.behavioral_trends),
        "Archived": dreamt.archived_count,
        "Repeats merged": dreamt.deduplicated_count,
        "Graph": f"{len(graph.merged_entities)} names merged, {graph.pruned_edges} edges pruned",
        "Procedures made": dreamt.procedures_created,
        "Drift": "\n".join(
            f"{i.trait}: {i.direction} by {i.magnitude}. {i.evidence}"
            for i in dreamt.evolution_insights
        ),
        "Awaiting review": dreamt.proposal_ids,
    }


def _reflection_facts(reflected: ReflectionReport) -> dict[str, object]:
    return {
        "Episodes reviewed": reflected.episodes_reviewed,
        "Themes": reflected.themes,
        "Summaries": "\n".join(each.summary for each in reflected.summaries),
        "Emotional patterns": reflected.emotional_patterns,
        "Self-insight": reflected.self_insight,
        "Model": reflected.model_outcomes,
    }
