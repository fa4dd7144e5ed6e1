"""Decoding any audio file, or parts of it, to float32 mono at 16 kHz, and encoding such samples."""

import io
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import soundfile
import soxr

from asrsnap.audio.decoders import AudioError, Samples, Stream, open_sound, open_stream
from asrsnap.records.clip import RATE, Clip, Part
from asrsnap.wording import plural

__all__ = ["RATE", "AudioError", "Samples", "cut_parts", "decode", "decode_clip", "encode", "estimate_seconds"]

_BYTES_PER_SECOND = 8000  # about right for compressed speech

MAX_SECONDS = 6 * 3600
_TOO_LONG = f"is over the limit of {MAX_SECONDS // 3600} hours. Give it a start and an end"
_END_SLACK_SECONDS = 0.1  # annotations often end a rounding past the file
_CANCELLED_SHARE = 0.001  # of the channels' energy, that is left once they are mixed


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


class Cut(NamedTuple):
    part: Part
    result: Samples | AudioError


def cut_parts(stream: Stream, parts: Iterable[Part]) -> Iterator[Cut]:
    """Each part, as soon as the stream has passed its end. The stream is read no further than the last one."""
    waiting: deque[_Collector] = deque()
    for part in sorted(parts, key=lambda part: part.start or 0):
        if _stated_length(part, stream) > MAX_SECONDS:
            yield Cut(part, AudioError(_TOO_LONG))
        else:
            waiting.append(_Collector(part, stream.rate))
    if not waiting:
        return
    begun: list[_Collector] = []
    position = 0
    try:
        if stream.seek and waiting[0].first_frame:
            position = stream.seek(waiting[0].first_frame)
        for block in stream.blocks:
            while waiting and waiting[0].first_frame < position + len(block):
                begun.append(waiting.popleft())
            for collector in begun:
                collector.take(block, position)
            position += len(block)
            yield from (collector.finish(position) for collector in begun if collector.is_done)
            begun = [collector for collector in begun if not collector.is_done]
            if not begun and not waiting:
                return
    except AudioError as error:
        yield from (Cut(collector.part, error) for collector in [*begun, *waiting])
    else:
        yield from (collector.finish(position) for collector in [*begun, *waiting])


def _stated_length(part: Part, stream: Stream) -> float:
    """What is known before decoding, so that refusing hours of audio takes no time and no memory."""
    if stream.seconds is None:
        return 0
    return min(part.end or stream.seconds, stream.seconds) - (part.start or 0)


class _Collector:
    """Gathers one part's samples from the blocks that pass by."""

    def __init__(self, part: Part, rate: int) -> None:
        self.part = part
        self.first_frame = round((part.start or 0) * rate)
        self.is_done = False
        self._rate = rate
        self._resampler: soxr.ResampleStream | None = None  # made at the first block, so that waiting costs no memory
        self._pieces: list[Samples] = []
        self._error: AudioError | None = None
        self._channel_energy = 0.0
        self._mixed_energy = 0.0

    def take(self, block: Samples, position: int) -> None:
        """`position` is the frame of the stream at which the block begins."""
        if self.part.end is not None:
            frames_left = round(self.part.end * self._rate) - position
            self.is_done = frames_left <= len(block)
            block = block[:frames_left]
        try:
            if position + len(block) - self.first_frame > MAX_SECONDS * self._rate:
                raise AudioError(_TOO_LONG)
            mono = self._one_channel(block[max(0, self.first_frame - position) :])
        except AudioError as error:
            self._error, self.is_done = error, True
            return
        if self._rate != RATE:
            self._resampler = self._resampler or soxr.ResampleStream(self._rate, RATE, 1)
            mono = self._resampler.resample_chunk(mono)
        self._pieces.append(mono)

    def finish(self, position: int) -> Cut:
        """`position` is how far the stream was read."""
        error = self._error or self._problem(position)
        if error:
            return Cut(self.part, error)
        if self._resampler:
            self._pieces.append(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        return Cut(self.part, np.concatenate(self._pieces))

    def _one_channel(self, block: Samples) -> Samples:
        channel, channels = self.part.channel, block.shape[1]
        if channel is not None and channel >= channels:
            raise AudioError(f"has {plural(channels, 'channel')}, so no channel {channel}. Channels count from 0")
        mono: Samples = block.mean(axis=1) if channel is None else np.ascontiguousarray(block[:, channel])
        if not np.isfinite(mono).all():
            raise AudioError("holds NaN or infinite samples. Export it again")
        if channel is None and channels > 1:
            self._channel_energy += float(np.square(block).sum()) / channels
            self._mixed_energy += float(np.square(mono).sum())
        return mono

    def _problem(self, position: int) -> AudioError | None:
        if not position:
            return AudioError("holds no samples. Fetch or export it again")
        seconds = position / self._rate
        ends_early = self.part.end is not None and seconds < self.part.end - _END_SLACK_SECONDS
        if position <= self.first_frame or ends_early:
            return AudioError(f"ends at {seconds:.2f} s, before the clip does. Correct its start and end")
        if self._mixed_energy < self._channel_energy * _CANCELLED_SHARE:
            return AudioError("has channels that cancel out when mixed. Choose one in the `channel` column")
        return None


ClipDecoder = Callable[[Clip], Samples]


@contextmanager
def decoding(corpus: Path, clips: Iterable[Clip]) -> Iterator[ClipDecoder]:
    """A function that gives what `decode_clip` would, and decodes a recording once for all of these clips."""
    with ExitStack() as cleanup:
        yield _Segments(corpus, clips, cleanup).decode


class _Segments:
    def __init__(self, corpus: Path, clips: Iterable[Clip], cleanup: ExitStack) -> None:
        self._corpus = corpus
        self._cleanup = cleanup
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        # By recording and part: where its samples are in the file, or why there are none.
        self._kept: dict[str, dict[Part, int | AudioError]] = {}
        self._uncut: dict[str, set[Part]] = {}
        for clip in clips:
            self._uncut.setdefault(clip.audio, set()).add(clip.part)

    def decode(self, clip: Clip) -> Samples:
        with self._lock:
            parts = self._uncut.pop(clip.audio, set())
            if len(parts) > 1:
                with suppress(OSError):  # with no room to keep them, segments are decoded one by one
                    self._cut_and_keep(clip.audio, parts)
            kept = self._kept.get(clip.audio, {}).get(clip.part)
            if isinstance(kept, AudioError):
                raise kept
            if kept is not None:
                return self._load(kept)
        return decode(self._corpus / clip.audio, *clip.part)

    def _cut_and_keep(self, recording: str, parts: set[Part]) -> None:
        with open_stream(self._corpus / recording) as stream:
            if stream.seek:
                return
            kept = self._kept.setdefault(recording, {})
            for part, result in cut_parts(stream, parts):
                kept[part] = result if isinstance(result, AudioError) else self._save(result)

    def _save(self, samples: Samples) -> int:
        if self._file is None:
            self._file = self._cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        offset = self._file.seek(0, os.SEEK_END)
        np.save(self._file, samples)
        return offset

    def _load(self, offset: int) -> Samples:
        assert self._file is not None
        self._file.seek(offset)
        samples: Samples = np.load(self._file)
        return samples
