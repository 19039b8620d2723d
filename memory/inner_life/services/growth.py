"""Reviewing a whole soul: its own lapsed proposals, and how it has changed since last time."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from memory.inner_life import growth
from memory.inner_life.growth import Judgement
from memory.inner_life.models import Beat, GrowthReport, Pulse
from memory.inner_life.schemas.heartbeat import JudgedChange
from memory.inner_life.selectors.standing import Logged, is_from_a_dream, lapsed_proposals
from memory.inner_life.tasks import Fit
from memory.llm.services import think_if_able
from memory.llm.tasks import parsed
from orgs.access import Access, in_org
from orgs.services.records import journal
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import Refusal
from souls import traits
from souls.models import Mutation, Soul, SoulVersion
from souls.schemas import NewMutation
from souls.selectors.evolution import changes_in
from souls.services.proposals import propose, reject
from souls.services.versions import lock_soul

REVIEW_JOB = "review_soul"
LAPSED = "Nobody decided this within a month, and what it rested on is out of date."
Verdict, Check = GrowthReport.Verdict, Beat.Check


class _Comparison(NamedTuple):
    soul: Soul
    since: int
    old: SoulVersion
    before: traits.Snapshot
    judgements: list[Judgement]


def review_soul(access: Access, beat_id: UUID) -> bool:
    """The model is asked with no transaction open, so the soul may change meanwhile."""
    with org_transaction(access.org.id):
        beats = Beat.objects.filter(id=beat_id).exclude(soul__lifecycle=Soul.Lifecycle.RETIRED)
        if (beat := beats.select_related("soul").first()) is None:
            return False
        _withdraw_lapsed(access, beat)
        comparison = _compare(access, beat.soul) if Check.GROWTH in beat.checks else None
    return comparison is not None and not _report(access, beat, _with_model(access, comparison))


def _withdraw_lapsed(access: Access, beat: Beat) -> None:
    lock_soul(beat.soul)
    if lapsed := list(lapsed_proposals().filter(soul=beat.soul)):
        note = f"Its own proposals that lapsed: {len(lapsed)}."
        _log(beat, Check.PROPOSAL, Logged(Beat.Outcome.UPDATED, [note]))
    for mutation in lapsed:
        reject(access, mutation, LAPSED)


def _compare(access: Access, soul: Soul) -> _Comparison | None:
    since = Pulse.objects.get(soul=soul).growth_version
    if since == soul.version:
        return None
    # An erasure may have taken that version, and then the next one stands for it.
    old = soul.versions.filter(number__gte=since).earliest("number")
    before, began = old.snapshot, old.created_at
    last = GrowthReport.objects.filter(soul=soul).order_by("created_at").last()
    if old.number != since and last:  # Its figures are nobody's words, so they outlive erasure.
        before = before | {"dna": before["dna"] | {"personality": last.personality}}
        began = last.created_at
    approved = Mutation.objects.filter(
        soul=soul, status=Mutation.Status.APPROVED, decided_at__gte=began
    )
    mutations = list(approved.annotate(is_dreamt=is_from_a_dream()))
    reports = GrowthReport.objects.filter(soul=soul, verdict=Verdict.DRIFT)
    undoing = {change["proposal_id"] for report in reports for change in report.changes}
    now, changes = traits.flattened(soul.snapshot), changes_in(list(mutations))

    def set_by(chosen: Sequence[Mutation]) -> set[str]:
        return {t for m in chosen for t, _, value in changes[m.id] if now.get(t) == value}

    judgements = growth.judged(
        before,
        soul.snapshot,
        access.org.language,
        evidenced=set_by([m for m in mutations if m.evidence or m.is_dreamt]),
        restored=set_by(
            [m for m in mutations if m.trait == traits.VERSION or str(m.id) in undoing]
        ),
    )
    return _Comparison(soul, since, old, before, judgements)


def _with_model(access: Access, comparison: _Comparison) -> _Comparison:
    """It can flag what the rules passed, and never pass what they flagged."""
    soul, passed = comparison.soul, [j for j in comparison.judgements if not j.is_drift]
    passed = [judgement for judgement in passed if judgement.trait != traits.AXIOMS]
    if not (soul.axioms and passed):
        return comparison
    before, after = traits.flattened(comparison.before), traits.flattened(soul.snapshot)
    changes = [
        {"trait": j.trait, "from": str(before[j.trait])[:2000], "to": str(after[j.trait])[:2000]}
        for j in passed
    ]
    broken = think_if_able(
        access,
        Fit.prompt(soul.axioms, changes),
        lambda answer: parsed(answer, Fit).axioms_broken(len(soul.axioms), len(changes)),
    )
    flagged = {
        passed[place].trait: f"The language model reads it as against axiom {number}."
        for place, number in (broken or {}).items()
    }
    judgements = [
        Judgement(j.trait, True, flagged[j.trait]) if j.trait in flagged else j
        for j in comparison.judgements
    ]
    return comparison._replace(judgements=judgements)


@in_org
def _report(access: Access, beat: Beat, comparison: _Comparison) -> bool:
    """False if the soul has changed since it was compared."""
    soul, old = lock_soul(comparison.soul), comparison.old
    if soul.version != comparison.soul.version or not soul.versions.filter(id=old.id).exists():
        return False
    unreported = Pulse.objects.filter(soul=soul, growth_version=comparison.since)
    if not unreported.update(growth_version=soul.version):
        return True
    before, judgements = traits.flattened(comparison.before), comparison.judgements
    drifts = sum(judgement.is_drift for judgement in judgements)
    notes = [f"Changes that were growth: {len(judgements) - drifts}; drift: {drifts}."]
    if has_gap := old.number != comparison.since:
        notes.append(f"Versions before {old.number} were erased, so changes may have been missed.")
    outcome = Beat.Outcome.ATTENTION if drifts or has_gap else Beat.Outcome.WRITTEN
    _log(beat, Check.GROWTH, Logged(outcome, notes))
    changes = [
        JudgedChange.of(j, proposal_id=_undoing(access, soul, j, before[j.trait]))
        for j in judgements
    ]
    report = GrowthReport.objects.create(
        org=access.org,
        soul=soul,
        old_version=old.number,
        new_version=soul.version,
        verdict=Verdict.DRIFT if drifts else Verdict.GROWTH if judgements else Verdict.STEADY,
        severity=growth.severity_of(judgements),
        personality=soul.dna["personality"],
        changes=[change.model_dump(mode="json") for change in changes],
    )
    if drifts:
        flagged = [judgement.trait for judgement in judgements if judgement.is_drift]
        told = {"soul": str(soul.id), "report": str(report.id), "traits": flagged}
        journal(access, "soul.drift_flagged", told, scope=soul.scopes)
    return True


def _undoing(access: Access, soul: Soul, judgement: Judgement, earlier: Any) -> UUID | None:
    """Drift reaches a reviewer as a proposal to put the trait back."""
    if not judgement.is_drift:
        return None
    reason = f"Possible drift. {judgement.why} Approve to undo the change, or reject to keep it."
    try:
        with transaction.atomic():
            new = NewMutation.of(trait=judgement.trait, value=earlier, reason=reason)
            return propose(access, soul, new).id
    except Refusal:  # The trait has since been made immutable, say. The report still has it.
        return None


def _log(beat: Beat, check: str, logged: Logged) -> None:
    beat.checks[check] = logged._asdict()
    Beat.objects.filter(id=beat.id).update(checks=beat.checks)
