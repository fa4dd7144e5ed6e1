"""A clip's audio as a report plays and draws it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sound:
    peaks: list[int]  # 0 to 99
    seconds: float
    mp3: str  # base64


@dataclass(frozen=True)
class Sounds:
    by_clip: dict[str, Sound]
    note: str = ""  # says which audio is missing, and why
