from memory.models.attachments import Attachment, Item
from memory.models.indexes import Embedding, IndexState, Posting, Unembedded, Usage
from memory.models.memories import (
    BUILT_IN_LAYERS,
    DEFAULT_DOMAIN,
    EPISODIC,
    EVIDENCE,
    NEVER_SERVED,
    PROCEDURAL,
    SEMANTIC,
    UNUSUAL,
    Document,
    Memory,
    Source,
    Space,
)
from memory.models.oversight import Read, Review, Trace

__all__ = [
    "BUILT_IN_LAYERS",
    "DEFAULT_DOMAIN",
    "EPISODIC",
    "EVIDENCE",
    "NEVER_SERVED",
    "PROCEDURAL",
    "SEMANTIC",
    "UNUSUAL",
    "Attachment",
    "Document",
    "Embedding",
    "IndexState",
    "Item",
    "Memory",
    "Posting",
    "Read",
    "Review",
    "Source",
    "Space",
    "Trace",
    "Unembedded",
    "Usage",
]
