"""Cutting long text into passages that each fit an embedder's window. No database."""

import regex

# In bytes, which follow a model's tokens across scripts better than characters do. Well under any
# window, because one sentence is lost in the average of a long passage.
PASSAGE_BYTES = 600

_AGENT = "\nAgent: "
_SENTENCE = regex.compile(r".+?(?:[.!?]\s+|[\n。！？]\s*|\Z)", regex.DOTALL)  # noqa: RUF001
_LINK = regex.compile(r"(?<=\])\([^()\n]*\)| \(https?://\S+\)|</?a\b[^<>]*>")
_WORD = regex.compile(r"\S{1,100}\s?")


def passages_of(text: str, most_bytes: int = PASSAGE_BYTES) -> list[str]:
    """Whole sentences where they fit, and whole words where they do not."""
    if len(text.encode()) <= most_bytes:
        return [text]
    passages, room = [""], most_bytes
    for sentence in _SENTENCE.findall(text):
        fits = len(sentence.encode()) <= most_bytes
        for piece in [sentence] if fits else _WORD.findall(sentence):
            size = len(piece.encode())
            if size > room:
                passages.append("")
                room = most_bytes
            passages[-1] += piece
            room -= size
    return [passage for passage in passages if passage.strip()]


def windows_of_document(text: str) -> list[str]:
    """Each is under the passage's headings. Addresses would use up the window, and mean nothing."""
    lead, _, body = _LINK.sub("", text).partition("\n")
    if len(lead.encode()) > PASSAGE_BYTES // 2 or not body.strip():
        return passages_of(f"{lead}\n{body}".strip() or text)
    return [f"{lead}\n{part}" for part in passages_of(body, PASSAGE_BYTES - len(lead.encode()))]


def sides_in_passages(text: str) -> list[str]:
    """In a long exchange the person's words stand alone, or the reply would drown them."""
    said, mark, reply = text.partition(_AGENT)
    if not reply.strip() or len(text.encode()) <= PASSAGE_BYTES:
        return passages_of(text)
    return passages_of(said) + passages_of(mark + reply)
