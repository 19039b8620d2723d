"""Knowledge that comes as pictures: a PDF's scanned pages, or a picture sent as a document."""

import time

from django.conf import settings

from memory.media.reading import find_text, read_file
from memory.media.types import JPEG
from memory.models import MediaDraft
from memory.reading.cutting import contents_of
from memory.reading.parts import Contents
from memory.reading.scans import paragraphs_in
from orgs.access import Access
from orgs.screening import Screen

# Of a document's time. The rest is for its other pages, so that a long scan is kept in part.
_SHARE = 0.7
_MOST_FAILURES = 3


class Scans:
    """Reads one document's scanned pages, until time runs short or it is plain that nothing can."""

    def __init__(self, access: Access) -> None:
        self._access, self._failures = access, 0
        self._deadline = time.monotonic() + _SHARE * settings.LIMITS.reading_seconds

    def __call__(self, page: bytes) -> str | None:
        if self._failures == _MOST_FAILURES or time.monotonic() > self._deadline:
            return None
        found = find_text(self._access, MediaDraft(JPEG, page))
        self._failures = 0 if found.reader else self._failures + 1
        return found.text


def read_picture(
    access: Access, content: bytes, screen: Screen
) -> tuple[Contents, MediaDraft | None]:
    """Its passages, and the file for them to carry."""
    read = read_file(access, content, screen)
    contents = contents_of(paragraphs_in(read.content_with()), settings.LIMITS.document_passages)
    return contents._replace(warnings=read.warnings), read.file
