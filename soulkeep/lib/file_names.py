"""Which of a folder's or a bucket's files are documents, going by their names."""

import re
from pathlib import PurePosixPath

# Those of `memory.reading.formats`, which a laptop does not have.
DOCUMENTS = frozenset(
    {".pdf", ".docx", ".odt", ".pptx", ".xlsx", ".xlsm", ".csv", ".tsv", ".html", ".htm"}
    | {".xhtml", ".eml", ".md", ".markdown", ".mdx", ".txt", ".text"}
)
PICTURES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".heic"})
LONGEST_PATH = 1800
_UNFIT = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def is_fit(path: str) -> bool:
    """To be part of a document's id."""
    return bool(path.strip()) and not _UNFIT.search(path) and len(path.encode()) <= LONGEST_PATH


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def why_skipped(path: str, *, pictures: bool) -> str | None:
    file = PurePosixPath(path)
    if any(map(is_hidden, file.parts)):
        return "hidden"
    if file.name.startswith("~"):  # Office's, beside a file that is open.
        return "temporary"
    suffix = file.suffix.lower()
    if suffix in PICTURES:
        return None if pictures and is_fit(path) else "pictures"
    return None if suffix in DOCUMENTS and is_fit(path) else "unsupported"
