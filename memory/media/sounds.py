"""Checking sounds. It runs in the capped process, and so knows nothing of Django."""

from io import BytesIO
from pathlib import Path

from tinytag import TinyTag, TinyTagException

from memory.media.tags import HasVideo, without_tags
from memory.media.types import EXTENSIONS, OGG, WEBM, type_of
from soulkeep.lib.errors import Invalid, TooLarge

DAMAGED = "Is damaged, was only partly copied, or holds no sound."


def cleaned(content: bytes, most_seconds: int) -> bytes:
    media_type = type_of(content) or ""
    try:
        if media_type == WEBM:
            content, media_type = _as_ogg(content), OGG
        content = without_tags(content, media_type)
        named = f"sound.{EXTENSIONS[media_type]}"
        found = TinyTag.get(named, BytesIO(content), tags=False)
    except HasVideo:
        raise Invalid.field("file", "Is a video; send only its sound.") from None
    except (IndexError, RecursionError, TinyTagException, ValueError):
        raise Invalid.field("file", DAMAGED) from None
    # An M4A that was written in fragments, as Safari's are, does not say how long it is.
    if type_of(content) != media_type or not (found.duration or b"moof" in content):
        raise Invalid.field("file", DAMAGED)
    check_duration(found.duration or 0, most_seconds)
    return content


def spoken_text(content: bytes, most_seconds: int, model: Path) -> bytes:
    from memory.media import speech  # It needs the extra, and only this process should load that.

    return speech.text_in_file(content, most_seconds, model).encode()


def check_duration(seconds: float, most: int) -> None:
    if seconds > most:
        raise TooLarge.field(
            "file", f"Is over {most:,} seconds long (SOULKEEP_LIMIT_SOUND_SECONDS)."
        )


def _as_ogg(content: bytes) -> bytes:
    """What browsers record. The same packets go into the other container."""
    try:
        import av
    except ImportError:
        raise Invalid.field(
            "file", "Is WebM, which needs the server's extra `speech`; send it as Ogg."
        ) from None
    written = BytesIO()
    try:
        with av.open(BytesIO(content), "r", "webm") as source, av.open(written, "w", "ogg") as ogg:
            if source.streams.video:
                raise HasVideo
            stream = ogg.add_stream_from_template(source.streams.audio[0])
            for packet in source.demux(source.streams.audio[0]):
                if packet.dts is not None:
                    packet.stream = stream
                    ogg.mux(packet)
    except av.FFmpegError:
        raise ValueError from None
    return written.getvalue()
