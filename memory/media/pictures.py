"""Decoding pictures. It runs in the capped process, and so knows nothing of Django."""

from contextlib import suppress
from io import BytesIO

from PIL import Image, ImageOps

from memory.media.types import EXTENSIONS, HEIF, JPEG, PNG, WEBP, type_of
from soulkeep.lib.errors import Invalid, TooLarge

_FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF"]
# Photographs stay compressed. All else may be a screenshot or a scan, and loses nothing.
_KEPT_AS = {JPEG: JPEG, HEIF: JPEG, "image/avif": JPEG, WEBP: WEBP}
# What says only how to draw it.
_HARMLESS = {
    *("jfif", "jfif_version", "jfif_unit", "jfif_density", "adobe", "adobe_transform", "dpi"),
    *("icc_profile", "transparency", "background", "loop", "timestamp", "duration"),
}
_QUALITY = 90
# No model sees more than this.
_SHOWN_PIXELS = 2000


def cleaned(content: bytes, most_pixels: int, is_ours: bool) -> bytes:
    """Upright, and written anew from its pixels, so that nothing else in the file can stay.

    One from our own export is left alone if it is bare, since each writing costs quality.
    """
    media_type = type_of(content) or ""
    picture = opened(content, most_pixels)
    if is_ours and media_type in EXTENSIONS and picture.info.keys() <= _HARMLESS:
        return content
    return _written(ImageOps.exif_transpose(picture), _KEPT_AS.get(media_type, PNG))


def shrunk(content: bytes, most_pixels: int) -> bytes:
    """A JPEG that any provider takes."""
    picture = on_white(opened(content, most_pixels))
    picture.thumbnail((_SHOWN_PIXELS, _SHOWN_PIXELS))
    return _written(picture, JPEG)


def opened(content: bytes, most_pixels: int) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None  # Ours is checked below, before anything is decoded.
    formats = _with_heif() if type_of(content) == HEIF else _FORMATS
    with suppress(OSError, SyntaxError, ValueError, EOFError):
        picture = Image.open(BytesIO(content), formats=formats)
        if picture.width * picture.height > most_pixels:
            raise TooLarge.field(
                "file", f"Has over {most_pixels:,} pixels (SOULKEEP_LIMIT_PICTURE_PIXELS)."
            )
        if picture.format == "TIFF" and getattr(picture, "n_frames", 1) > 1:
            raise Invalid.field("file", "Is a TIFF of several pages; save it as a PDF.")
        picture.load()
        return picture
    raise Invalid.field("file", "Is damaged, or was only partly copied.")


def on_white(picture: Image.Image) -> Image.Image:
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    paper = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB")


def _with_heif() -> list[str]:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise Invalid.field(
            "file", "Is HEIC, which needs the server's extra `ocr`; send it as a JPEG."
        ) from None
    register_heif_opener()
    return ["HEIF", "AVIF"]


def _written(picture: Image.Image, media_type: str) -> bytes:
    # A profile is for the colours that it came with.
    profile = None if picture.mode == "CMYK" else picture.info.get("icc_profile")
    if picture.mode.startswith("I"):  # A scanner's sixteen bits, which converting would clip.
        picture = picture.convert("I").point(lambda value: value / 256).convert("L")
    elif picture.has_transparency_data:
        picture = on_white(picture) if media_type == JPEG else picture.convert("RGBA")
    elif picture.mode not in {"1", "L"}:
        picture = picture.convert("RGB")
    picture.info = {}
    name = media_type.removeprefix("image/")
    picture.save(written := BytesIO(), name, quality=_QUALITY, icc_profile=profile)
    return written.getvalue()
