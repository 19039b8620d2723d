"""Finding spoken words with Whisper. It runs in the capped process."""

from io import BytesIO
from pathlib import Path

import av
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from memory.media.sounds import DAMAGED, check_duration
from soulkeep.lib.errors import Invalid

RATE = 16_000
THREADS = 2


def text_in_file(content: bytes, most_seconds: int, model: Path) -> str:
    samples = _decoded(content, most_seconds)
    whisper = WhisperModel(str(model), "cpu", compute_type="int8", cpu_threads=THREADS)
    # Given silence, or its own last words, Whisper makes things up.
    segments, _ = whisper.transcribe(samples, vad_filter=True, condition_on_previous_text=False)
    return "".join(segment.text for segment in segments).strip()


def _decoded(content: bytes, most_seconds: int) -> NDArray[np.float32]:
    """Counted again as it comes, since a file can understate its length."""
    resampler, count = av.AudioResampler("flt", "mono", RATE), 0
    pieces = [np.zeros(0, np.float32)]
    try:
        with av.open(BytesIO(content), "r") as sound:
            for frame in sound.decode(audio=0):
                for piece in resampler.resample(frame):
                    pieces.append(piece.to_ndarray().ravel().astype(np.float32))
                    count += piece.samples
                check_duration(count / RATE - 1, most_seconds)
    except (av.FFmpegError, IndexError):
        if not count:  # What came before a break is still worth having.
            raise Invalid.field("file", DAMAGED) from None
    return np.concatenate(pieces)
