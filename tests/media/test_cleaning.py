"""What is kept of a file: all of its picture or sound, and nothing else."""

from io import BytesIO

import pytest
from PIL import Image

from memory.media import pictures, sounds
from memory.media.types import type_of
from soulkeep.lib.errors import Invalid, TooLarge
from tests.media.samples import CODECS, PLACE, page, photo, samples_in, saved, spoken

pytestmark = pytest.mark.journey


@pytest.mark.parametrize(
    ("kind", "kept_as"),
    [("JPEG", "JPEG"), ("HEIF", "JPEG"), ("AVIF", "JPEG"), ("PNG", "PNG"), ("WEBP", "WEBP")],
)
def test_a_photo_is_turned_upright_and_loses_its_place(kind, kept_as):
    sent = photo(page().resize((220, 60)), kind)

    kept = pictures.cleaned(sent, 10**6, is_ours=False)

    picture = Image.open(BytesIO(kept))
    assert (picture.format, picture.size, dict(picture.getexif())) == (kept_as, (220, 60), {})
    assert PLACE.encode() in sent
    assert PLACE.encode() not in kept + pictures.cleaned(sent, 10**6, is_ours=True)
    assert pictures.cleaned(kept, 10**6, is_ours=True) == kept


@pytest.mark.parametrize(
    ("mode", "kind", "grey"),
    [("I;16", "TIFF", 128 * 256), ("CMYK", "JPEG", (0, 0, 0, 127)), ("LA", "PNG", (128, 255))],
)
def test_a_scanners_or_printers_colours_are_kept(mode, kind, grey):
    kept = pictures.cleaned(saved(Image.new(mode, (8, 8), grey), kind), 64, is_ours=False)

    assert Image.open(BytesIO(kept)).convert("L").getpixel((4, 4)) == pytest.approx(128, abs=3)


@pytest.mark.parametrize("kind", CODECS)
def test_a_sound_loses_its_tags_and_none_of_itself(kind):
    sent = spoken(kind=kind, tag=PLACE * (7000 if kind == "ogg" else 1))  # Over several pages.

    kept = sounds.cleaned(sent, 60)

    assert PLACE.encode() in sent
    assert PLACE.encode() not in kept
    assert samples_in(kept) == pytest.approx(samples_in(sent), abs=1000 * (kind == "webm"))
    assert type_of(kept) == ("audio/ogg" if kind == "webm" else type_of(sent))
    assert sounds.cleaned(kept, 60) == kept
    with pytest.raises(TooLarge, match="SOUND_SECONDS"):
        sounds.cleaned(sent, 2)
    with pytest.raises(Invalid, match="damaged"):
        sounds.cleaned(sent[:30], 60)


def test_a_film_is_no_sound():
    with pytest.raises(Invalid, match="Is a video"):
        sounds.cleaned(spoken(kind="ipod").replace(b"soun", b"vide"), 60)
