"""SEED.md, as a new soul. `memory.inner_life.seed_file` has the syntax."""

from memory.inner_life.seed_file import ARCHIVE, CORE, WARNING_BYTES, Entry, Seed
from memory.inner_life.seed_layout import VALUES_IN_KERN
from memory.inner_life.wording import shortened
from memory.models import BUILT_IN_LAYERS, DEFAULT_DOMAIN, SEMANTIC, Memory
from soulkeep.lib.errors import Invalid
from soulkeep.portability.formats.differences import Json
from soulkeep.portability.formats.sketch import Sketch
from soulkeep.portability.translating import WITHHELD
from souls.axioms import LONGEST_BYTES, MOST_IMPORTED, would_fit

_READ = ("META", "KERN", "SELF", "MEM")


def read_seed(text: str) -> Sketch:
    """A seed is one reader's view and may be personal, so none of it is served unreviewed."""
    seed = Seed.read(text)
    meta, own, kern = dict(seed.fields("META")), dict(seed.fields("SELF")), seed.axioms
    name = own.get("name") or meta.get("project")
    if not name:
        raise Invalid.field("file", "Names no soul; give @SELF a `name`, or @META a `project`.")
    if not would_fit(kern):
        raise Invalid.field(
            "file", f"@KERN may have {MOST_IMPORTED} axioms, each of up to {LONGEST_BYTES} bytes."
        )
    role, persona = own.get("am", ""), own.get("persona", f"I am {name}.")
    taken = {("name", name), ("am", role), ("persona", persona)}
    facets = [": ".join(filter(None, pair)) for pair in seed.fields("SELF") if pair not in taken]
    has_axioms = meta.get("kern") != VALUES_IN_KERN
    unread = ", ".join(block for block in seed.blocks if block not in _READ)[:300]
    warnings = [f"Blocks that stay in the attached file, which only admins see: {unread}."]
    warnings += [f"It is over the {WARNING_BYTES:,} bytes advised."] * (
        len(text.encode()) > WARNING_BYTES
    )
    return Sketch(
        name=name,
        archetype=shortened(role, 200),
        persona="\n".join([persona, *facets]),
        values=[] if has_axioms else kern,
        memories=[_memory(number, entry, seed) for number, entry in enumerate(seed.entries)],
        mark={"axioms": kern if has_axioms else []},
        warnings=warnings,
    )


def _memory(number: int, entry: Entry, seed: Seed) -> Json:
    has_own_topic = entry.topic and entry.topic not in BUILT_IN_LAYERS
    return {
        "type": SEMANTIC,
        "content": entry.text,
        "domain": shortened(entry.topic, 200) if has_own_topic else DEFAULT_DOMAIN,
        "visibility": "public",
        "confidence": entry.confidence,
        "access_count": entry.references,
        "last_accessed": f"{entry.day or seed.born}T12:00:00" if entry.references else None,
        "archived": entry.tag == ARCHIVE,
        "created_at": f"{entry.day or seed.born}T12:00:00",
        "superseded_by": WITHHELD + Memory.State.PENDING_REVIEW,
        "soulkeep": {"number": number, "is_pinned": entry.tag == CORE},
    }
