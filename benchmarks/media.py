"""How many words are found in scans and in speech: `python -m benchmarks.media`.

It needs Tesseract, the extra `speech` and espeak-ng. The pages and the voice are synthetic, so the
figures show that the readers work, and not how they do on handwriting or in a noisy room.
"""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from io import BytesIO
from textwrap import fill

import django
import typer
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from soulkeep.lib.terminal import print_table

SENTENCES = [
    "Please move the delivery to Thursday morning, because the warehouse is closed on Friday.",
    "My daughter is allergic to peanuts, so the hotel must know before we arrive.",
    "The customer wants a discount on the annual plan and a call with our finance team.",
    "Remind me to renew the insurance for the blue van before the end of March.",
    "We agreed that the new office will open after the summer holidays.",
    "The printer on the second floor has been broken since last week.",
    "Send the signed contract to the lawyer and keep a copy in the archive.",
    "I prefer a window seat and a vegetarian meal on long flights.",
]


def main() -> None:
    django.setup()
    from memory.media import decoding, whisper

    model = whisper.fetch_model(download=True)
    printed = partial(decoding.printed_text, languages=["eng"])
    cases: dict[str, tuple[Callable[[str], bytes], Callable[[bytes], str]]] = {
        "A screenshot": (partial(_picture, size=13, angle=0, blur=0), printed),
        "A scan, blurred and askew": (partial(_picture, size=40, angle=2, blur=1.5), printed),
        "The same, on its side": (partial(_picture, size=40, angle=92, blur=1.5), printed),
        "The same, upside down": (partial(_picture, size=40, angle=182, blur=1.5), printed),
        f"Speech, by {whisper.model_name()}": (_spoken, partial(decoding.spoken_text, model=model)),
    }
    rows = []
    for name, (make, read) in cases.items():
        files, started = list(map(make, SENTENCES)), time.monotonic()
        texts = [read(decoding.clean(file).content) for file in files]
        seconds = (time.monotonic() - started) / len(files)
        found = sum((_words(a) & _words(b)).total() for a, b in zip(SENTENCES, texts, strict=True))
        rows.append((name, f"{found / _words(' '.join(SENTENCES)).total():.2f}", f"{seconds:.1f}"))
    print_table(["Given", "Words found", "Seconds each"], rows, empty="")


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def _picture(text: str, size: int, angle: float, blur: float) -> bytes:
    page = Image.new("L", (30 * size, 10 * size), "white")
    ImageDraw.Draw(page).text((2 * size, 2 * size), fill(text, 45), 0, ImageFont.load_default(size))
    page = page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    page.filter(ImageFilter.GaussianBlur(blur)).save(file := BytesIO(), "JPEG" if blur else "PNG")
    return file.getvalue()


def _spoken(text: str) -> bytes:
    command = ["espeak-ng", "-v", "en-us", "--stdout", text]
    return subprocess.run(command, capture_output=True, check=True).stdout


if __name__ == "__main__":
    typer.run(main)
