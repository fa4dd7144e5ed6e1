"""A clip's audio as the HTML report plays and draws it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sound:
    mp3: str  # in base64
    seconds: float
    peaks: list[int]  # the waveform's outline, from 0 to 99
    gain: int  # the decibels by which quiet audio was turned up


@dataclass(frozen=True)
class Sounds:
    by_clip: dict[str, Sound]
    note: str = ""  # says which audio is missing, and why
