"""Pictures and sounds as phones save them, each with a place in it."""

import subprocess
from base64 import b64encode
from functools import cache
from io import BytesIO

import av
import pillow_heif
from PIL import ExifTags, Image, ImageDraw, ImageFont

PLACE = "Hidden Cove"
CODECS = {
    "ogg": "libopus",
    "webm": "libopus",
    "ipod": "aac",
    "mp3": "libmp3lame",
    "wav": "pcm_s16le",
    "flac": "flac",
}


def page(text="The quokka ledger is kept in the blue cabinet."):
    paper = Image.new("RGB", (1100, 300), "white")
    ImageDraw.Draw(paper).text((40, 60), text, "black", ImageFont.load_default(36))
    return paper


def saved(picture, kind="PNG", **options):
    pillow_heif.register_heif_opener()
    picture.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def photo(picture, kind="JPEG"):
    """Taken with the phone on its side."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = PLACE
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{PLACE}</x:xmpmeta>'.encode()
    return saved(picture.rotate(90, expand=True), kind, exif=exif.tobytes(), xmp=xmp)


@cache
def spoken(text="My sister keeps a purple elephant in the garden.", kind="ogg", tag=PLACE):
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text]
    said, file = subprocess.run(command, capture_output=True, check=True).stdout, BytesIO()
    with av.open(BytesIO(said)) as source, av.open(file, "w", kind) as target:
        target.metadata.update(title=tag, comment=tag)
        stream = target.add_stream(CODECS[kind], 48_000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return file.getvalue()


def samples_in(sound):
    with av.open(BytesIO(sound)) as opened:
        return sum(frame.samples for frame in opened.decode(audio=0))


def image_part(content):
    url = f"data:image/png;base64,{b64encode(content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def audio_part(content):
    sound = {"data": b64encode(content).decode(), "format": "wav"}
    return {"type": "input_audio", "input_audio": sound}
