"""Keeping a conversation word for word, and reading it back on the record.

Each read is a snapshot, so that its statements agree on the messages and on their numbers.
"""

from memory.answers.messages import remember_reply
from memory.context.compaction import Ends, compacted, ends_of
from memory.context.grep import Search
from memory.context.schemas.conversations import (
    Assembled,
    Assembly,
    Expanded,
    Expansion,
    Grep,
    Hit,
    Hits,
    Ingested,
    MessageOut,
    NewMessage,
    NodeOut,
)
from memory.context.selectors.conversations import (
    by_id,
    messages_in,
    open_thread,
    outlines_of,
    totals_of,
)
from memory.models import TRANSCRIPT
from memory.read_log import note_ids_read
from memory.schemas import NewMemory
from memory.selectors.spaces import open_view
from memory.services.remember import remember
from orgs.access import Access
from orgs.tenancy import org_transaction
from soulkeep.lib.errors import NotFound

_NO_NODE = "No such node. If messages have been erased since, assemble the conversation again."
_READ_AT_ONCE = 200


def ingest(access: Access, reference: str, new: NewMessage) -> Ingested:
    item = NewMemory.of(
        layer=TRANSCRIPT, speaker=new.role, **new.model_dump(exclude={"role", "receipt"})
    )
    if new.role == "assistant" or new.receipt:
        message = remember_reply(access, reference, item, new.receipt)
    else:
        [(message, _)] = remember(access, reference, [item])
    # With a scope, `user_id` is only the subject, and is not whom the totals are counted for.
    thread = new.model_copy(update={"user_id": None, "company": None}) if new.scope else new
    # Counted after the commit, so that the soul's other writers do not wait for it.
    with org_transaction(access.org.id):
        totals = totals_of(open_thread(access, reference, thread)[1])
    return Ingested.of(message, message_id=message.public_id, **totals)


def assemble(access: Access, reference: str, asked: Assembly) -> Assembled:
    with org_transaction(access.org.id, as_snapshot=True):
        view, messages = open_thread(access, reference, asked)
        outlines = outlines_of(messages)
        plan = compacted(outlines, asked.max_tokens - asked.system_reserve, access.org.language)
        whole = by_id(messages, [outlines[n.span[0]].id for n in plan if n.level == "verbatim"])
    nodes = []
    for level, span, text, tokens in plan:
        ends = Ends(level, outlines[span[0]].id, outlines[span[-1]].id)
        message = whole.get(ends.first)
        nodes.append(
            NodeOut(
                id=str(ends),
                level=level,
                role=message.speaker if message else None,
                content=message.content if message else text,
                token_count=tokens,
                seq_range=[span.start + 1, span.stop],
            )
        )
    shown = [outlines[place].id for n in plan if n.level != "truncated" for place in n.span]
    note_ids_read(view.access, shown)
    return Assembled(
        node_count=len(nodes),
        total_tokens=sum(node.token_count for node in nodes),
        compaction_applied=len(whole) < len(outlines),
        nodes=nodes,
    )


def grep(access: Access, reference: str, asked: Grep) -> Hits:
    hits = []
    with org_transaction(access.org.id, as_snapshot=True):
        view, messages = open_thread(access, reference, asked)
        count, search = messages.count(), Search(asked.pattern)
        rows = messages.reverse().values_list("public_id", "speaker", "content")
        for age, (message_id, role, content) in enumerate(rows.iterator(_READ_AT_ONCE)):
            if (snippet := search.snippet(content)) is not None:
                hits.append(Hit(message_id=message_id, seq=count - age, role=role, snippet=snippet))
                if len(hits) == asked.limit:
                    break
    note_ids_read(view.access, [hit.message_id for hit in hits])
    return Hits(count=len(hits), results=hits)


def expand(access: Access, reference: str, asked: Expansion) -> Expanded:
    with org_transaction(access.org.id, as_snapshot=True):
        view = open_view(access, reference, asked.user_id, company=asked.company)
        ends = ends_of(asked.node_id)
        first = messages_in(view).filter(public_id=ends.first).first() if ends else None
        if ends is None or first is None:
            raise NotFound(_NO_NODE)
        messages = messages_in(view).filter(space=first.space_id, conversation=first.conversation)
        ids = list(messages.values_list("public_id", flat=True))
        start = ids.index(ends.first)
        if ends.last not in ids[start:]:
            raise NotFound(_NO_NODE)
        span = range(start, ids.index(ends.last) + 1)
        page = span[asked.offset : asked.offset + asked.limit]
        found = by_id(messages, ids[page.start : page.stop])
    note_ids_read(view.access, list(found))
    originals = [(place + 1, found[ids[place]]) for place in page]
    return Expanded(
        node_id=asked.node_id,
        level=ends.level,
        original_count=len(span),
        messages=[
            MessageOut(id=message.public_id, role=message.speaker, content=message.content, seq=seq)
            for seq, message in originals
        ],
        next_offset=asked.offset + len(page) if page.stop < span.stop else None,
    )
