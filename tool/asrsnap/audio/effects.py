"""Ways to make speech harder to recognize, and nudges that nobody could hear. Samples are float mono at 16 kHz."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from asrsnap.audio.decoders import Samples
from asrsnap.audio.samples import RATE, encode
from asrsnap.errors import AsrsnapError

_PHONE_RATE = 8000
# The gain of a landline at these frequencies, in Hz, with straight slopes between them.
_PHONE_GAINS = {200: 0, 300: 1, 3400: 1, 3600: 0}
_PEAK = 0.99
ONE_BIT = 2.0**-15  # the smallest step of 16-bit audio
_OTHER_RATE = 22_050


# soundfile's names for the container and the subtype, and the sample rate.
CODECS = {
    "opus": ("OGG", "OPUS", RATE),
    "mp3": ("MP3", "MPEG_LAYER_III", RATE),
    "vorbis": ("OGG", "VORBIS", RATE),
    "gsm": ("WAV", "GSM610", _PHONE_RATE),
}


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def _fitted(samples: NDArray[Any]) -> Samples:
    """The samples, turned down as a whole if they would clip, so that the effect asked for is the only one."""
    return np.asarray(samples * (_PEAK / max(_PEAK, float(np.abs(samples).max()))), np.float32)


def noise_like(length: int, recording: Samples | None, chance: np.random.Generator) -> Samples:
    """White noise, or a stretch of the recording from a random place, looped if need be. Its RMS is 1."""
    if recording is None:
        noise = chance.standard_normal(length, dtype=np.float32)
    else:
        noise = recording.take(np.arange(length) + chance.integers(len(recording)), mode="wrap")
    if not rms(noise):
        raise AsrsnapError("the stretch of noise drawn for it is silent")
    return noise / rms(noise)


def with_noise(samples: Samples, noise: Samples, snr: float) -> Samples:
    """The ratio is of power over the whole clip, pauses included."""
    if not rms(samples):
        raise AsrsnapError("it is silent, so it has no signal-to-noise ratio")
    return _fitted(samples + noise * (rms(samples) / 10 ** (snr / 20)))


def by_telephone(samples: Samples) -> Samples:
    """The band of a landline, through G.711 mu-law."""
    hertz = np.fft.rfftfreq(len(samples), 1 / RATE)
    gains = np.interp(hertz, list(_PHONE_GAINS), list(_PHONE_GAINS.values()))
    banded = np.fft.irfft(np.fft.rfft(samples) * gains, len(samples))
    return _round_trip(_fitted(banded), "WAV", "ULAW", _PHONE_RATE)


def through_codec(samples: Samples, codec: str) -> Samples:
    return _round_trip(samples, *CODECS[codec])


def _round_trip(samples: Samples, container: str, subtype: str, rate: int) -> Samples:
    encoded = encode(soxr.resample(samples, RATE, rate), container, subtype=subtype, rate=rate)
    decoded, _ = soundfile.read(io.BytesIO(encoded), dtype="float32")
    return _fitted(soxr.resample(decoded, rate, RATE))


def at_speed(samples: Samples, factor: float) -> Samples:
    """As a tape would, so the pitch moves too."""
    return _fitted(soxr.resample(samples, RATE * factor, RATE))


def with_gain(samples: Samples, decibels: float) -> Samples:
    return np.asarray(np.clip(samples * 10 ** (decibels / 20), -1, 1), np.float32)


def clipped(samples: Samples, share: float) -> Samples:
    """This share of the samples is flattened."""
    ceiling = float(np.quantile(np.abs(samples), 1 - share))
    return np.asarray(np.clip(samples, -ceiling, ceiling), np.float32)


def in_a_room(samples: Samples, chance: np.random.Generator, *, rt60: float) -> Samples:
    """A direct path, and a tail of equal energy that takes `rt60` seconds to fall by 60 dB."""
    seconds = np.arange(round(rt60 * RATE)) / RATE
    response = chance.standard_normal(len(seconds)) * 10 ** (-3 * seconds / rt60)
    response /= np.linalg.norm(response)
    response[0] = 1
    length = len(samples) + len(response) - 1
    size = 1 << length.bit_length()  # a power of two, at which the transform is fast
    convolved = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size)[:length]
    return _fitted(convolved / np.sqrt(2))  # the direct path and the tail each bring all of the energy


def padded(samples: Samples, before: float, after: float) -> Samples:
    return np.pad(samples, (round(before * RATE), round(after * RATE)))


def _quieter(samples: Samples) -> Samples:
    """One decibel quieter, with the dither that a 16-bit file would be given."""
    dither = np.random.default_rng(0).triangular(-ONE_BIT, 0, ONE_BIT, len(samples))
    return (samples * 10 ** (-1 / 20) + dither).astype(np.float32)


def _later(samples: Samples) -> Samples:
    return padded(samples, before=0.005, after=0)


def _resampled(samples: Samples) -> Samples:
    """Through another sample rate and back, and nine milliseconds later."""
    there = soxr.resample(samples, RATE, _OTHER_RATE)
    return padded(soxr.resample(there, _OTHER_RATE, RATE), before=0.009, after=0)


NUDGES: dict[str, Callable[[Samples], Samples]] = {"quieter": _quieter, "later": _later, "resampled": _resampled}
