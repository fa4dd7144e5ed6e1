"""Decoding any audio file to float32 mono at 16 kHz, and encoding such samples."""

import io
from pathlib import Path

import numpy as np
import soundfile

from asrsnap.corpus.decoders.cutting import RATE, cut_parts
from asrsnap.corpus.decoders.libsndfile import open_sound
from asrsnap.corpus.decoders.opening import open_stream
from asrsnap.corpus.decoders.stream import AudioError, Samples
from asrsnap.records.clip import Clip, Part

__all__ = ["RATE", "AudioError", "Samples", "decode", "decode_clip", "encode", "estimate_seconds"]

_BYTES_PER_SECOND = 8000  # about right for compressed speech


def decode(path: Path, start: float | None = None, end: float | None = None, channel: int | None = None) -> Samples:
    """The samples of a file, or of a part of it. For many parts of one file, `segments.decoding` is faster."""
    with open_stream(path) as stream:
        [cut] = cut_parts(stream, [Part(start, end, channel)])
    if isinstance(cut.result, AudioError):
        raise cut.result
    return cut.result


def decode_clip(corpus: Path, clip: Clip) -> Samples:
    return decode(corpus / clip.audio, *clip.part)


def estimate_seconds(corpus: Path, clip: Clip) -> float:
    """The clip's length without decoding it, for sorting. A bad file is left for decoding to report."""
    end = clip.end or _file_seconds(corpus / clip.audio)
    return end - (clip.start or 0)


def _file_seconds(path: Path) -> float:
    sound = open_sound(path)
    if sound is None:
        return path.stat().st_size / _BYTES_PER_SECOND
    with sound:
        return float(sound.frames / sound.samplerate)


def encode(samples: Samples, container: str, subtype: str = "PCM_16", rate: int = RATE) -> bytes:
    """The bytes of an audio file. `container` and `subtype` are soundfile's names."""
    if subtype != "FLOAT":
        samples = np.clip(samples, -1, 1)
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()
