"""Telling which words a peer has redacted, from what is left. No database."""

from governance.peers.messages import Record
from memory.learning.language.words import sentences_of
from memory.models import Memory
from memory.redacting import REDACTED, texts_in


def lost_from(memory: Memory, record: Record) -> set[str]:
    """So the erased words themselves never travel again."""
    body = record.body
    lost = _cut_out(memory.content, body.content)
    left = "\n".join(texts_in([body.content, body.speaker, body.entities, record.marks.metadata]))
    labels = {*_cut_out(memory.speaker, body.speaker), *set(memory.entities) - set(body.entities)}
    for name, theirs in record.marks.metadata.items():
        ours = texts_in(memory.metadata.get(name))
        for pair in zip(ours, texts_in(theirs), strict=False):
            labels |= _cut_out(*pair)
    # A label goes whole if it has a word that was taken out, though the rest of it may stay.
    lost |= {label for label in labels if label not in left and label not in memory.content}
    return {piece.strip() for piece in lost} - {""}


def _cut_out(ours: str, theirs: str) -> set[str]:
    if REDACTED not in theirs or ours == theirs:
        return set()
    gaps = _gaps(ours, theirs.split(REDACTED))
    if gaps is not None:
        return {piece for gap in gaps for piece in gap.split(REDACTED)}
    # Each has lost something that the other has not. In doubt, a whole sentence goes.
    sentences = (s for piece in ours.split(REDACTED) for s in sentences_of(piece))
    return {sentence for sentence in sentences if sentence not in theirs}


def _gaps(text: str, kept: list[str]) -> list[str] | None:
    """What stands between these pieces, if the text has them all in order."""
    first, *middle, last = kept
    start, end, gaps = len(first), len(text) - len(last), []
    if start > end or not (text.startswith(first) and text.endswith(last)):
        return None
    for piece in middle:
        if not piece.strip():  # It would match anywhere, so the gaps on both sides of it are one.
            continue
        if (found := text.find(piece, start, end)) < 0:
            return None
        gaps.append(text[start:found])
        start = found + len(piece)
    return [*gaps, text[start:end]]
