"""libsndfile, through soundfile: for a file whose header states its length."""

import re
from collections.abc import Iterator
from pathlib import Path

import soundfile

from asrsnap.corpus.decoders.headers import is_placeholder
from asrsnap.corpus.decoders.stream import CUT_SHORT, AudioError, Samples, Stream, damaged
from asrsnap.wording import printable

_BLOCK_FRAMES = 2**20
_UNKNOWN_FRAMES = 2**62  # libsndfile gives the largest count there is for a FLAC of unknown length
# A line of the log that libsndfile keeps as it reads a header.
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_SPHERE_HEADER_BYTES = 1024


def open_sound(path: Path) -> soundfile.SoundFile | None:
    """The open file, or None if libsndfile does not know its format or its length."""
    try:
        sound = soundfile.SoundFile(path)
    except (soundfile.SoundFileError, TypeError):  # soundfile raises TypeError for the suffix .raw
        return None
    if 0 < sound.frames < _UNKNOWN_FRAMES:
        return sound
    sound.close()
    return None


def stream_of(sound: soundfile.SoundFile, path: Path) -> Stream:
    if _is_cut_short(sound, path):
        raise AudioError(CUT_SHORT)

    def seek(frame: int) -> int:
        try:
            return int(sound.seek(min(frame, sound.frames)))
        except soundfile.SoundFileError as error:
            raise _failure(error) from None

    seeks_exactly = sound.seekable() and sound.format not in ("MP3", "OGG")
    return Stream(sound.samplerate, _blocks(sound), seek if seeks_exactly else None)


def _blocks(sound: soundfile.SoundFile) -> Iterator[Samples]:
    while True:
        try:
            block = sound.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)
        except soundfile.SoundFileError as error:
            raise _failure(error) from None
        if not len(block):
            return
        yield block


def _failure(error: Exception) -> AudioError:
    reason = str(getattr(error, "error_string", error))
    return damaged(printable(reason.rstrip(".")))


def _is_cut_short(sound: soundfile.SoundFile, path: Path) -> bool:
    if sound.format == "NIST":
        with path.open("rb") as file:
            count = re.search(rb"sample_count -i (\d+)", file.read(_SPHERE_HEADER_BYTES))
        return count is not None and int(count[1]) > sound.frames
    return any(
        int(promised) > int(held) + 1 and not is_placeholder(int(promised))
        for promised, held in _SHORT_CHUNK.findall(sound.extra_info)
    )
