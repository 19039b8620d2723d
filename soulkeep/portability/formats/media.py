"""The pictures and sounds in a `.soul` file, each a member that entries name by a number."""

from memory.media.decoding import clean
from memory.media.types import EXTENSIONS, type_of
from memory.models import MediaDraft
from soulkeep.lib.errors import Invalid, TooLarge
from soulkeep.lib.files import scratch_file
from soulkeep.portability.files.containers import Members
from soulkeep.portability.formats.marks import FileMark

FOLDER = "soulkeep/media/"


def member_of(number: int, media_type: str) -> str:
    return f"{FOLDER}{number}.{EXTENSIONS[media_type]}"


class BroughtFiles:
    """They are checked before the import's transaction, and wait for it on disk."""

    def __init__(self, members: Members, *, is_returning: bool) -> None:
        self._members, self._is_returning = members, is_returning
        self._waiting = scratch_file()
        self._places: dict[int, tuple[int, int]] = {}
        self.missing = 0

    def read(self, mark: FileMark) -> None:
        name = member_of(mark.number, mark.type)
        if mark.number in self._places:
            return
        if name not in self._members:  # It may have been taken out by hand.
            self.missing += 1
            return
        content = self._members.read(name)
        try:
            content = content if self._is_returning else clean(content, is_ours=True).content
        except (Invalid, TooLarge) as refusal:
            raise refusal.field("file", refusal.detail.replace("file", name, 1)) from None
        self._places[mark.number] = (self._waiting.tell(), self._waiting.write(content))

    def draft(self, mark: FileMark) -> MediaDraft | None:
        if mark.number not in self._places:
            return None
        start, size = self._places[mark.number]
        self._waiting.seek(start)
        content = self._waiting.read(size)
        return MediaDraft(type_of(content) or mark.type, content, mark.read_by)

    def size_of(self, mark: FileMark) -> int:
        return self._places.get(mark.number, (0, 0))[1]
