"""Whether two signals are the same, and where they part if not."""

import numpy as np
from numpy.typing import NDArray

_WINDOW_SECONDS = 0.01
_STRETCH_SECONDS = 0.1


def waveform_difference(
    old: NDArray[np.float32], new: NDArray[np.float32], rate: int, *, rms: float | None, similarity: float | None
) -> str | None:
    """None if either measure is within its tolerance. Both signals are frames by channels."""
    if old.shape[1] != new.shape[1]:
        return f"{new.shape[1]} channels, and the snapshot has {old.shape[1]}"
    shared = min(len(old), len(new))
    a, b = old[:shared].astype(np.float64), new[:shared].astype(np.float64)
    squares = np.square(a - b).mean(axis=1)
    distance = float(np.sqrt(squares.mean())) if shared else 0.0
    likeness = _least_similarity(squares, (np.square(a) + np.square(b)).mean(axis=1), rate)
    close = (rms is not None and distance <= rms) or (similarity is not None and likeness >= similarity)
    lines = [] if len(old) == len(new) else [f"{len(new):,} samples, and the snapshot has {len(old):,}"]
    if close and lines:
        lines.append(f"they agree until the shorter ends, at {shared / rate:.3f} s")
    elif not close:
        size = max(1, round(rate * _WINDOW_SECONDS))
        levels = np.sqrt(np.pad(squares, (0, -shared % size)).reshape(-1, size).mean(axis=1)) if shared else np.zeros(1)
        first, worst = int(np.argmax(levels > min(rms or 0, levels.max() / 2))), int(levels.argmax())
        lines.append(f"RMS difference {distance:.3g} (allowed {rms}); similarity {likeness:.4f} (needed {similarity})")
        lines.append(f"the signals part at {first * size / rate:.2f} s, and differ most at {worst * size / rate:.2f} s")
    return "\n".join(lines) or None


def _least_similarity(squares: NDArray[np.float64], energy: NDArray[np.float64], rate: int) -> float:
    """Of the worst stretch, so that a long signal cannot hide a dropout. Unlike a cosine, it falls with gain too."""
    if not energy.any():
        return 1.0
    starts = np.linspace(0, len(energy), max(1, int(len(energy) / rate / _STRETCH_SECONDS)), endpoint=False, dtype=int)
    errors, energies = np.add.reduceat(squares, starts), np.add.reduceat(energy, starts)
    # A pause is held to the signal's average level, or faint noise in it would fail.
    return 1 - float((errors / np.maximum(energies, energies.mean())).max())
