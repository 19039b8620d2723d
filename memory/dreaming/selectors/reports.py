"""Reports of past runs, put together from the parts that the reader may see."""

from collections import Counter, defaultdict
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memory.dreaming import patterns
from memory.dreaming.schemas.routines import (
    ArchiveReport,
    DreamReport,
    GraphConsolidation,
    Procedure,
    ReflectionReport,
    Report,
    ReportSummary,
    TopicCluster,
)
from memory.learning.models import Finding, Part, Routine, Run
from memory.learning.selectors.growth import anchor_is_shown
from memory.selectors.spaces import View
from orgs.encryption.queries import FirstCharacters
from orgs.models import Job
from soulkeep.lib.errors import NotFound
from souls.models import Soul
from souls.selectors.evolution import visible_mutations

REPORTED = (Routine.REFLECT, Routine.DREAM, Routine.ARCHIVE)
MOST_LISTED = 50
QUOTED_CHARACTERS = 300


def runs_in(view: View, soul: Soul, routine: str | None = None) -> QuerySet[Run]:
    """Newest first. That a run had work only in hidden spaces is itself hidden."""
    is_seen = Exists(Part.objects.filter(run=OuterRef("id"), space__in=view.spaces))
    runs = Run.objects.filter(Q(is_seen) | Q(creator=view.access.actor), soul=soul)
    runs = runs.filter(routine__in=[r for r in REPORTED if routine in {r, None}])
    return runs.order_by("-created_at", "-id")


def model_jobs(run_id: UUID) -> QuerySet[Job]:
    """The open jobs in which a model adds to a run's parts."""
    return Job.objects.filter(
        subject_id__in=Part.objects.filter(run=run_id).values("id"), finished_at=None
    )


def summary_of(run: Run) -> ReportSummary:
    return ReportSummary.of(run, dry_run=run.is_dry)


def report_in(view: View, soul: Soul, run_id: UUID) -> tuple[Report, list[UUID]]:
    """With the ids of the memories that it quotes."""
    run = runs_in(view, soul).filter(id=run_id).first()
    if run is None:
        raise NotFound("No such report.")
    seen = _Seen(view, run)
    shape = {
        Routine.DREAM: seen.dream,
        Routine.REFLECT: seen.reflection,
        Routine.ARCHIVE: seen.archive,
    }
    return Report(**seen.summary, **{run.routine: shape[Routine(run.routine)]()}), seen.quoted


class _Seen:
    def __init__(self, view: View, run: Run) -> None:
        self._view, self._run, self.summary = view, run, summary_of(run).model_dump()
        self._parts = list(run.parts.filter(space__in=view.spaces))
        self._tallies: Counter[str] = Counter()
        for part in self._parts:
            self._tallies.update(part.tallies)
        findings = Finding.objects.filter(anchor_is_shown(view), part__in=self._parts).order_by(
            "created_at"
        )
        self._found: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in findings.values(
            "kind",
            "details",
            "part",
            quoted_id=F("anchor__public_id"),
            quote=FirstCharacters("anchor__content", QUOTED_CHARACTERS),
        ):
            self._found[row["kind"]].append(row["details"] | row)
        self.quoted: list[UUID] = []

    def dream(self) -> DreamReport:
        tallies, run, access = self._tallies, self._run, self._view.access
        topics, procedures = self._merged("topic"), self._merged("procedure")
        self.quoted = [row["quoted_id"] for row in topics + procedures]
        proposals = visible_mutations(access).filter(id__in=run.proposals)
        return DreamReport(
            **self.summary,
            dreamed_at=run.created_at,
            episodes_reviewed=tallies["episodes"],
            topic_clusters=[
                TopicCluster(
                    topic=row["label"],
                    episode_count=len(row["episode_ids"]),
                    representative_content=row["quote"],
                    **row,
                )
                for row in topics
            ],
            detected_procedures=[
                Procedure(
                    description=row["label"],
                    source_episode_ids=row["episode_ids"],
                    confidence=patterns.procedure_confidence(len(row["episode_ids"])),
                    frequency=len(row["episode_ids"]),
                )
                for row in procedures
            ],
            behavioral_trends=self._labels("trend"),
            archived_count=tallies["archived"],
            deduplicated_count=tallies["deduplicated"],
            graph_consolidation=GraphConsolidation(
                merged_entities=[row["names"] for row in self._found["merge"]],
                pruned_edges=tallies["pruned"],
                strengthened_edges=[row["names"] for row in self._found["strengthened"]],
            ),
            procedures_created=tallies["procedures"],
            evolution_insights=[d._asdict() for d in patterns.drifts(tallies) if run.synthesizes],
            proposal_ids=list(proposals.values_list("id", flat=True)),
            duration_ms=round(tallies["milliseconds"]),
        )

    def reflection(self) -> ReflectionReport:
        def latest(kind: str) -> str:
            return " ".join({row["part"]: row["label"] for row in self._found[kind]}.values())

        return ReflectionReport(
            **self.summary,
            episodes_reviewed=self._tallies["episodes"],
            themes=self._labels("theme"),
            summaries=[{"summary": row["label"], **row} for row in self._found["summary"]],
            emotional_patterns=latest("emotions"),
            self_insight=latest("insight"),
            model_outcomes=sorted({part.model_outcome for part in self._parts} - {""}),
        )

    def archive(self) -> ArchiveReport:
        return ArchiveReport(**self.summary, archived_count=self._tallies["archived"])

    def _labels(self, kind: str) -> list[str]:
        return list(dict.fromkeys(row["label"] for row in self._found[kind]))[:MOST_LISTED]

    def _merged(self, kind: str) -> list[dict[str, Any]]:
        """A pattern that several slices of one space found is one pattern."""
        merged: dict[object, dict[str, Any]] = {}
        for row in self._found[kind]:
            first = merged.setdefault((row["part"], frozenset(row["label"].split())), row)
            first["episode_ids"] = list(dict.fromkeys(first["episode_ids"] + row["episode_ids"]))
            first["first_seen"] = min(first["first_seen"], row["first_seen"])
            first["last_seen"] = max(first["last_seen"], row["last_seen"])
        return sorted(merged.values(), key=lambda row: -len(row["episode_ids"]))[:MOST_LISTED]
