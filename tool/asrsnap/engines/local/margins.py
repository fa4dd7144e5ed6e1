"""By how much each token won: while decoding, and when a known text is checked in one pass."""

from collections.abc import Sequence
from typing import Any

import torch

# One pass over a whole text adds numbers up in another order than decoding does, so a lead counts only if it is
# larger than rounding could undo. In logits; bfloat16 holds a logit near 30 to the nearest 0.125.
SAFE_MARGIN = {"float32": 0.01, "float16": 0.1, "bfloat16": 0.5}

# Generation settings that leave a greedy choice alone. With any other, only real decoding can tell the text.
_HARMLESS = frozenset({
    "_from_model_config", "transformers_version", "bos_token_id", "eos_token_id", "pad_token_id", "max_length",
    "use_cache", "temperature", "top_k", "top_p", "return_dict_in_generate",
})  # fmt: skip


def is_plain_greedy(generation_config: Any, handled: Sequence[str] = ()) -> bool:
    return set(generation_config.to_diff_dict()) <= _HARMLESS.union(handled)


class MarginWatcher:
    """A logits processor that changes nothing, and notes each step's lead."""

    def __init__(self) -> None:
        self._steps: list[Any] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        best = scores.topk(2).values
        self._steps.append(best[:, 0] - best[:, 1])
        return scores

    def smallest(self, row: int, steps: int) -> float:
        return round(float(torch.stack(self._steps[:steps])[:, row].min()), 4)


def smallest_lead(logits: Any, tokens: Sequence[int]) -> float:
    """The least by which these tokens beat every other, one row of logits each. Negative if one of them lost."""
    wanted = torch.tensor(tokens, device=logits.device)[:, None]
    logits = logits.float()
    rivals = logits.scatter(1, wanted, -torch.inf).amax(dim=1)
    return round(float((logits.gather(1, wanted)[:, 0] - rivals).min()), 4)


def until_end(tokens: Sequence[int], ends: Sequence[int]) -> tuple[list[int], bool]:
    """The tokens before the first end token, and whether there was one."""
    end = next((at for at, token in enumerate(tokens) if token in ends), None)
    return list(tokens[:end]), end is not None
