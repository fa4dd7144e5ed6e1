"""Nudges: changes to audio that nobody could hear. What a model does under them is its noise floor."""

from collections.abc import Callable

import numpy as np
import soxr

from asrsnap.corpus.audio import RATE
from asrsnap.corpus.decoders import Samples

_ONE_BIT = 2.0**-15  # the smallest step of 16-bit audio
_OTHER_RATE = 22_050


def _quieter(samples: Samples) -> Samples:
    """One decibel quieter, with the dither that a 16-bit file would be given."""
    dither = np.random.default_rng(0).triangular(-_ONE_BIT, 0, _ONE_BIT, len(samples))
    return (samples * 10 ** (-1 / 20) + dither).astype(np.float32)


def _later(samples: Samples) -> Samples:
    """Five milliseconds later."""
    return _delayed(samples, seconds=0.005)


def _resampled(samples: Samples) -> Samples:
    """Through another sample rate and back, and nine milliseconds later."""
    there = soxr.resample(samples, RATE, _OTHER_RATE)
    back: Samples = soxr.resample(there, _OTHER_RATE, RATE)
    return _delayed(back, seconds=0.009)


def _delayed(samples: Samples, *, seconds: float) -> Samples:
    return np.pad(samples, (round(seconds * RATE), 0))


NUDGES: dict[str, Callable[[Samples], Samples]] = {"quieter": _quieter, "later": _later, "resampled": _resampled}
