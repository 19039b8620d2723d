"""Finding printed words with Tesseract. It runs in the capped process, which Tesseract inherits."""

import os
import shutil
import subprocess
from contextlib import suppress
from io import BytesIO
from itertools import groupby
from statistics import fmean
from typing import NamedTuple, cast

from PIL import Image, ImageChops, ImageFilter

from memory.media.pictures import on_white, opened
from soulkeep.lib.errors import Unavailable

PROGRAM = "tesseract"
# Of 100. Below it, a line is most likely leaves or brickwork.
LEAST_CONFIDENCE = 45
# Letters of a screen's size are read better when doubled; and more than a page needs only costs.
_SMALL, _LARGEST = 1600, 4200
# Of 255, between the darkest and the lightest paper.
_EVEN_LIGHT = 25
# Tesseract's names for the languages that an org may have, where they are not the first letters.
_CODES = {
    **{"armenian": "hye", "basque": "eus", "czech": "ces", "dutch": "nld", "esperanto": "epo"},
    **{"french": "fra", "german": "deu", "greek": "ell", "irish": "gle", "persian": "fas"},
    **{"romanian": "ron", "serbian": "srp"},
}


class _Word(NamedTuple):
    paragraph: tuple[str, str]
    line: str
    confidence: float
    text: str


def installed_languages() -> list[str]:
    """None at all, if Tesseract is missing."""
    if shutil.which(PROGRAM):
        with suppress(Unavailable):
            return [name for name in _run("--list-langs").splitlines()[1:] if name != "osd"]
    return []


def languages_for(org_language: str, chosen: list[str]) -> list[str]:
    """Each one more makes reading slower, so not all that are installed are used."""
    wanted = chosen or [_CODES.get(org_language, org_language[:3]), "eng"]
    installed = installed_languages()
    return [name for name in dict.fromkeys(wanted) if name in installed]


def text_in_file(content: bytes, most_pixels: int, languages: list[str]) -> bytes:
    return text_in(opened(content, most_pixels), languages).encode()


def text_in(picture: Image.Image, languages: list[str]) -> str:
    """Its paragraphs, whichever way up it lies."""
    page = on_white(picture).convert("L")
    if max(page.size) < _SMALL:
        page = page.resize((2 * page.width, 2 * page.height), Image.Resampling.LANCZOS)
    page.thumbnail((_LARGEST, _LARGEST))
    page, best = _as_it_is_or_evened(page, languages)
    # Tesseract's own test of which way is up needs more words than a label or a receipt has.
    for angle in (180, 90, 270):
        if not best or fmean(word.confidence for word in best) > 70:
            break
        best = max(best, _words(page.rotate(angle, expand=True), languages), key=_sure_letters)
    paragraphs = (_paragraph(list(words)) for _, words in groupby(best, lambda w: w.paragraph))
    return "\n\n".join(filter(None, paragraphs))


def _as_it_is_or_evened(page: Image.Image, languages: list[str]) -> tuple[Image.Image, list[_Word]]:
    """Tesseract parts ink from paper at one grey, and so loses what lies in a photo's shadow."""
    # A median passes over the letters, and leaves the paper as it was lit.
    small = page.reduce(max(max(page.size) // 100, 1)).filter(ImageFilter.MedianFilter(7))
    darkest, lightest = small.getextrema()
    if cast(int, lightest) - cast(int, darkest) < _EVEN_LIGHT:
        return page, _words(page, languages)
    paper = small.resize(page.size, Image.Resampling.BILINEAR)
    evened = ImageChops.invert(ImageChops.difference(page, paper))
    tried = [(each, _words(each, languages)) for each in (page, evened)]
    return max(tried, key=lambda pair: _sure_letters(pair[1]))


def _words(page: Image.Image, languages: list[str]) -> list[_Word]:
    page.save(given := BytesIO(), "PPM")
    options = ["-l", "+".join(languages), "-c", "tessedit_create_tsv=1"]
    table = _run("stdin", "stdout", *options, given=given.getvalue())
    rows = (line.split("\t") for line in table.splitlines()[1:])
    return [
        _Word((row[2], row[3]), row[4], float(row[10]), row[11])
        for row in rows
        if len(row) == 12 and row[11].strip()
    ]


def _sure_letters(words: list[_Word]) -> int:
    return sum(len(word.text) for word in words if word.confidence > 80)


def _paragraph(words: list[_Word]) -> str:
    lines = (list(line) for _, line in groupby(words, lambda word: word.line))
    return "\n".join(
        " ".join(word.text for word in line)
        for line in lines
        if fmean(word.confidence for word in line) >= LEAST_CONFIDENCE
    )


def _run(*arguments: str, given: bytes = b"") -> str:
    # Its threads spin while they wait, which on a busy machine is many times slower than one.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    try:
        done = subprocess.run(
            [PROGRAM, *arguments], input=given, capture_output=True, check=True, env=environment
        )
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable("Tesseract failed.") from None
    return done.stdout.decode(errors="replace")
