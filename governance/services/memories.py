"""What people do to a memory after it is written: correct, share, mark, retire or restore it."""

from uuid import UUID

from governance.approvers import require_separate_approver
from memory.facts.correcting import keep_as_claim, read_again
from memory.facts.retelling import Retelling, as_now_told, is_discreet
from memory.facts.statements import as_corrected
from memory.governing_schemas import Correction, MemoryChange, Sharing
from memory.learning.services.field_lines import keep_as_value
from memory.lifecycle import Changing
from memory.models import Memory, Review, Space
from memory.selectors.memories import inspect_memory
from memory.selectors.spaces import View, open_view
from memory.services.spaces import lock_spaces, require_writer, reviewed_space
from memory.services.versions import copy_of, next_version
from memory.write import Origin, Writing
from orgs.access import Access, in_org
from orgs.locks import lock_against_erasure
from orgs.scopes import node_of
from orgs.selectors.scopes import visible_scopes
from orgs.services.orgs import lock_org
from orgs.services.records import journal
from soulkeep.lib.errors import Conflict, Forbidden, NotFound
from souls.models import Soul
from souls.selectors.souls import writable_soul

State = Memory.State
_STANDING = (State.PENDING_REVIEW, State.ACTIVE)
OFFERED_AGAIN = "It corrects one that was shared here, or offered, and has been withdrawn."
# These may say more than the owner, who is shown the text, means to share.
_NOT_SHARED = (
    "line",
    "replaces",
    "correction_reason",
    "is_pinned",
    "metadata",
    "conversation",
    "emotion",
    "valence",
    "arousal",
)


@in_org
def supersede(
    access: Access,
    reference: str,
    memory_id: UUID,
    correction: Correction,
    *,
    file_reader: Memory.Reader | None = None,
) -> Memory:
    """Append a corrected version. Where writes are reviewed, the old one stands until then.

    `file_reader` is what found the new words in its file, if anything did.
    """
    copies = Memory.objects.filter(origin__public_id=memory_id, state__in=_STANDING)
    if is_shared := copies.exists():
        lock_org(access)  # As sharing does.
    soul = writable_soul(access, reference)
    view = open_view(access, reference, correction.user_id, company=correction.company)
    old = _active(view, memory_id)
    require_writer(view.access, old.space)
    if old.document_id:
        raise Conflict("This is a passage of a document; upload the corrected document instead.")
    shared_in = [copy.space for copy in copies.select_related("space")] if is_shared else []
    given = correction.model_dump(
        include={"content", "importance", "emotion", "layer"}, exclude_none=True
    )
    given["metadata"] = as_corrected(old.metadata)
    given["file_reader"] = file_reader or old.file_reader
    new = next_version(old, correction_reason=correction.reason, **given)
    with Writing(view.access, soul, old_id=str(old.public_id)) as writing:
        writing.add([new], Origin.PERSON, kind=Review.Kind.CORRECTION)
        keep_as_value(old, new)
        keep_as_claim(old, new)
        if new.state == State.ACTIVE:
            read_again(view.access, old, new)
            Retelling(writing, writing.changing).follow(old, is_served=False)
            writing.changing.end([old], State.SUPERSEDED)
    for space in shared_in if _may_offer_again(view.access, new) else ():
        if any(map(view.access.shared.reads, space.scopes)):
            _offer(view.access, soul, new, space, OFFERED_AGAIN)
    return new


@in_org
def share(access: Access, reference: str, memory_id: UUID, sharing: Sharing) -> Memory:
    """Offer a copy of one's own memory to a scope. It is served only if a reviewer approves."""
    lock_org(access)  # As erasure does, which must find every copy.
    soul, view = writable_soul(access, reference), open_view(access, reference, sharing.user_id)
    source = _active(view, memory_id)
    if not source.space.owner_id or not (access.member or access.is_operator):
        raise Forbidden("Only a personal memory can be shared, and only by its owner.")
    if source.sensitivity != Memory.Sensitivity.NORMAL:
        raise Forbidden(f"A {source.sensitivity} memory cannot be shared.")
    if source.needs:
        raise Forbidden("It draws on memory that not everyone may read, so it cannot be shared.")
    node = node_of(sharing.scope)
    if not (
        access.shared.reads(sharing.scope) and visible_scopes(access).filter(name=node).exists()
    ):
        raise NotFound.field("scope", f"No such scope: {sharing.scope}.")
    space = reviewed_space(soul, sharing.scope)
    if Memory.objects.filter(origin=source, space=space, state__in=_STANDING).exists():
        raise Conflict("It has already been shared there, or offered.")
    return _offer(view.access, soul, source, space, sharing.reason)


@in_org
def change_memory(access: Access, reference: str, memory_id: UUID, change: MemoryChange) -> Memory:
    soul = writable_soul(access, reference)
    view = open_view(access, reference, change.user_id, company=change.company)
    is_restore = change.state == State.ACTIVE.value
    memory = _locked(view, memory_id) if is_restore else _active(view, memory_id)
    asked = change.model_dump(exclude={"user_id", "company"}, exclude_none=True)
    signed = {"id": str(memory.public_id), **asked} if asked else {}
    action = "memory.restore" if is_restore else "memory.change"
    with (
        Changing(view.access, soul, action, **signed) as changing,
        Writing(view.access, soul) as writing,
    ):
        if is_restore:
            _restore(view.access, changing, memory)
        if change.sensitivity:
            changing.set_sensitivity(memory, change.sensitivity)
        if change.pinned is not None:
            changing.pin(memory, change.pinned)
        if change.state and not is_restore:
            changing.end([memory], State(change.state))
        if change.state or change.sensitivity:
            is_served = memory.state == State.ACTIVE and not is_discreet(memory)
            Retelling(writing, changing).follow(memory, is_served=is_served)
    if is_restore:
        named = {"soul": str(soul.id), "id": str(memory.public_id)}
        journal(access, "memory.restored", named, scope=memory.space.scopes)
    return memory


def _restore(access: Access, changing: Changing, memory: Memory) -> None:
    """To restore one that its reviewer quarantined is to approve it."""
    refused = Review.objects.filter(memory=memory, status=Review.Status.REJECTED)
    if memory.ended_at is None and memory.space.scopes and (review := refused.first()):
        require_separate_approver(access, review)
    changing.restore(memory)


def _locked(view: View, memory_id: UUID) -> Memory:
    """Under its space's lock, so that of two rival changes the second sees the first."""
    memory = inspect_memory(view, memory_id)
    lock_against_erasure(view.access, memory.space.soul_id, memory.subject)
    lock_spaces([memory.space])
    return inspect_memory(view, as_now_told(inspect_memory(view, memory_id)).public_id)


def _active(view: View, memory_id: UUID) -> Memory:
    memory = _locked(view, memory_id)
    if memory.state != State.ACTIVE:
        raise Conflict(
            f"The memory is {memory.state.replace('_', ' ')}; only an active one changes."
        )
    return memory


def _offer(access: Access, soul: Soul, source: Memory, space: Space, reason: str) -> Memory:
    """The copy has its owner's name among its entities, so that a search for them finds it."""
    owner = source.space.owner
    names = [owner.name] if owner and owner.name else []
    shared = copy_of(
        source,
        space=space,
        subject=owner,
        origin=source,
        entities=list(dict.fromkeys([*source.entities, *names])),
        state=State.PENDING_REVIEW,
        visibility=Memory.Visibility.PUBLIC,
        occurred_at=source.occurred_at,
        **{field: getattr(Memory(), field) for field in _NOT_SHARED},
    )
    with Writing(access, soul) as writing:
        writing.add([shared], Origin.PERSON, kind=Review.Kind.SHARE, reason=reason)
    return shared


def _may_offer_again(access: Access, correction: Memory) -> bool:
    """Only its owner can have new words shared."""
    owner = correction.space.owner
    is_theirs = owner and not owner.is_paused and (access.member == owner or access.is_operator)
    return bool(is_theirs) and correction.sensitivity == Memory.Sensitivity.NORMAL
