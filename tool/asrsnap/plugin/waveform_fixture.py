"""The `waveform_snapshot` fixture: a signal, kept as a WAV file."""

import io

import numpy as np
import pytest
import soundfile
from numpy.typing import ArrayLike, NDArray
from syrupy.assertion import SnapshotAssertion

from asrsnap.corpus.audio import RATE, encode
from asrsnap.errors import AsrsnapError
from asrsnap.judge.waveforms import waveform_difference
from asrsnap.plugin.extensions import TolerantExtension, check_snapshot

_MAX_CHANNELS = 64  # with more, the two axes have been swapped


class WaveformExtension(TolerantExtension):
    file_extension = "wav"


class WaveformSnapshot:
    def __init__(self, assertion: SnapshotAssertion) -> None:
        self._assertion = assertion.use_extension(WaveformExtension)

    def __call__(
        self,
        samples: ArrayLike,
        *,
        rate: int = RATE,
        rms: float | None = 1e-4,
        similarity: float | None = 0.99,
        name: str | None = None,
    ) -> None:
        __tracebackhide__ = True
        new = _as_frames(samples, rate)

        def objection(stored: bytes) -> str | None:
            try:
                old, old_rate = soundfile.read(io.BytesIO(stored), dtype="float32", always_2d=True)
            except soundfile.SoundFileError:
                return "The snapshot is not a WAV file that can be read."
            if old_rate != rate:
                return f"The signal has {rate} Hz, and the snapshot has {old_rate} Hz."
            return waveform_difference(old, new, rate, rms=rms, similarity=similarity)

        check_snapshot(self._assertion, name=name, new=encode(new, "WAV", "FLOAT", rate), objection=objection)


def _as_frames(samples: ArrayLike, rate: int) -> NDArray[np.float32]:
    """The signal with the shape (samples, channels)."""
    __tracebackhide__ = True
    given = np.asarray(samples)
    has_shape_of_audio = given.ndim in (1, 2) and given.size > 0 and given[0].size <= _MAX_CHANNELS
    if given.dtype.kind != "f" or not has_shape_of_audio:
        raise AsrsnapError(
            "Give floats from -1 to 1, of shape (samples,) or (samples, channels); "
            f"found {given.dtype} of shape {given.shape}."
        )
    not_finite = np.argwhere(~np.isfinite(given))
    if len(not_finite):
        pytest.fail(f"The signal has NaN or infinity at {not_finite[0][0] / rate:.3f} s.", pytrace=False)
    return given.astype(np.float32).reshape(len(given), -1)
