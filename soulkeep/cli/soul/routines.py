"""Reflection, dreams and upkeep, and their reports."""

import sys
from typing import Annotated
from uuid import UUID

import typer

from governance.services import upkeep
from memory.dreaming.schemas.routines import (
    DreamReport,
    DreamRequest,
    ReflectionReport,
    Report,
    RunRequest,
)
from memory.dreaming.schemas.upkeep import Cleanup, Repair
from memory.dreaming.selectors.health import check_health
from memory.dreaming.selectors.reports import model_jobs, runs_in, summary_of
from memory.dreaming.services.runs import read_report, request_run
from memory.learning.models import Routine
from memory.selectors.spaces import open_view
from orgs.access import Access
from orgs.schemas import Naming
from orgs.selectors.orgs import all_orgs
from soulkeep.cli.base import command, fetch, named_org, operator, reader, wants_json
from soulkeep.cli.options import AllUsersFlag, SoulArgument, UserOption
from soulkeep.cli.output import labelled, report, report_panel, report_rows, warn
from soulkeep.cli.soul import app
from soulkeep.jobs import JOBS
from soulkeep.lib.errors import Invalid, Refusal
from soulkeep.lib.terminal import confirm, note, print_json, print_panel, working
from souls.selectors.souls import access_soul, working_souls
from workers.foreground import complete, run_until_settled

OptionalSoul = Annotated[str | None, typer.Argument(help="A soul's name, id or DID.")]
AllFlag = Annotated[bool, typer.Option("--all", help="Every soul: of --org, or else of every org.")]
NoChangeFlag = Annotated[bool, typer.Option("--dry-run", help="Change nothing.")]


@command(app)
def dream(
    soul: OptionalSoul = None,
    since: Annotated[str | None, typer.Option(help="Every episode since this time.")] = None,
    no_archive: Annotated[bool, typer.Option("--no-archive", help="Leave old episodes.")] = False,
    no_synthesize: Annotated[
        bool, typer.Option("--no-synthesize", help="Make no procedures or proposals.")
    ] = False,
    dry_run: NoChangeFlag = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """Find patterns in new episodes, and consolidate memory. Needs no model."""
    asked = DreamRequest.of(
        since=since,
        archive=not no_archive,
        synthesize=not no_synthesize,
        dry_run=dry_run,
        user_id=user,
    )
    _run(Routine.DREAM, asked, soul, every_soul, all_users)


@command(app)
def reflect(
    soul: OptionalSoul = None,
    no_apply: Annotated[
        bool, typer.Option("--no-apply", "--dry-run", help="Change nothing, and ask no model.")
    ] = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """Find themes, general events and an insight in new episodes."""
    _run(
        Routine.REFLECT, RunRequest.of(dry_run=no_apply, user_id=user), soul, every_soul, all_users
    )


@command(app)
def archive_episodes(
    soul: OptionalSoul = None,
    dry_run: NoChangeFlag = False,
    every_soul: AllFlag = False,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """Mark episodes over 48 hours old. A query that matches one still finds it."""
    _run(Routine.ARCHIVE, RunRequest.of(dry_run=dry_run, user_id=user), soul, every_soul, all_users)


@command(app)
def reports(
    soul: SoulArgument,
    report_id: Annotated[UUID | None, typer.Argument(help="Show this one.")] = None,
    user: UserOption = None,
    all_users: AllUsersFlag = False,
) -> None:
    """List the latest reflections, dreams and archive runs, or show one."""
    access, user_id = reader(user, all_users), Naming.of(user_id=user).user_id
    if report_id:
        _print_report(read_report(access, soul, report_id, user_id))
        return
    runs = runs_in(open_view(access, soul, user_id), access_soul(access, soul))
    columns = {"Id": "id", "Routine": "routine", "Started by": "trigger", "Finished": "finished_at"}
    report_rows(list(map(summary_of, fetch(access, runs[:100]))), columns, empty="No reports.")


@command(app)
def health(soul: SoulArgument, user: UserOption = None, all_users: AllUsersFlag = False) -> None:
    """Count what a soul holds, and look for repeats and leftovers."""
    found = check_health(reader(user, all_users), soul, Naming.of(user_id=user).user_id)
    facts = found.tiers | found.model_dump(exclude={"soul", "tiers", "healthy"})
    report_panel(found, found.soul, labelled(facts.items()))


@command(app)
def cleanup(
    soul: SoulArgument,
    apply: Annotated[bool, typer.Option("--apply", help="Without it, nothing changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="The default.")] = False,
    auto: Annotated[bool, typer.Option("--auto", "--yes", "-y", help="Do not ask first.")] = False,
    dedup: bool = True,
    stale_evals: bool = True,
    orphan_nodes: bool = True,
    low_importance: Annotated[int, typer.Option(help="Also erase up to this importance.")] = 0,
    user: UserOption = None,
) -> None:
    """Erase repeats and leftovers, in the memory of --user or else in what is shared."""
    if apply and dry_run:
        raise Invalid("Give --apply or --dry-run, not both.")
    access = operator()
    asked = Cleanup.of(
        dedup=dedup,
        stale_evals=stale_evals,
        orphan_nodes=orphan_nodes,
        low_importance=low_importance,
        user_id=user,
    )
    result = upkeep.clean_up(access, soul, asked)
    for action in result.actions:
        note(f"{action.action}, {action.tier}: {action.count}")
    if apply and result.total_items:
        if not auto:
            confirm("Erase these for good?")
        result = upkeep.clean_up(access, soul, asked.model_copy(update={"apply": True}))
    sentences = {
        "clean": "There is nothing to clean up.",
        "dry_run": f"Would remove: {result.total_items}. Add --apply to do it.",
        "cleaned": f"Removed: {result.removed}.",
    }
    report(result, sentences[result.status])


@command(app)
def repair(
    soul: SoulArgument,
    reset_energy: Annotated[bool, typer.Option("--reset-energy", help="And the battery.")] = False,
    reset_bond: Annotated[bool, typer.Option("--reset-bond", help="To 50.")] = False,
    rebuild_graph: Annotated[bool, typer.Option("--rebuild-graph")] = False,
    clear_evals: Annotated[bool, typer.Option("--clear-evals")] = False,
    clear_skills: Annotated[bool, typer.Option("--clear-skills")] = False,
    clear_procedural: Annotated[bool, typer.Option("--clear-procedural")] = False,
    user: UserOption = None,
) -> None:
    """Reset or clear part of what a soul holds for --user, or else of what is shared."""
    access = operator()
    asked = Repair.of(
        reset_energy=reset_energy,
        reset_bond=reset_bond,
        rebuild_graph=rebuild_graph,
        clear_evals=clear_evals,
        clear_skills=clear_skills,
        clear_procedural=clear_procedural,
        user_id=user,
    )
    result = upkeep.repair(access, soul, asked)
    if result.job_id:
        with working("Rebuilding the graph…"):
            complete(JOBS, access, result.job_id)
    report(result, f"Done: {', '.join(result.repairs).replace('_', ' ')}.")


def _run(
    routine: Routine, asked: RunRequest, soul: str | None, every_soul: bool, all_users: bool
) -> None:
    if every_soul == bool(soul):
        raise Invalid("Name one soul, or give --all.")
    if soul is None:
        if all_users or asked.user_id:
            raise Invalid(
                "--all covers everyone and shows nobody's memory; leave out --user and --all-users."
            )
        _run_everywhere(
            routine, asked, [operator()] if named_org() else list(map(Access.operator, all_orgs()))
        )
        return
    access = reader(asked.user_id, all_users)
    report_id = _carry_out(access, soul, routine, asked)
    _print_report(read_report(access, soul, report_id, asked.user_id))
    if not (asked.user_id or all_users):
        note(
            "It covered each person's memory too; `--user` or `--all-users` shows those parts.",
            style="dim",
        )


def _run_everywhere(routine: Routine, asked: RunRequest, orgs: list[Access]) -> None:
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
    if wants_json() or sys.stdout.isatty():
        report(done, f"Souls done: {len(done)}.")
    if has_failed:
        raise typer.Exit(1)


def _carry_out(access: Access, soul: str, routine: Routine, asked: RunRequest) -> UUID:
    started = request_run(access, soul, routine, asked)
    with working(f"Running {routine}…"):
        complete(JOBS, access, started.job_id)
        for job in fetch(access, model_jobs(started.report_id)):
            if error := run_until_settled(JOBS, access, job.id).error:
                warn(f"{error} The result by rule stands; a worker will ask again.")
    return started.report_id


def _print_report(found: Report) -> None:
    body = found.dream or found.reflect or found.archive
    title = f"{found.routine.label}{' (dry run)' * found.dry_run}"
    if wants_json():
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
