import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def is_storable(text: str) -> bool:
    return "\0" not in text and not _SURROGATE.search(text)
