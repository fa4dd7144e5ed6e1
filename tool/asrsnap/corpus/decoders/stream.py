"""What both decoders give, and the error that they raise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from asrsnap.errors import AsrsnapError

Samples = NDArray[np.float32]

CUT_SHORT = "is cut short: its header promises more than it holds. Fetch or export it again"


class AudioError(AsrsnapError):
    """Its message completes the sentence `audio "x.wav" ...`."""


@dataclass(frozen=True)
class Stream:
    """An open recording."""

    rate: int
    blocks: Iterator[Samples]  # each is frames by channels
    # Skips to a frame and returns the frame reached. A lossy stream has none, because seeking in one gives other
    # samples than reading up to the same place.
    seek: Callable[[int], int] | None = None


def damaged(reason: str) -> AudioError:
    return AudioError(f"is damaged, cut short or not audio ({reason}). Export it again as WAV or FLAC")
