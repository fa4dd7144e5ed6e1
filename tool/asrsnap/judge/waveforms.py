"""Whether two signals are the same, and where they part if not."""

import numpy as np
from numpy.typing import NDArray

_WINDOW_SECONDS = 0.01
_STRETCH_SECONDS = 0.1

Series = NDArray[np.float64]  # one value for each frame


def waveform_difference(
    old: NDArray[np.float32], new: NDArray[np.float32], rate: int, *, rms: float | None, similarity: float | None
) -> str | None:
    """How the signals differ, or None if either measure is within its tolerance. Both are frames by channels."""
    if old.shape[1] != new.shape[1]:
        return f"{new.shape[1]} channels, and the snapshot has {old.shape[1]}"
    shared = min(len(old), len(new))
    old_part, new_part = old[:shared].astype(np.float64), new[:shared].astype(np.float64)
    squared_errors = np.square(old_part - new_part).mean(axis=1)
    energy = (np.square(old_part) + np.square(new_part)).mean(axis=1)
    distance = float(np.sqrt(squared_errors.mean())) if shared else 0.0
    likeness = _least_similarity(squared_errors, energy, rate)
    is_near = rms is not None and distance <= rms
    is_alike = similarity is not None and likeness >= similarity

    lines = []
    if len(old) != len(new):
        lines.append(f"{len(new):,} samples, and the snapshot has {len(old):,}")
    if not is_near and not is_alike:
        lines.append(f"RMS difference {distance:.3g} (allowed {rms}); similarity {likeness:.4f} (needed {similarity})")
        lines.append(_where_they_part(squared_errors, rate, rms or 0.0))
    elif lines:
        lines.append(f"they agree until the shorter ends, at {shared / rate:.3f} s")
    return "\n".join(lines) or None


def _where_they_part(squared_errors: Series, rate: int, allowed: float) -> str:
    window = max(1, round(rate * _WINDOW_SECONDS))
    padded = np.pad(squared_errors, (0, window - len(squared_errors) % window))
    levels = np.sqrt(padded.reshape(-1, window).mean(axis=1))
    first = int(np.argmax(levels > min(allowed, levels.max() / 2)))
    worst = int(levels.argmax())
    return f"the signals part at {first * window / rate:.2f} s, and differ most at {worst * window / rate:.2f} s"


def _least_similarity(squared_errors: Series, energy: Series, rate: int) -> float:
    """The similarity of the worst stretch, so that a long signal cannot hide a dropout.

    Unlike a cosine, it falls with a change of gain too.
    """
    if not energy.any():
        return 1.0
    stretches = max(1, int(len(energy) / rate / _STRETCH_SECONDS))
    starts = np.linspace(0, len(energy), stretches, endpoint=False, dtype=int)
    errors, energies = np.add.reduceat(squared_errors, starts), np.add.reduceat(energy, starts)
    # A pause is held to the signal's average level, or faint noise in it would fail.
    return 1 - float((errors / np.maximum(energies, energies.mean())).max())
