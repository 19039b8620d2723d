"""Decision traces. A correction that keeps coming back is offered for review as a memory."""

from uuid import UUID

from django.utils import timezone

from memory.governing_schemas import NewTrace, TraceCorrection
from memory.models import DEFAULT_DOMAIN, SEMANTIC, Memory, Review, Trace
from memory.schemas import NewMemory
from memory.selectors.memories import require_readable
from memory.selectors.oversight import access_trace
from memory.selectors.spaces import open_view
from memory.services.spaces import lock_spaces, place
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.encryption.queries import passing
from orgs.locks import lock_against_erasure
from orgs.services.people import require_unpaused
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Forbidden
from souls.selectors.souls import writable_soul

PATTERN_SIZE = 3
QUOTED_CHARACTERS = 300


@in_org
def record_trace(access: Access, reference: str, new: NewTrace) -> Trace:
    """It lives in the space that a memory with the same `user_id` and `scope` would."""
    soul = writable_soul(access, reference)
    where = NewMemory.of(content="-", user_id=new.user_id, scope=new.scope)
    [(space, subject)] = place(access, soul, [where])
    reader = None if access.is_admin and access.member else new.user_id
    require_readable(open_view(access, reference, reader), new.context_refs, "context_refs")
    proposed = new.model_dump(exclude={"user_id", "scope", "context_refs"})
    trace = Trace(
        org=access.org,
        space=space,
        subject=subject,
        proposed=proposed,
        context=new.context_refs,
    )
    named = {"soul": str(soul.id), "trace": str(trace.id)}
    trace.event_id = journal(access, "agent.proposed", named, scope=space.scopes, trace=trace.id)
    trace.save()
    return trace


@in_org
def correct_trace(access: Access, reference: str, trace_id: UUID, given: TraceCorrection) -> Trace:
    soul, view = writable_soul(access, reference), open_view(access, reference, given.user_id)
    lock_against_erasure(view.access, soul.id)
    lock_spaces([access_trace(view, trace_id).space])
    trace = access_trace(view, trace_id)  # As it is now that nobody else can answer it.
    if not (view.access.person or access.is_operator) or not view.writes(trace.space):
        raise Forbidden("A correction is a person's, who must be able to write to its scope.")
    if trace.correction and trace.correction["disposition"] != "deferred":
        raise Conflict("This decision has already been answered.")
    require_unpaused(access, [trace.space.owner, trace.subject])
    trace.correction = given.model_dump(exclude={"user_id"})
    trace.corrector = view.access.person
    if given.disposition in {"edited", "rejected"}:
        trace.tags = sorted({tag.casefold() for tag in trace.correction["structured_reason_tags"]})
    trace.save()

    tagged = Trace.objects.filter(space=trace.space).exclude(tags=[])
    alike = list(tagged.filter(passing(tagged, trace.tags.__eq__, "tags")).order_by("created_at"))
    is_new_pattern = len(alike) >= PATTERN_SIZE and not any(t.offered_as_id for t in alike)
    if trace.tags and is_new_pattern:
        memory = _pattern(trace, alike[-PATTERN_SIZE:])
        with Writing(view.access, soul) as writing:
            writing.add([memory], Origin.DERIVATION, kind=Review.Kind.PATTERN)
        Trace.objects.filter(id__in=[t.id for t in alike[-PATTERN_SIZE:]]).update(offered_as=memory)
    answered = {"trace": str(trace.id), "disposition": given.disposition}
    scopes = trace.space.scopes
    journal(access, "human.corrected", answered, scope=scopes, cause=trace.event_id, trace=trace.id)
    return access_trace(view, trace_id)


def quoted_in_lesson(trace: Trace) -> str:
    reason = (trace.correction or {}).get("correction_reason")
    return f"- {reason[:QUOTED_CHARACTERS]}" if reason else ""


def _pattern(trace: Trace, examples: list[Trace]) -> Memory:
    lines = dict.fromkeys(filter(None, map(quoted_in_lesson, examples)))
    now = timezone.now()
    return Memory(
        org_id=trace.org_id,
        space=trace.space,
        content="\n".join(
            [f"People keep correcting my proposals for {', '.join(trace.tags)}.", *lines]
        ),
        layer=SEMANTIC,
        domain=DEFAULT_DOMAIN,
        state=Memory.State.PENDING_REVIEW,
        importance=7,
        confidence=0.7,
        occurred_at=now,
        recorded_at=now,
    )
