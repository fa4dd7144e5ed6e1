"""Whether two signals are the same, and where they part if not."""

import numpy as np
from numpy.typing import NDArray

_WINDOW_SECONDS = 0.01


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
    # Unlike a cosine, this also falls with a change of gain, which a front end's test must notice.
    energy = float(np.square(a).sum() + np.square(b).sum())
    likeness = 2 * float((a * b).sum()) / energy if energy else 1.0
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
