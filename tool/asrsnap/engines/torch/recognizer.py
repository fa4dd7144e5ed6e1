"""What all loaded models share: loading every tensor, sorting a batch into groups, and reading the logits."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from asrsnap.engines.base import Failure, Outcome, Request
from asrsnap.engines.torch.checkpoints import UnusableCheckpoint
from asrsnap.engines.torch.options import TorchOptions
from asrsnap.wording import a_few, plural

PLACES = 4  # decimal places kept of a margin or a log-probability
_ONLY_FOR_TRAINING = "masked_spec_embed"  # many wav2vec2 checkpoints leave it out


class TorchRecognizer(ABC):
    """A loaded model."""

    model: Any

    def refusal(self, request: Request) -> str | None:
        """Why it cannot take this clip, if it cannot."""
        return None

    def group_of(self, request: Request) -> str | None:
        """Clips are recognized together if this is the same for them. With None, a clip goes alone."""
        return ""

    @abstractmethod
    def recognize(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        """For one group."""

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        groups: dict[str | int, list[int]] = defaultdict(list)
        for row, request in enumerate(requests):
            if refusal := self.refusal(request):
                outcomes[row] = Failure(refusal)
            else:
                group = self.group_of(request)
                groups[row if group is None else group].append(row)
        torch.manual_seed(requests[0].seed)
        with torch.inference_mode():
            for rows in groups.values():
                outcomes.update(zip(rows, self.recognize([requests[row] for row in rows]), strict=True))
        return [outcomes[row] for row in range(len(requests))]


def load_model(model_class: Any, folder: Path, device: str, options: TorchOptions) -> Any:
    """The model on its device. transformers would fill a missing tensor with random numbers, so that is refused."""
    settings = {"dtype": getattr(torch, options.dtype), "attn_implementation": options.chosen_attention}
    model, report = model_class.from_pretrained(folder, output_loading_info=True, **settings)
    missing = sorted(name for name in report["missing_keys"] if not name.endswith(_ONLY_FOR_TRAINING))
    if missing:
        raise UnusableCheckpoint(
            f"is missing {plural(len(missing), 'tensor')}, which would be filled with random numbers: "
            f"{a_few(missing)}. Save the whole model again, or name a checkpoint that was trained to transcribe."
        )
    return model.to(device)


class Generated(NamedTuple):
    """What a decoder generated for one clip."""

    tokens: list[int]  # without the end token
    ended: bool  # False if it was stopped by the token limit
    margin: float | None = None  # the smallest lead of a token, if the steps were watched


class MarginWatcher:
    """A logits processor that changes nothing, and notes by how much the best token led at each step."""

    def __init__(self) -> None:
        self._leads: list[torch.Tensor] = []

    def __call__(self, input_ids: Any, scores: torch.Tensor) -> torch.Tensor:
        best_two = scores.topk(2).values
        self._leads.append(best_two[:, 0] - best_two[:, 1])
        return scores

    def reply(self, row: int, generated: list[int], end_tokens: Collection[int]) -> Generated:
        """One row of the batch, up to its first end token. What follows that is padding."""
        end = next((place for place, token in enumerate(generated) if token in end_tokens), len(generated))
        margin = round(float(torch.stack(self._leads[: end + 1])[:, row].min()), PLACES) if self._leads else None
        return Generated(generated[:end], ended=end < len(generated), margin=margin)


def leads_of(logits: torch.Tensor, tokens: Sequence[int]) -> list[float]:
    """By how much each token beat every other, given a row of logits for each. Negative for one that lost."""
    logits = logits.float()
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    chosen = logits.gather(1, columns)[:, 0]
    best_other = logits.scatter(1, columns, -torch.inf).amax(dim=1)
    return [round(lead, PLACES) for lead in (chosen - best_other).tolist()]


def log_probs_of(logits: torch.Tensor, tokens: Sequence[int]) -> tuple[float, ...]:
    """The log-probability of each token, given a row of logits for each."""
    columns = torch.tensor(tokens, device=logits.device)[:, None]
    values = logits.float().log_softmax(dim=1).gather(1, columns)[:, 0]
    return tuple(round(value, PLACES) for value in values.tolist())
