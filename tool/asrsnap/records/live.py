"""What a live model showed while it listened to one clip.

Every time is in seconds from the start of the clip's audio, to a hundredth.
"""

from dataclasses import dataclass
from typing import NamedTuple


class ShownWord(NamedTuple):
    """A word of the final transcript, and when it showed for good."""

    text: str
    shown: float


class WithdrawnWord(NamedTuple):
    """A word that was shown and later taken back."""

    text: str
    shown: float
    withdrawn: float


@dataclass(frozen=True, slots=True)
class Timeline:
    """When the words of a live transcript came, and which others came and went."""

    duration: float  # of the audio
    first_word: float | None  # when the transcript's first word first showed; None if it has no words
    words: tuple[ShownWord, ...] = ()
    taken_back: tuple[WithdrawnWord, ...] = ()
    by_clock: bool = False  # the times are a clock's, and vary from run to run; otherwise they count the audio fed
    repeated: str = ""  # an earlier transcript of the same session, if this one equals it or starts with it
