"""Decoding any audio file, or parts of it, to float32 mono at 16 kHz, and encoding such samples."""

import io
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from asrsnap.audio.decoders import AudioError, Samples, Stream, open_sound, open_stream
from asrsnap.records.clip import RATE, Clip, Part
from asrsnap.wording import plural

__all__ = ["RATE", "AudioError", "Samples", "cut_parts", "decode", "decoding", "encode", "estimate_seconds"]

MAX_SECONDS = 6 * 3600
_TOO_LONG = f"is over the limit of {MAX_SECONDS // 3600} hours. Give it a start and an end"
_END_SLACK_SECONDS = 0.1  # annotations often end a rounding past the file
_CANCELLED_SHARE = 0.001  # of the channels' energy, that is left once they are mixed
_BYTES_PER_SECOND = 8000  # about right for compressed speech
_LETTERS_PER_SECOND = 15  # of speech

ClipDecoder = Callable[[Clip], Samples]
Cut = tuple[Part, Samples | AudioError]


def decode(path: Path, start: float | None = None, end: float | None = None, channel: int | None = None) -> Samples:
    """The samples of a file, or of a part of it. For many parts of one file, `decoding` is faster."""
    with open_stream(path) as stream:
        [(_, result)] = cut_parts(stream, [Part(start, end, channel)])
    if isinstance(result, AudioError):
        raise result
    return result


def estimate_seconds(corpus: Path, clip: Clip) -> float:
    """The clip's length without decoding it, for sorting. A bad file is left for decoding to report."""
    path, start = corpus / clip.audio, clip.start or 0
    if clip.end:
        return clip.end - start
    if not path.is_file():
        return len(clip.text) / _LETTERS_PER_SECOND
    sound = open_sound(path)
    if sound is None:
        return path.stat().st_size / _BYTES_PER_SECOND - start
    with sound:
        return float(sound.frames / sound.samplerate) - start


def encode(samples: Samples, container: str, subtype: str = "PCM_16", rate: int = RATE) -> bytes:
    """The bytes of an audio file. `container` and `subtype` are soundfile's names."""
    if subtype != "FLOAT":
        samples = np.clip(samples, -1, 1)
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()


def cut_parts(stream: Stream, parts: Iterable[Part]) -> Iterator[Cut]:
    """Each part, as soon as the stream has passed its end. The stream is read no further than the last one."""
    waiting: deque[_Collector] = deque()
    for part in sorted(parts, key=lambda part: part.start or 0):
        # The stated length is enough, so that refusing hours of audio takes no time and no memory.
        if stream.seconds and min(part.end or stream.seconds, stream.seconds) - (part.start or 0) > MAX_SECONDS:
            yield part, AudioError(_TOO_LONG)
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
        yield from ((collector.part, error) for collector in [*begun, *waiting])
    else:
        yield from (collector.finish(position) for collector in [*begun, *waiting])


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
            return self.part, error
        if self._resampler:
            self._pieces.append(self._resampler.resample_chunk(np.zeros(0, np.float32), last=True))
        return self.part, np.concatenate(self._pieces)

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


@contextmanager
def decoding(corpus: Path, clips: Iterable[Clip]) -> Iterator[ClipDecoder]:
    """A function that gives a clip's samples, and decodes a recording once for all of these clips.

    A compressed recording cannot be read from the middle, so its parts are cut in one pass and kept on the disk.
    """
    uncut: dict[str, set[Part]] = {}  # by recording
    for clip in clips:
        uncut.setdefault(clip.audio, set()).add(clip.part)
    kept: dict[tuple[str, Part], int | AudioError] = {}  # where the samples are in the spool, or why there are none
    lock, cleanup = threading.Lock(), ExitStack()
    spool = cache(lambda: cleanup.enter_context(tempfile.TemporaryFile(buffering=0)))  # noqa: SIM115

    def cut_and_keep(recording: str, parts: set[Part]) -> None:
        with open_stream(corpus / recording) as stream:
            for part, result in () if stream.seek else cut_parts(stream, parts):
                if isinstance(result, AudioError):
                    kept[recording, part] = result
                else:
                    offset = spool().seek(0, os.SEEK_END)
                    np.save(spool(), result)
                    kept[recording, part] = offset

    def decode_clip(clip: Clip) -> Samples:
        with lock:
            parts = uncut.pop(clip.audio, set())
            if len(parts) > 1:
                with suppress(OSError):  # with no room to keep them, segments are decoded one by one
                    cut_and_keep(clip.audio, parts)
            found = kept.get((clip.audio, clip.part))
            if isinstance(found, AudioError):
                raise found
            if found is not None:
                spool().seek(found)
                return np.asarray(np.load(spool()), np.float32)
        return decode(corpus / clip.audio, *clip.part)

    with cleanup:
        yield decode_clip
