"""Reading a decoder's logits: how likely each token was, and by how much it won."""

from collections.abc import Sequence
from typing import Any

import torch

from asrsnap.engines.local.tokens import PLACES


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
        return round(float(leads.min()), PLACES)


def smallest_lead(logits: torch.Tensor, tokens: Sequence[int]) -> float:
    """The least by which these tokens beat every other, given a row of logits for each. Negative if one lost."""
    logits = logits.float()
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    chosen = logits.gather(1, columns)[:, 0]
    best_other = logits.scatter(1, columns, -torch.inf).amax(dim=1)
    return round(float((chosen - best_other).min()), PLACES)


def log_probs_of(logits: torch.Tensor, tokens: Sequence[int]) -> tuple[float, ...]:
    """The log-probability of each token, given a row of logits for each."""
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    values = logits.float().log_softmax(dim=1).gather(1, columns)[:, 0]
    return tuple(round(value, PLACES) for value in values.tolist())


def padded_on_the_right(rows: Sequence[Sequence[int]], device: Any) -> torch.Tensor:
    """Rows of tokens as one tensor. Causal attention never looks to the right, so the padding needs no mask."""
    tensors = [torch.tensor(row, device=device) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True)
