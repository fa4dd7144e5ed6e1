"""The log-probability of each token of a text under a CTC model.

A CTC model scores frames, not tokens, and which frame a token falls on moves with a shift of a few milliseconds. So
a token is given its probability of coming next after the tokens before it, summed over every alignment: the
probability that the output starts with the text up to this token, over that of starting with the text before it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asrsnap.engines.local.tokens import PLACES

Floats = NDArray[np.float64]


def token_log_probs(
    frames: Floats, tokens: Sequence[int], *, blank: int, delimiter: int | None = None
) -> tuple[float, ...] | None:
    """A value for each token, and one for ending there. None if there are too few frames to spell the text.

    `frames` holds a row of log-probabilities for each frame. A word delimiter before the first token or after the
    last is stripped from a transcript, so there it counts as a blank.
    """
    ids = np.asarray(tokens, dtype=int)
    at_the_edges = frames[:, blank] if delimiter is None else np.logaddexp(frames[:, blank], frames[:, delimiter])
    repeats = np.flatnonzero(ids[1:] == ids[:-1]) + 1  # a token that equals the one before needs a blank between

    # Entry k is the log-probability that the frames so far spell the first k tokens, and end on a token or a blank.
    on_token = np.full(len(ids) + 1, -np.inf)
    on_blank = np.full(len(ids) + 1, -np.inf)
    on_blank[0] = 0.0
    starts_with = np.full(len(ids), -np.inf)  # for each token, that the output starts with the text up to it

    for frame, edge in zip(frames, at_the_edges, strict=True):
        spelled = np.logaddexp(on_token, on_blank)
        ready = spelled[:-1].copy()
        ready[repeats] = on_blank[repeats]
        begins_here = ready + frame[ids]
        starts_with = np.logaddexp(starts_with, begins_here)
        on_token[1:] = np.logaddexp(on_token[1:] + frame[ids], begins_here)
        on_blank = spelled + frame[blank]
        on_blank[[0, -1]] = spelled[[0, -1]] + edge

    whole_text = np.logaddexp(on_token[-1], on_blank[-1])
    if not np.isfinite(whole_text):
        return None
    steps = np.diff([0.0, *starts_with, whole_text])
    return tuple(round(step, PLACES) for step in steps.tolist())
