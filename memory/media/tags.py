"""Taking the tags out of a sound, since a recorder may have put a place or a name in them.

The sound itself is not decoded, so this needs no extra and loses nothing. A damaged file raises
`ValueError`.
"""

import zlib
from collections.abc import Callable, Iterator

from memory.media.types import FLAC, MP3, MP4, OGG, WAV

_APE = b"APETAGEX"
_MP4_FOLDERS = {b"moov", b"trak", b"mdia", b"moof", b"traf"}
_MP4_TAGS = {b"udta", b"meta", b"uuid", b"free", b"skip", b"sefd"}
_OGG_HEADER = 27
# With no vendor and no comments. Vorbis ends its list with a set bit.
_OGG_COMMENTS = {b"OpusTags": bytes(8), b"\x03vorbis": bytes(8) + b"\x01"}
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class HasVideo(ValueError):
    pass


def without_tags(content: bytes, media_type: str) -> bytes:
    return _CLEANERS[media_type](content)


def _mp3(content: bytes) -> bytes:
    """Its tags come before and after its frames."""
    start, end = 0, len(content)
    while content.startswith(b"ID3", start):
        has_footer = content[start + 5] & 0x10
        start += _seven_bit(content[start + 6 : start + 10]) + (20 if has_footer else 10)
    while end > start + 128:
        if content.startswith(b"TAG", end - 128):
            end -= 128
        elif content.startswith(_APE, end - 32):
            has_header = content[end - 9] & 0x80
            end -= max(int.from_bytes(content[end - 20 : end - 16], "little"), 32)
            end -= 32 if has_header else 0
        elif content.startswith(b"3DI\x04", end - 10):
            end -= _seven_bit(content[end - 4 : end]) + 20
        else:
            break
    return content[start : max(end, 0)].lstrip(b"\0")


def _seven_bit(digits: bytes) -> int:
    return sum((digit & 0x7F) << 7 * place for place, digit in enumerate(reversed(digits)))


def _wav(content: bytes) -> bytes:
    kept, start = bytearray(b"WAVE"), 12
    while start + 8 <= len(content):
        name, size = (
            content[start : start + 4],
            int.from_bytes(content[start + 4 : start + 8], "little"),
        )
        # A recorder that writes to a pipe cannot go back to say how long it was.
        size = len(content) if (name, size) == (b"data", 0) else size
        if name in {b"fmt ", b"fact", b"data"}:
            body = content[start + 8 : start + 8 + size]
            kept += name + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
        start += 8 + size + size % 2
    return b"RIFF" + len(kept).to_bytes(4, "little") + kept


def _flac(content: bytes) -> bytes:
    """Only its first block is needed, which is then marked as the last."""
    start, is_last = 4, False
    while not is_last:
        is_last = bool(content[start] & 0x80)
        start += 4 + int.from_bytes(content[start + 1 : start + 4])
    return b"fLaC\x80" + content[5:42] + content[start:]


def _mp4(content: bytes) -> bytes:
    """Tags are blanked where they lie, since its index counts bytes from the start."""
    blanked = bytearray(content)
    for name, start, body, end in _boxes(content, 0, len(content)):
        if name in _MP4_TAGS:
            blanked[start + 4 : start + 8], blanked[body:end] = b"free", bytes(end - body)
        # A track of another kind may be a film, or a log of places. `text` holds chapters.
        elif name == b"hdlr" and content[body + 8 : body + 12] not in {b"soun", b"text"}:
            raise HasVideo
    return bytes(blanked)


def _boxes(content: bytes, start: int, stop: int) -> Iterator[tuple[bytes, int, int, int]]:
    while start + 8 <= stop:
        size, name = int.from_bytes(content[start : start + 4]), content[start + 4 : start + 8]
        body = start + (16 if size == 1 else 8)
        size = int.from_bytes(content[start + 8 : body]) if size == 1 else size or stop - start
        if not body <= (end := start + size) <= stop:
            raise ValueError
        yield name, start, body, end
        if name in _MP4_FOLDERS:
            yield from _boxes(content, body, end)
        start = end


def _ogg(content: bytes) -> bytes:
    """Comments are blanked where they lie, so that no page changes its size or its number."""
    pages, start = [], 0
    blank: bytes | None = None  # What is left to write over the comments that we are in.
    is_new_packet = True
    while content.startswith(b"OggS", start):
        at = _OGG_HEADER + content[start + _OGG_HEADER - 1]
        sizes = content[start + _OGG_HEADER : start + at]
        page = bytearray(original := content[start : start + at + sum(sizes)])
        if page[5] & 2 and not page.startswith((b"OpusHead", b"\x01vorbis"), at):
            raise HasVideo if page.startswith(b"\x80theora", at) else ValueError
        for size in sizes:
            if is_new_packet:
                found = (k + rest for k, rest in _OGG_COMMENTS.items() if page.startswith(k, at))
                blank = next(found, None)
            if blank is not None:
                page[at : at + size], blank = blank[:size].ljust(size, b"\0"), b""
            at, is_new_packet = at + size, size < 255
        pages.append(original if page == original else _with_checksum(page))
        start += len(original)
    return b"".join(pages)


def _with_checksum(page: bytearray) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and with none inverted."""
    page[22:26] = bytes(4)
    mirrored = zlib.crc32(page.translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
    page[22:26] = mirrored.to_bytes(4).translate(_REVERSED_BITS)
    return bytes(page)


_CLEANERS: dict[str, Callable[[bytes], bytes]] = {
    MP3: _mp3,
    WAV: _wav,
    FLAC: _flac,
    MP4: _mp4,
    OGG: _ogg,
}
