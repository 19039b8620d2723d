"""How many memories a file has, found before the much slower work of checking each."""

from collections.abc import Iterable
from itertools import islice

from django.conf import settings

from soulkeep.lib.errors import TooLarge
from soulkeep.lib.progress import counted


def count_within_limit(unchecked: Iterable[object]) -> int:
    most = settings.LIMITS.import_size
    count = sum(1 for _ in counted(islice(unchecked, most + 1), "Counting memories"))
    if count > most:
        raise TooLarge.field("file", f"Has over {most:,} memories (SOULKEEP_LIMIT_IMPORT_SIZE).")
    return count
