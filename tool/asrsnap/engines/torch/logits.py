"""Reading a model's output: where a reply ends, how likely each token was, and by how much it won."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

_PLACES = 4  # decimal places kept of a margin or a log-probability


class Generated(NamedTuple):
    """What a decoder generated for one clip."""

    tokens: list[int]  # without the end token
    ended: bool  # False if it was stopped by the token limit

    @property
    def steps(self) -> int:
        return len(self.tokens) + 1 if self.ended else len(self.tokens)


def until_end(generated: Sequence[int], end_tokens: Collection[int]) -> Generated:
    """The tokens before the first end token. What follows it is padding."""
    for place, token in enumerate(generated):
        if token in end_tokens:
            return Generated(list(generated[:place]), ended=True)
    return Generated(list(generated), ended=False)


class MarginWatcher:
    """A logits processor that changes nothing, and notes by how much the best token led at each step."""

    def __init__(self) -> None:
        self._leads: list[torch.Tensor] = []

    def __call__(self, input_ids: Any, scores: torch.Tensor) -> torch.Tensor:
        best_two = scores.topk(2).values
        self._leads.append(best_two[:, 0] - best_two[:, 1])
        return scores

    def smallest(self, row: int, steps: int) -> float:
        """The smallest lead in one row of the batch, over the steps that it took to end."""
        leads = torch.stack(self._leads[:steps])[:, row]
        return round(float(leads.min()), _PLACES)


def leads_of(logits: torch.Tensor, tokens: Sequence[int]) -> list[float]:
    """By how much each token beat every other, given a row of logits for each. Negative for one that lost."""
    logits = logits.float()
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    chosen = logits.gather(1, columns)[:, 0]
    best_other = logits.scatter(1, columns, -torch.inf).amax(dim=1)
    return [round(lead, _PLACES) for lead in (chosen - best_other).tolist()]


def log_probs_of(logits: torch.Tensor, tokens: Sequence[int]) -> tuple[float, ...]:
    """The log-probability of each token, given a row of logits for each."""
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    values = logits.float().log_softmax(dim=1).gather(1, columns)[:, 0]
    return tuple(round(value, _PLACES) for value in values.tolist())


def ctc_log_probs(
    frames: NDArray[np.float64], tokens: Sequence[int], *, blank: int, delimiter: int | None = None
) -> tuple[float, ...] | None:
    """A value for each token, and one for ending there. None if there are too few frames to spell the text.

    A CTC model scores frames, not tokens, and which frame a token falls on moves with a shift of a few milliseconds. So
    a token is given its probability of coming next after the tokens before it, summed over every alignment: the
    probability that the output starts with the text up to this token, over that of starting with the text before it.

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
    return tuple(round(step, _PLACES) for step in steps.tolist())
