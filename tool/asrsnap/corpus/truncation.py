"""Noticing a file that was cut short. libsndfile reads most of these without complaint, only shorter."""

import os
import re
from pathlib import Path
from typing import Any

# A writer that streams cannot know the size, and puts a huge number in its place.
_UNKNOWN_SIZE = 0x7FFF0000
_SHORT_CHUNK = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_LARGEST_OGG_PAGE = 65307


def is_cut_short(path: Path, sound: Any) -> bool:
    """Whether the header of this open `soundfile.SoundFile` promises more than the file holds."""
    if sound.format == "OGG":
        return not _ends_its_ogg_stream(path)
    if sound.format == "NIST":
        with path.open("rb") as file:
            promised = re.search(rb"sample_count -i (\d+)", file.read(1024))
        return promised is not None and int(promised[1]) > sound.frames
    if sound.format == "MP3":
        return _promised_mp3_bytes(path) > path.stat().st_size
    return any(
        int(held) + 1 < int(promised) < _UNKNOWN_SIZE for promised, held in _SHORT_CHUNK.findall(sound.extra_info)
    )


def _ends_its_ogg_stream(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LARGEST_OGG_PAGE))
        tail = file.read()
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < 27:
        return False
    last_page, segments = page[5] & 4, page[26]
    return bool(last_page) and len(page) >= 27 + segments + sum(page[27 : 27 + segments])


def _promised_mp3_bytes(path: Path) -> int:
    """From the Xing or Info header. An MP3 without one states no length, so a cut cannot be seen."""
    with path.open("rb") as file:
        tag = file.read(10)
        # An ID3 tag's size is stored seven bits to the byte.
        file.seek(10 + sum(byte << 7 * at for at, byte in enumerate(tag[:5:-1])) if tag.startswith(b"ID3") else 0)
        header = re.search(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", file.read(200), re.DOTALL)
    return int.from_bytes(header[1]) if header else 0
