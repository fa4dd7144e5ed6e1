"""Qwen3-ASR, whether qwen-asr or transformers runs it: the clips that it refuses, and forcing known texts."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import torch

from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import Forced, KnownText, Tokenized, confirm_or_decode
from asrsnap.engines.torch.recognizer import TorchRecognizer, leads_of, log_probs_of
from asrsnap.languages import NAMES
from asrsnap.records.transcript import Recognition, Telemetry, Transcript

TEXT_TAG = "<asr_text>"  # a reply is "language English<asr_text>Hello.", or only the text if the language is forced
_TOKENS_THAT_FILL_A_CPU = 800  # a pass over 5,000 takes about 40% longer for each token
_POSITIONS_AT_ONCE = 128  # their logits take 78 MB, and reading them takes as much again


class Qwen(TorchRecognizer):
    """A model whose decoder is at hand, so that a text can be forced."""

    tokenizer: Any
    text_model: Any  # the decoder without its output layer
    output_layer: Any
    audio_token: int
    end_tokens: Sequence[int]
    token_limit: int
    safe_margin: float | None  # None if it does not simply take the best token, so that nothing can be confirmed

    @abstractmethod
    def encode(self, requests: Sequence[Request]) -> tuple[Any, torch.Tensor]:
        """The processor's output for these clips' prompts, and the encoder's for their audio."""

    @abstractmethod
    def parse(self, request: Request, tokens: Sequence[int]) -> Transcript:
        """A reply as the library would return it, flagged if the library has collapsed a loop in it."""

    @abstractmethod
    def decode(self, requests: Sequence[Request]) -> list[Recognition]: ...

    def recognize(self, requests: Sequence[Request]) -> list[Recognition]:
        return confirm_or_decode(QwenBatch(self, requests), requests)


def language_refusal(request: Request) -> str | None:
    if request.language and request.language not in NAMES:
        return f"Qwen3-ASR cannot be forced to {request.language}. Leave `options.language` out"
    return None


class QwenBatch:
    def __init__(self, qwen: Qwen, requests: Sequence[Request]) -> None:
        self._qwen = qwen
        self._requests = requests
        self._embed = qwen.text_model.get_input_embeddings()

    @cached_property
    def _prompts(self) -> dict[int, torch.Tensor]:
        """The unpadded embeddings of each row that has a text to force. A clip that changed needs them twice."""
        rows = [row for row, request in enumerate(self._requests) if request.text_to_confirm or request.text_to_score]
        inputs, audio = self._qwen.encode([self._requests[row] for row in rows])
        embedded = self._embed(inputs["input_ids"])
        embedded[inputs["input_ids"] == self._qwen.audio_token] = audio.to(embedded.dtype)
        return {row: one[mask.bool()] for row, one, mask in zip(rows, embedded, inputs["attention_mask"], strict=True)}

    def decode(self, rows: Sequence[int]) -> list[Recognition]:
        return self._qwen.decode([self._requests[row] for row in rows])

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        """A GPU takes all the texts in one pass, and a CPU as many as suit its caches."""
        forced: dict[KnownText, Forced] = {}
        rows: list[tuple[Tokenized, torch.Tensor]] = []
        for plan in filter(None, map(self._plan, texts)):
            prompt = self._prompts[plan.known.row]
            reply = self._embed(torch.tensor(plan.tokens, dtype=torch.long, device=prompt.device))
            rows.append((plan, torch.cat([prompt, reply])))
            if prompt.device.type == "cpu" and sum(len(row) for _, row in rows) >= _TOKENS_THAT_FILL_A_CPU:
                forced |= self._in_one_pass(rows)
                rows = []
        return forced | (self._in_one_pass(rows) if rows else {})

    def _plan(self, known: KnownText) -> Tokenized | None:
        name = NAMES.get(known.language, "None")  # the model writes "language None" for silence
        written = "" if self._requests[known.row].language else f"language {name}{TEXT_TAG}"
        opening, text = (self._qwen.tokenizer.encode(part, add_special_tokens=False) for part in (written, known.text))
        return None if set(text) & set(self._qwen.end_tokens) else Tokenized(known, opening, text)

    def _in_one_pass(self, rows: Sequence[tuple[Tokenized, torch.Tensor]]) -> dict[KnownText, Forced]:
        # Padding goes on the right, where causal attention cannot see it, so there is no need for a mask.
        padded = torch.nn.utils.rnn.pad_sequence([row for _, row in rows], batch_first=True)
        hidden = self._qwen.text_model(inputs_embeds=padded, use_cache=False)[0]
        ends, predicting, tokens = list(self._qwen.end_tokens), [], []
        for (plan, row), states in zip(rows, hidden, strict=True):
            # The output layer is a quarter of the decoder's work, and only the states that predict the reply need it.
            predicting.append(states[len(row) - len(plan.tokens) - 1 : len(row)])
            likeliest_end = ends[(self._qwen.output_layer.weight[ends] @ states[len(row) - 1]).argmax()]
            tokens += [*plan.tokens, likeliest_end]
        scores = self._scores(torch.cat(predicting), tokens)
        return {plan.known: self._read(plan, list(islice(scores, len(plan.tokens) + 1))) for plan, _ in rows}

    def _scores(self, states: torch.Tensor, tokens: Sequence[int]) -> Iterator[tuple[float, float]]:
        """Each token's log-probability and lead. The logits of a few long replies at once would take gigabytes."""
        for start in range(0, len(tokens), _POSITIONS_AT_ONCE):
            some = slice(start, start + _POSITIONS_AT_ONCE)
            logits = self._qwen.output_layer(states[some])
            yield from zip(log_probs_of(logits, tokens[some]), leads_of(logits, tokens[some]), strict=True)

    def _read(self, plan: Tokenized, scores: Sequence[tuple[float, float]]) -> Forced:
        qwen, request = self._qwen, self._requests[plan.known.row]
        # Without the opening, a text has the same number of values whether its language was forced or detected.
        log_probs = tuple(log_prob for log_prob, _ in scores[len(plan.opening) :])
        margin = min(lead for _, lead in scores)
        if qwen.safe_margin is None or margin < qwen.safe_margin or len(plan.tokens) >= qwen.token_limit:
            return Forced(log_probs, confirmed=None)
        telemetry = Telemetry(tokens=len(plan.tokens), margin=margin, confirmed=True)
        return Forced(log_probs, Recognition(qwen.parse(request, plan.tokens), telemetry))
