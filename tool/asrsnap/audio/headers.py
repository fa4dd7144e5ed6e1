"""Whether a file is as long as its header says. Neither decoder tells: both read a cut file as a shorter one."""

import mmap
import re
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path


class Length(Enum):
    STATED = auto()  # the header covers all of the audio
    UNSTATED = auto()  # the audio goes on past what the header says, or it says nothing
    CUT_SHORT = auto()
    JOINED = auto()  # several files end to end, of a format that no decoder reads past the first
    UNCHECKED = auto()  # a format that is left to its decoder


_PADDING_BYTES = 4096  # a recorder may fill up its last disk block
_LAST_TAG_BYTES = 256  # an ID3v1 tag follows the audio of an MP3, and is not counted in its header
_ENCODERS_TAG_BYTES = 4096  # at most, for one with no picture
_RF64_DATA_SIZE = slice(28, 36)
_XING_WITHIN_BYTES = 200
_XING = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(?P<bytes>.{4})", re.DOTALL)
_MPEG_FRAME = re.compile(rb"\xff[\xe0-\xff]")
_OGG_PAGE, _FIRST_OGG_PAGE = b"OggS\0", b"OggS\0\x02"
_OGG_HEADER_BYTES = 27
# How FLAC, AIFF, SPHERE and CAF open. Each is too long to come up again in the samples by chance.
_OPENINGS = [
    re.compile(opening, re.DOTALL)
    for opening in (rb"fLaC[\0\x80]\0\0\x22", rb"FORM.{4}AIF[FC]", rb"NIST_1A\n", rb"caff\0\x01\0\0")
]
_END_OF_OGG_STREAM = 4  # a bit of a page's flags


def check_length(path: Path) -> Length:
    """Goes by what the file holds, whatever its suffix."""
    status = path.stat()
    return _check_length(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _check_length(path: Path, version: tuple[int, ...]) -> Length:
    """Remembered for each version of a file, since it may read all of it, and each segment of a recording asks."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = _id3_bytes(data)
        if any(opening.match(data, start) and opening.search(data, start + 1) for opening in _OPENINGS):
            return Length.JOINED
        if data[:4] == b"RIFF" and data[8:12] == b"WAVE":
            return _wav_length(data)
        if data[:4] == b"RF64" and not any(data[_RF64_DATA_SIZE]):
            return Length.UNSTATED
        if data[:4] == b"caff":
            return _caf_length(data)
        if data[:5] == _OGG_PAGE:
            return _ogg_length(data)
        return _mp3_length(data, start)


def is_placeholder(size: int) -> bool:
    """Whether a size is the huge, round number that a program writing to a pipe puts where the real one belongs."""
    if size >= 0x7FFF0000:
        return True
    is_round = any(abs(size - round(size / unit) * unit) <= 2**16 for unit in (10**8, 2**28))
    return size > 9 * 10**8 and is_round


def _wav_length(data: mmap.mmap) -> Length:
    chunk = 12
    while data[chunk : chunk + 4] != b"data":
        if chunk >= len(data):
            return Length.UNCHECKED
        size = _chunk_size(data, chunk)
        chunk += 8 + size + size % 2
    promised = _chunk_size(data, chunk)
    end = chunk + 8 + promised
    if end > len(data) + 1:
        return Length.STATED if is_placeholder(promised) else Length.CUT_SHORT
    if _is_metadata(data, end) or _is_metadata(data, end + promised % 2):
        return Length.STATED
    return Length.UNSTATED if not promised or len(data) - end > _PADDING_BYTES else Length.STATED


def _chunk_size(data: mmap.mmap, chunk: int) -> int:
    return int.from_bytes(data[chunk + 4 : chunk + 8], "little")


def _is_metadata(data: mmap.mmap, at: int) -> bool:
    """Whether a tag or another chunk begins here, and not more audio."""
    name = data[at : at + 4]
    if name.startswith((b"ID3", b"TAG", b"APET")):
        return True
    is_chunk = re.fullmatch(rb"[\w ]{4}", name) is not None and at + _chunk_size(data, at) <= len(data)
    return is_chunk and name != b"RIFF"


def _caf_length(data: mmap.mmap) -> Length:
    chunk = 8
    while chunk + 12 <= len(data):
        size = int.from_bytes(data[chunk + 4 : chunk + 12], signed=True)
        if size < 0:
            return Length.UNSTATED
        if data[chunk : chunk + 4] == b"data":
            return Length.CUT_SHORT if chunk + 12 + size > len(data) else Length.STATED
        chunk += 12 + size
    return Length.CUT_SHORT


def _ogg_length(data: mmap.mmap) -> Length:
    last_page = data.rfind(_OGG_PAGE)
    table = last_page + _OGG_HEADER_BYTES
    if table > len(data):
        return Length.CUT_SHORT
    flags, segments = data[last_page + 5], data[table - 1]
    end = table + segments + sum(data[table : table + segments])
    if end > len(data) or not flags & _END_OF_OGG_STREAM:
        return Length.CUT_SHORT
    is_joined = data.find(_FIRST_OGG_PAGE, 1) > 0
    return Length.UNSTATED if is_joined else Length.STATED


def _mp3_length(data: mmap.mmap, start: int) -> Length:
    """Only a Xing or Info header states an MP3's length. In joined files it speaks for the first alone."""
    opening = data[start : start + _XING_WITHIN_BYTES]
    header = _XING.search(opening)
    if not header:
        return Length.UNSTATED if _MPEG_FRAME.match(opening) else Length.UNCHECKED
    promised = int.from_bytes(header["bytes"])
    audio_bytes = len(data) - start
    # Some encoders count the tag that they wrote. Cover art that was added later is far larger.
    counts_this_tag = 0 <= len(data) - promised <= _LAST_TAG_BYTES
    if promised > audio_bytes + min(start, _ENCODERS_TAG_BYTES) and not counts_this_tag:
        return Length.CUT_SHORT
    return Length.UNSTATED if audio_bytes - promised > _LAST_TAG_BYTES else Length.STATED


def _id3_bytes(data: mmap.mmap) -> int:
    """The size of the tag that opens the file, which is stored seven bits to the byte."""
    if data[:3] != b"ID3":
        return 0
    size = 0
    for byte in data[6:10]:
        size = size * 128 + byte
    return 10 + size
