"""What no foreign key can erase: digests, which have many sources, and a gate's assertions."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q

from governance.continuity.schemas import Assertion
from governance.continuity.selectors import Probe
from governance.erasure.erasure import Erasure
from governance.erasure.identity import TEXT_ERASED, Matcher, holds_match
from memory.inner_life.models import Digest, PinnedAssertion
from orgs.access import Access
from souls.models import Soul


def after_memories(
    *, soul_ids: Collection[UUID] | None, ids: Collection[UUID] = (), **signal_details: object
) -> None:
    """A question tends to say what the memory that it looks for did, and so goes with it."""
    if ids:
        souls = Soul.objects.filter(Q() if soul_ids is None else Q(id__in=soul_ids))
        Digest.objects.filter(space__soul__in=souls, sources__overlap=list(ids)).delete()
        citing = Q(gate__soul__in=souls, baseline__overlap=list(map(str, ids)))
        PinnedAssertion.objects.filter(citing).delete()
        for soul in souls.filter(id__in=ids):  # Those whose own text has been scrubbed.
            _drop_lost_phrases(soul)


def _drop_lost_phrases(soul: Soul) -> None:
    if not soul.versions.filter(number=soul.version, change=TEXT_ERASED).exists():
        return
    probe = Probe(Access.operator(soul.org), soul, b"")
    for row in PinnedAssertion.objects.filter(gate__soul=soul):
        assertion = Assertion.parse(row.stated)
        if assertion.phrases and len(probe.value(assertion, soul.snapshot)) < len(
            assertion.phrases
        ):
            row.delete()


def after_words(
    *, erasure: Erasure, soul: Soul, matches: Matcher, **signal_details: object
) -> None:
    doomed = [
        row.id
        for row in PinnedAssertion.objects.filter(gate__soul=soul)
        if holds_match([row.stated[part] for part in ("name", "question", "phrases")], matches)
    ]
    erasure.rows(PinnedAssertion.objects.filter(id__in=doomed), "assertions")
