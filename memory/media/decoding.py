"""The steps that decode someone's file, each in a process with a cap on its time and memory."""

from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import connection

from memory.media import ocr, pictures, sounds
from memory.media.process import run_capped
from memory.media.types import TAKEN, is_picture, type_of
from memory.models import MediaDraft
from soulkeep.lib.errors import Invalid
from soulkeep.lib.uploads import check_upload_size


def checked_type(content: bytes) -> str:
    """All that can be refused without decoding it."""
    check_upload_size(len(content), "media_bytes")
    if not content:
        raise Invalid.field("file", "Is empty.")
    if media_type := type_of(content):
        return media_type
    raise Invalid.field("file", f"Must be {TAKEN}.")


def clean(content: bytes, *, is_ours: bool = False) -> MediaDraft:
    """As it may be kept: of a type that no browser runs, and with no word of where it was made."""
    limits = settings.LIMITS
    if is_picture(checked_type(content)):
        content = _capped(pictures.cleaned, content, limits.picture_pixels, is_ours)
    else:
        content = _capped(sounds.cleaned, content, limits.sound_seconds)
    return MediaDraft(checked_type(content), content)


def printed_text(picture: bytes, languages: list[str]) -> str:
    return _capped(ocr.text_in_file, picture, settings.LIMITS.picture_pixels, languages).decode()


def spoken_text(sound: bytes, model: Path) -> str:
    return _capped(sounds.spoken_text, sound, settings.LIMITS.sound_seconds, model).decode()


def shrunk(picture: bytes) -> bytes:
    return _capped(pictures.shrunk, picture, settings.LIMITS.picture_pixels)


def _capped(work: Callable[..., bytes], *arguments: object) -> bytes:
    if connection.in_atomic_block:
        raise RuntimeError("A file must not be decoded inside a transaction.")
    return run_capped(work, *arguments)
