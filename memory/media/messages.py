"""The files in people's messages: read before an exchange is observed, and then kept with it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from django.conf import settings

from memory.learning.schemas.learning import Circumstances
from memory.learning.services.exchanges import settings_of, unheard
from memory.learning.transcripts import Stretch, Turn, stretches_of
from memory.media.parts import FilePart
from memory.media.reading import ReadFile, read_file
from memory.media.services import rehearsal
from orgs.access import Access
from orgs.screening import Screen
from soulkeep.lib.errors import Invalid, TooLarge


class MessageFiles(NamedTuple):
    by_digest: Mapping[str, ReadFile] = MappingProxyType({})
    warnings: Sequence[str] = ()

    def of(self, stretch: Stretch) -> tuple[ReadFile | None, list[ReadFile]]:
        """The first sound, whose words are the speaker's own; and the other files."""
        digests = dict.fromkeys(part.digest for turn in stretch.turns for part in turn.files)
        files = [self.by_digest[digest] for digest in digests if digest in self.by_digest]
        voice = next((file for file in files if file.noun == "sound"), None)
        return voice, [file for file in files if file is not voice]


NO_FILES = MessageFiles()


def read_files(
    access: Access, reference: str, where: Circumstances, turns: Sequence[Turn], *, may_repeat: bool
) -> MessageFiles:
    """No transaction may be open, if they have any files.

    A file that cannot be kept is left out with a warning: the words beside it are still wanted.
    """
    if not any(turn.files for turn in turns):
        return NO_FILES
    parts = _new_parts(access, reference, where, stretches_of(turns), may_repeat)
    most, read, warnings = settings.LIMITS.message_files, {}, []
    for part in parts[:most]:
        try:
            # Nobody can word a picture differently, so a secret there is redacted, not refused.
            read[part.digest] = file = read_file(access, part.content, Screen.lenient(access.org))
            warnings += file.warnings
        except (Invalid, TooLarge) as refusal:
            warnings.append(f"A file was left out. {refusal.detail.removeprefix('file: ')}")
    if len(parts) > most:
        warnings.append(f"Only the first {most} files are kept (SOULKEEP_LIMIT_MESSAGE_FILES).")
    return MessageFiles(read, warnings)


def _new_parts(
    access: Access, reference: str, where: Circumstances, stretches: list[Stretch], may_repeat: bool
) -> list[FilePart]:
    """A chat is sent whole each time, and its earlier files must not be read again."""
    speakers = [stretch.user_id or where.user_id for stretch in stretches]
    with rehearsal(access):
        placed = settings_of(access, reference, where, speakers)
        if may_repeat:
            spaces = [placed[speaker].space for speaker in speakers]
            pairs = list(zip(spaces, stretches, strict=True))
            stretches = unheard(access, where.conversation, pairs)
    return list(dict.fromkeys(p for stretch in stretches for t in stretch.turns for p in t.files))
