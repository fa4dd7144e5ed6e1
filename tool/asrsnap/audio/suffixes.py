"""Which file names look like audio. Only finding files goes by this; decoding goes by what a file holds."""

from pathlib import PurePath

# Of one recording in several formats, the one that comes first here is imported.
AUDIO_SUFFIXES = (
    ".wav", ".flac", ".aif", ".aifc", ".aiff", ".au", ".caf", ".nist", ".sph", ".w64", ".mp3", ".oga", ".ogg", ".opus",
    ".aac", ".amr", ".g722", ".m4a", ".m4b", ".mka", ".mp2", ".mp4", ".webm", ".wma",
    ".3g2", ".3ga", ".3gp", ".ac3", ".ape", ".asf", ".avi", ".awb", ".bwf", ".eac3", ".flv", ".m2ts", ".m4v", ".mkv",
    ".mov", ".mpeg", ".mpg", ".mpga", ".mts", ".ogv", ".rf64", ".spx", ".weba", ".wmv", ".wv",
)  # fmt: skip
_SUFFIX_BY_OPENING = {b"RIFF": ".wav", b"fLaC": ".flac", b"OggS": ".ogg", b"ID3": ".mp3", b"\xff": ".mp3"}


def is_audio_name(name: str | PurePath) -> bool:
    return str(name).lower().endswith(AUDIO_SUFFIXES)


def without_audio_suffix(name: str) -> str:
    return name.rpartition(".")[0] if is_audio_name(name) else name


def suffix_for(audio: bytes) -> str:
    """A suffix for audio that has no name, so that a player opens it."""
    return next((suffix for opening, suffix in _SUFFIX_BY_OPENING.items() if audio.startswith(opening)), ".audio")
