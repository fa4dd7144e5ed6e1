"""FFmpeg, through PyAV: it reads to the end of the file, whatever the header says."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import av

from asrsnap.corpus.decoders.headers import Length
from asrsnap.corpus.decoders.stream import CUT_SHORT, AudioError, Samples, Stream, damaged

# No playlist format is among these, so a file can never make FFmpeg open another file or a URL.
_FORMATS = "aac,aiff,amr,asf,au,caf,flac,g722,matroska,mov,mp3,ogg,w64,wav"
# For any other format, FFmpeg's duration is a guess from the file's size.
_FORMATS_WITH_A_DURATION = ("asf", "flac", "matroska", "mov")
# Joined files of these formats have tags between their frames, which the decoder takes for damage.
_JOINABLE_FORMATS = ("aac", "mp3")
_BLOCK_FRAMES = 2**16
_DURATION_SLACK_SECONDS = 0.25


@contextmanager
def open_stream(path: Path, length: Length) -> Iterator[Stream]:
    options = {"format_whitelist": _FORMATS}
    if length is Length.UNSTATED:
        options["ignore_length"] = "1"  # of a WAV's data
    # Raw G.722 has no header, so only its suffix can tell what it is.
    is_raw = path.suffix.lower() == ".g722"
    with path.open("rb") as file:
        try:
            container = av.open(file, "r", format="g722" if is_raw else None, options=options, metadata_errors="ignore")
        except (av.FFmpegError, OSError):
            raise damaged("its format is not recognized") from None
        with container:
            if not container.streams.audio:
                raise AudioError("has no sound track")
            track = container.streams.audio[0]
            if not track.codec_context or not track.rate:
                raise damaged("its sound track is of no known kind")
            yield Stream(track.rate, _checked_blocks(container, track))


def _checked_blocks(container: Any, track: Any) -> Iterator[Samples]:
    rate, frames = track.rate, 0
    try:
        for block in _blocks(container, track):
            frames += len(block)
            yield block
    except av.FFmpegError as error:
        raise damaged(str(error.strerror)) from None
    # A video's duration may be its picture's.
    is_stated = _format_of(container) in _FORMATS_WITH_A_DURATION and not container.streams.video
    if is_stated and frames / rate < (container.duration or 0) / av.time_base - _DURATION_SLACK_SECONDS:
        raise AudioError(CUT_SHORT)


def _blocks(container: Any, track: Any) -> Iterator[Samples]:
    """All at the track's first rate and channels, since these may change where files were joined."""
    rate, layout = track.rate, track.layout
    for _, frames in groupby(_frames(container, track), key=_shape_of):
        converter = av.AudioResampler(format="flt", layout=layout, rate=rate, frame_size=_BLOCK_FRAMES)
        for frame in frames:
            yield from map(_as_block, converter.resample(frame))
        yield from map(_as_block, converter.resample(None))


def _frames(container: Any, track: Any) -> Iterator[Any]:
    for packet in container.demux(track):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            if _format_of(container) not in _JOINABLE_FORMATS:
                raise


def _shape_of(frame: Any) -> tuple[object, ...]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _as_block(frame: Any) -> Samples:
    block: Samples = frame.to_ndarray().reshape(frame.samples, -1)
    return block


def _format_of(container: Any) -> str:
    """The first of the names that FFmpeg lists, as in `mov,mp4,m4a`."""
    return str(container.format.name).partition(",")[0]
