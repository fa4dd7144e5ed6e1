"""From a file to its frames, at its own rate and with all its channels.

libsndfile reads whatever it reads whole, and FFmpeg reads the rest. FFmpeg could open everything, but it would not
notice a cut WAV, and it gives other samples for Opus and for some MP3s, which would look like a model's drift.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from asrsnap.audio.headers import Length, check_length, is_placeholder
from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable

Samples = NDArray[np.float32]

_CUT_SHORT = "is cut short: its header promises more than it holds. Fetch or export it again"

_BLOCK_FRAMES = 2**20
_UNKNOWN_FRAMES = 2**62  # libsndfile gives the largest count there is for a FLAC of unknown length
# A line of the log that libsndfile keeps as it reads a header.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_SPHERE_HEADER_BYTES = 1024

# No playlist format is among these, so a file can never make FFmpeg open another file or a URL.
_FORMATS = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,g722,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
# For any other format, FFmpeg's duration is a guess from the file's size.
_FORMATS_WITH_A_DURATION = ("ape", "asf", "flac", "matroska", "mov", "wv")
# Joined files of these formats have tags between their frames, which the decoder takes for damage.
_JOINABLE_FORMATS = ("aac", "mp3")
_FFMPEG_BLOCK_FRAMES = 2**16
_DURATION_SLACK_SECONDS = 0.25
_VIDEO_SLACK_SECONDS = 1.0
_MICROSECONDS = 10**6
_SHAPE = attrgetter("sample_rate", "layout.name", "format.name")  # of a frame


class AudioError(AsrsnapError):
    """Its message completes the sentence `audio "x.wav" ...`."""


@dataclass(frozen=True)
class Stream:
    """An open recording."""

    rate: int
    blocks: Iterator[Samples]  # each is frames by channels
    seconds: float | None  # as the header states it
    # Skips to a frame and returns the frame reached. A lossy stream has none, because seeking in one gives other
    # samples than reading up to the same place.
    seek: Callable[[int], int] | None = None


def _damaged(reason: str) -> AudioError:
    return AudioError(f"is damaged, cut short or not audio ({reason}). Export it again as WAV or FLAC")


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    length = _length_of(path)
    if length is Length.CUT_SHORT:
        raise AudioError(_CUT_SHORT)
    if length is Length.JOINED:
        raise AudioError("is several files joined end to end, and only the first can be read. Export them as one")
    # libsndfile tries any unknown file named .mp3 as one, and fills standard error with complaints.
    is_worth_trying = length is Length.UNCHECKED and path.suffix.lower() not in (".mp3", ".g722")
    sound = open_sound(path) if length is Length.STATED or is_worth_trying else None
    if sound is not None:
        with sound:
            guesses_length = sound.format == "MP3" and length is not Length.STATED
            if not guesses_length:
                yield _libsndfile_stream(sound, path)
                return
    with _ffmpeg_stream(path, length) as stream:
        yield stream


def _length_of(path: Path) -> Length:
    try:
        if not path.is_file():
            raise AudioError("is not there")
        if not path.stat().st_size:
            raise AudioError("is an empty file. Fetch or export it again")
        return check_length(path)
    except OSError as error:
        raise AudioError(f"cannot be read: {error.strerror}") from None


def open_sound(path: Path) -> soundfile.SoundFile | None:
    """The open file, or None if libsndfile does not know its format or its length."""
    try:
        # soundfile cannot encode a name that is not UTF-8, which only Windows never has.
        sound = soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path))
    except (soundfile.SoundFileError, TypeError):  # soundfile raises TypeError for the suffix .raw
        return None
    if 0 < sound.frames < _UNKNOWN_FRAMES:
        return sound
    sound.close()
    return None


def _libsndfile_stream(sound: soundfile.SoundFile, path: Path) -> Stream:
    if _is_cut_short(sound, path):
        raise AudioError(_CUT_SHORT)

    def seek(frame: int) -> int:
        with _reporting_damage():
            return int(sound.seek(min(frame, sound.frames)))

    def blocks() -> Iterator[Samples]:
        with _reporting_damage():
            while len(block := sound.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
                yield block

    seeks_exactly = sound.seekable() and sound.format not in ("MP3", "OGG")
    return Stream(sound.samplerate, blocks(), sound.frames / sound.samplerate, seek if seeks_exactly else None)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except soundfile.SoundFileError as error:
        raise _damaged(printable(str(getattr(error, "error_string", error)).rstrip("."))) from None


def _is_cut_short(sound: soundfile.SoundFile, path: Path) -> bool:
    """libsndfile reads a cut file as a shorter one, and tells only in its log, or for SPHERE not at all."""
    if sound.format == "NIST":
        with path.open("rb") as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(_SPHERE_HEADER_BYTES))
        return count is not None and int(count[1]) > sound.frames
    return any(
        int(promised) > int(held) + 1 and not is_placeholder(int(promised))
        for promised, held in _SHORT_CHUNK.findall(sound.extra_info)
    )


@contextmanager
def _ffmpeg_stream(path: Path, length: Length) -> Iterator[Stream]:
    """FFmpeg, through PyAV, reads to the end of the file, whatever the header says."""
    import av  # slow to import, and most corpora never need it

    options = {"format_whitelist": _FORMATS}
    if length is Length.UNSTATED:
        options["ignore_length"] = "1"  # of a WAV's data
    # Raw G.722 has no header, so only its suffix can tell what it is.
    is_raw = path.suffix.lower() == ".g722"
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", format="g722" if is_raw else None, options=options, metadata_errors="ignore")
        except (av.FFmpegError, OSError):
            raise _damaged("its format is not recognized") from None
        with container:
            if not container.streams.audio:
                raise AudioError("has no sound track")
            track = container.streams.audio[0]
            if not track.codec_context or not track.rate:
                raise _damaged("its sound track is of no known kind")
            seconds = None
            if _format_of(container) in _FORMATS_WITH_A_DURATION:
                of_track = float(track.duration * track.time_base) if track.duration else None
                seconds = of_track if container.streams.video else _duration_of(container)  # not the picture's
            yield Stream(track.rate, _ffmpeg_blocks(container, track), seconds)


def _ffmpeg_blocks(container: Any, track: Any) -> Iterator[Samples]:
    """All at the track's first rate and channels, since these may change where files were joined."""
    import av

    rate, layout, length = track.rate, track.layout, 0
    try:
        for _, frames in groupby(_frames(container, track), key=_SHAPE):
            converter = av.AudioResampler(format="flt", layout=layout, rate=rate, frame_size=_FFMPEG_BLOCK_FRAMES)
            for frame in chain(frames, [None]):  # None flushes it
                for converted in converter.resample(frame):
                    length += converted.samples
                    yield converted.to_ndarray().reshape(converted.samples, -1)
    except av.FFmpegError as error:
        raise _damaged(str(error.strerror)) from None
    is_stated = _format_of(container) in _FORMATS_WITH_A_DURATION and not container.streams.video
    if is_stated and length / rate < _duration_of(container) - _DURATION_SLACK_SECONDS:
        raise AudioError(_CUT_SHORT)


def _frames(container: Any, track: Any) -> Iterator[Any]:
    """A video's sound may end before its picture, so a video is cut short only if every track ends early."""
    import av

    reached = 0.0
    for packet in container.demux():
        if packet.pts is not None:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        try:
            if packet.stream.index == track.index:
                yield from packet.decode()
        except av.InvalidDataError:
            if _format_of(container) not in _JOINABLE_FORMATS:
                raise
    is_stated = _format_of(container) in ("matroska", "mov") and container.streams.video
    if is_stated and reached < _duration_of(container) - _VIDEO_SLACK_SECONDS:
        raise AudioError(_CUT_SHORT)


def _duration_of(container: Any) -> float:
    return float(container.duration or 0) / _MICROSECONDS


def _format_of(container: Any) -> str:
    """The first of the names that FFmpeg lists, as in `mov,mp4,m4a`."""
    return str(container.format.name).partition(",")[0]
