"""The kinds of file that are taken, known by their first bytes and never by their names."""

import re

JPEG, PNG, WEBP = "image/jpeg", "image/png", "image/webp"
HEIF = "image/heif"
MP3, MP4, OGG, WAV, FLAC = "audio/mpeg", "audio/mp4", "audio/ogg", "audio/wav", "audio/flac"
WEBM = "audio/webm"

# What is kept and served. A browser runs none of them. The other kinds are turned into these.
EXTENSIONS = {
    **{JPEG: "jpg", PNG: "png", WEBP: "webp"},
    **{MP3: "mp3", MP4: "m4a", OGG: "ogg", WAV: "wav", FLAC: "flac"},
}
TAKEN = (
    "a picture (JPEG, PNG, WebP, HEIC, AVIF, GIF, TIFF or BMP) "
    "or a sound (Ogg, M4A, MP3, WAV, FLAC or WebM)"
)

_MARKS = {
    JPEG: rb"\xff\xd8\xff",
    PNG: rb"\x89PNG\r\n",
    WEBP: rb"RIFF....WEBP",
    "image/gif": rb"GIF8[79]a",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/avif": rb"....ftypavi[fs]",
    HEIF: rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    MP4: rb"....ftyp",
    OGG: rb"OggS",
    WAV: rb"RIFF....WAVE",
    FLAC: rb"fLaC",
    WEBM: rb"\x1a\x45\xdf\xa3",
    MP3: rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}


def type_of(content: bytes) -> str | None:
    found = (kind for kind, mark in _MARKS.items() if re.match(mark, content[:16], re.DOTALL))
    return next(found, None)


def is_picture(media_type: str | None) -> bool:
    return bool(media_type and media_type.startswith("image/"))


def noun_for(media_type: str) -> str:
    return "picture" if is_picture(media_type) else "sound"
