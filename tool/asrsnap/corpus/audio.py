"""Decoding any audio file to float32 mono at 16 kHz."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from asrsnap.corpus.truncation import is_cut_short
from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import Clip
from asrsnap.wording import plural, printable

Samples = NDArray[np.float32]

RATE = 16_000
MAX_SECONDS = 6 * 3600
# Formats that only PyAV reads, with the demuxer for each. Naming it keeps FFmpeg from following a playlist.
PYAV_FORMATS = {".m4a": "mp4", ".mp4": "mp4", ".aac": "aac", ".webm": "matroska", ".mka": "matroska", ".g722": "g722"}
SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist", ".aif", ".aiff", ".au", ".caf", *PYAV_FORMATS}
)
_BLOCK_FRAMES = 2**20
_END_SLACK_SECONDS = 0.1  # annotations often end a rounding past the file
_CUT_SHORT = "is cut short: its header promises more than it holds. Fetch or export it again"


class AudioError(AsrsnapError):
    """Completes the sentence `audio "x.wav" ...`."""


class _Stream(NamedTuple):
    rate: int
    blocks: Iterator[Samples]  # frames by channels
    first_frame: int  # where the blocks begin


def decode(path: Path, start: float | None = None, end: float | None = None, channel: int | None = None) -> Samples:
    with _open(path, start or 0) as stream:
        first = round((start or 0) * stream.rate)
        last = None if end is None else round(end * stream.rate)
        resampler = soxr.ResampleStream(stream.rate, RATE, 1) if stream.rate != RATE else None
        pieces, at, energy, mixed_energy = [], stream.first_frame, 0.0, 0.0
        for block in stream.blocks:
            wanted = block[max(0, first - at) : None if last is None else max(0, last - at)]
            at += len(block)
            if at - first > MAX_SECONDS * stream.rate:
                raise AudioError(f"is over the limit of {MAX_SECONDS // 3600} hours. Give it a start and an end")
            mono = _one_channel(wanted, channel)
            if channel is None and block.shape[1] > 1:
                energy += float(np.square(wanted).sum()) / block.shape[1]
                mixed_energy += float(np.square(mono).sum())
            pieces.append(resampler.resample_chunk(mono) if resampler else mono)
            if last is not None and at >= last:
                break
        if resampler:
            pieces.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    if not at:
        raise AudioError("holds no samples. Fetch or export it again")
    if at <= first or (end is not None and at / stream.rate < end - _END_SLACK_SECONDS):
        raise AudioError(f"ends at {at / stream.rate:.2f} s, before the clip does. Correct its start and end")
    if mixed_energy < energy / 1000:
        raise AudioError("has channels that cancel out when mixed. Choose one in the `channel` column")
    return np.concatenate(pieces)


def decode_clip(corpus: Path, clip: Clip) -> Samples:
    return decode(corpus / clip.audio, clip.start, clip.end, clip.channel)


def estimate_seconds(corpus: Path, clip: Clip) -> float:
    """The clip's length from the header alone, for sorting. Decoding reports a bad file, so this does not."""
    path = corpus / clip.audio
    try:
        return (clip.end or float(soundfile.info(path).duration)) - (clip.start or 0)
    except (soundfile.SoundFileError, TypeError):
        return path.stat().st_size / 8000  # about right for speech at 64 kbit/s


def encode(samples: Samples, container: str, subtype: str = "PCM_16", rate: int = RATE) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, samples if subtype == "FLOAT" else np.clip(samples, -1, 1), rate, subtype, format=container)
    return file.getvalue()


def _one_channel(block: Samples, channel: int | None) -> Samples:
    if channel is not None and channel >= block.shape[1]:
        raise AudioError(f"has {plural(block.shape[1], 'channel')}, so no channel {channel}. Channels count from 0")
    mono: Samples = block.mean(axis=1) if channel is None else np.ascontiguousarray(block[:, channel])
    if not np.isfinite(mono).all():
        raise AudioError("holds NaN or infinite samples. Export it again")
    return mono


@contextmanager
def _open(path: Path, start: float) -> Iterator[_Stream]:
    if not path.is_file():
        raise AudioError("is not there")
    if not path.stat().st_size:
        raise AudioError("is an empty file. Fetch or export it again")
    if path.suffix.lower() in PYAV_FORMATS:
        with _open_with_pyav(path) as stream:
            yield stream
        return
    try:
        with soundfile.SoundFile(path) as sound:
            if is_cut_short(path, sound):
                raise AudioError(_CUT_SHORT)
            # Seeking in a lossy stream gives other samples than reading up to the same place.
            seeks = start and sound.seekable() and sound.format not in ("MP3", "OGG")
            first = sound.seek(min(round(start * sound.samplerate), sound.frames)) if seeks else 0
            yield _Stream(sound.samplerate, _blocks(sound), first)
    except (soundfile.SoundFileError, TypeError) as error:
        reason = printable(str(getattr(error, "error_string", error)).rstrip("."))
        raise AudioError(f"is damaged, cut short or not audio ({reason}). Export it again as WAV or FLAC") from None


def _blocks(sound: Any) -> Iterator[Samples]:
    while len(block := sound.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
        yield block


@contextmanager
def _open_with_pyav(path: Path) -> Iterator[_Stream]:
    if not find_spec("av"):
        raise AudioError(f"needs PyAV, which reads {path.suffix} files. Run `pip install av`")
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", format=PYAV_FORMATS[path.suffix.lower()]) as container:
            if not container.streams.audio:
                raise AudioError("has no sound track")
            yield _Stream(container.streams.audio[0].rate, _pyav_blocks(container), 0)
    except av.FFmpegError as error:
        raise AudioError(f"is damaged, cut short or not audio ({error.strerror}). Export it again") from None


def _pyav_blocks(container: Any) -> Iterator[Samples]:
    import av

    track, to_float, frames = container.streams.audio[0], av.AudioResampler(format="fltp"), 0
    for frame in container.decode(track):
        for converted in to_float.resample(frame):
            frames += converted.samples
            yield converted.to_ndarray().T
    # A bare AAC stream's duration is only a guess from its size, and a video's may be its picture's.
    stated = container.format.name != "aac" and not container.streams.video and container.duration
    if stated and frames / track.rate < stated / av.time_base - 0.25:
        raise AudioError(_CUT_SHORT)
