"""Choosing the decoder for a file.

libsndfile reads whatever it reads whole, and FFmpeg reads the rest. FFmpeg could open everything, but it would not
notice a cut WAV, and it gives other samples for Opus and for some MP3s, which would look like a model's drift.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from asrsnap.corpus.decoders import libsndfile
from asrsnap.corpus.decoders.headers import Length, check_length
from asrsnap.corpus.decoders.stream import CUT_SHORT, AudioError, Stream


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    length = _length_of(path)
    if length is Length.CUT_SHORT:
        raise AudioError(CUT_SHORT)
    sound = libsndfile.open_sound(path) if _suits_libsndfile(path, length) else None
    if sound is not None:
        with sound:
            guesses_length = sound.format == "MP3" and length is not Length.STATED
            if not guesses_length:
                yield libsndfile.stream_of(sound, path)
                return
    from asrsnap.corpus.decoders import ffmpeg  # slow to import, and most corpora never need it

    with ffmpeg.open_stream(path, length) as stream:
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


def _suits_libsndfile(path: Path, length: Length) -> bool:
    if length is Length.UNCHECKED:
        # libsndfile tries any unknown file named .mp3 as one, and fills standard error with complaints.
        return path.suffix.lower() not in (".mp3", ".g722")
    return length is Length.STATED
