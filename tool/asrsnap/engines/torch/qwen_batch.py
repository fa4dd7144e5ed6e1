"""Forcing known texts through Qwen3-ASR, whether qwen-asr or transformers runs it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

import torch

from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import Forced, KnownText
from asrsnap.engines.torch.logits import leads_of, log_probs_of
from asrsnap.languages import NAMES
from asrsnap.records.transcript import Recognition, Telemetry, Transcript

TEXT_TAG = "<asr_text>"  # a reply is "language English<asr_text>Hello.", or only the text if the language is forced
_TOKENS_THAT_FILL_A_CPU = 800  # a pass over 5,000 takes about 40% longer for each token
_POSITIONS_AT_ONCE = 128  # their logits take 78 MB, and reading them takes as much again


class Qwen(Protocol):
    """A loaded Qwen3-ASR model."""

    tokenizer: Any
    text_model: Any  # the decoder without its output layer
    output_layer: Any
    end_tokens: Sequence[int]
    token_limit: int
    safe_margin: float | None  # None if it does not simply take the best token, so that nothing can be confirmed

    def embed_prompts(self, requests: Sequence[Request]) -> list[torch.Tensor]:
        """For each clip, the embeddings that the decoder starts from: the context, the audio, a forced language."""

    def parse(self, request: Request, tokens: Sequence[int]) -> Transcript:
        """A reply as the library would return it, flagged if the library has collapsed a loop in it."""

    def decode(self, requests: Sequence[Request]) -> list[Recognition]: ...


class _QwenPlan(NamedTuple):
    """A known text as tokens."""

    known: KnownText
    heading: list[int]  # the language and the tag, unless the prompt has them
    text: list[int]

    @property
    def reply(self) -> list[int]:
        return self.heading + self.text


class _TokenScore(NamedTuple):
    log_prob: float
    lead: float  # over the best other token


class QwenBatch:
    def __init__(self, qwen: Qwen, requests: Sequence[Request]) -> None:
        self._qwen = qwen
        self._requests = requests

    @cached_property
    def _prompts(self) -> dict[int, torch.Tensor]:
        """By row, for the clips that have a text to force. Kept, since a clip that changed is forced twice."""
        rows = [row for row, request in enumerate(self._requests) if request.text_to_confirm or request.text_to_score]
        return dict(zip(rows, self._qwen.embed_prompts([self._requests[row] for row in rows]), strict=True))

    def decode(self, rows: Sequence[int]) -> list[Recognition]:
        return self._qwen.decode([self._requests[row] for row in rows])

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        plans = [plan for plan in map(self._plan, texts) if plan]
        forced: dict[KnownText, Forced] = {}
        for group in self._groups(plans):
            forced |= self._in_one_pass(group)
        return forced

    def _groups(self, plans: Sequence[_QwenPlan]) -> Iterator[list[_QwenPlan]]:
        """A GPU takes all the texts at once, and a CPU as many as suit its caches."""
        group: list[_QwenPlan] = []
        tokens = 0
        for plan in plans:
            prompt = self._prompts[plan.known.row]
            group.append(plan)
            tokens += len(prompt) + len(plan.reply)
            if prompt.device.type == "cpu" and tokens >= _TOKENS_THAT_FILL_A_CPU:
                yield group
                group, tokens = [], 0
        if group:
            yield group

    def _in_one_pass(self, plans: Sequence[_QwenPlan]) -> dict[KnownText, Forced]:
        rows = [self._embedded(plan) for plan in plans]
        # Padding goes on the right, where causal attention cannot see it, so there is no need for a mask.
        padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        hidden = self._qwen.text_model(inputs_embeds=padded, use_cache=False)[0]

        # The output layer is a quarter of the decoder's work, and only the states that predict the reply need it.
        predicting = [
            states[len(row) - len(plan.reply) - 1 : len(row)]
            for plan, row, states in zip(plans, rows, hidden, strict=True)
        ]
        ends = self._likeliest_ends(torch.stack([states[-1] for states in predicting]))
        tokens = [token for plan, end in zip(plans, ends, strict=True) for token in [*plan.reply, end]]
        scores = self._scores(torch.cat(predicting), tokens)
        return {plan.known: self._read(plan, list(islice(scores, len(plan.reply) + 1))) for plan in plans}

    def _likeliest_ends(self, last_states: torch.Tensor) -> list[int]:
        """Which of the end tokens each reply would end with."""
        ends = list(self._qwen.end_tokens)
        logits = last_states @ self._qwen.output_layer.weight[ends].T
        return [ends[best] for best in logits.argmax(dim=1).tolist()]

    def _scores(self, states: torch.Tensor, tokens: Sequence[int]) -> Iterator[_TokenScore]:
        """For each token, from the state that predicts it. The logits of a few long replies would take gigabytes."""
        for start in range(0, len(tokens), _POSITIONS_AT_ONCE):
            some = slice(start, start + _POSITIONS_AT_ONCE)
            logits = self._qwen.output_layer(states[some])
            yield from map(_TokenScore, log_probs_of(logits, tokens[some]), leads_of(logits, tokens[some]))

    def _plan(self, known: KnownText) -> _QwenPlan | None:
        heading = ""
        if not self._requests[known.row].language:
            name = NAMES.get(known.language, "None")  # the model writes "language None" for silence
            heading = f"language {name}{TEXT_TAG}"
        plan = _QwenPlan(known, heading=self._encode(heading), text=self._encode(known.text))
        if any(token in self._qwen.end_tokens for token in plan.text):
            return None
        return plan

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._qwen.tokenizer.encode(text, add_special_tokens=False)
        return tokens

    def _embedded(self, plan: _QwenPlan) -> torch.Tensor:
        prompt = self._prompts[plan.known.row]
        reply = torch.tensor(plan.reply, dtype=torch.long, device=prompt.device)
        return torch.cat([prompt, self._qwen.text_model.get_input_embeddings()(reply)])

    def _read(self, plan: _QwenPlan, scores: Sequence[_TokenScore]) -> Forced:
        log_probs: tuple[float, ...] = ()
        if self._requests[plan.known.row].text_to_score:
            # Without the heading, a text has the same number of values whether its language was forced or detected.
            log_probs = tuple(score.log_prob for score in scores[len(plan.heading) :])
        return Forced(log_probs, confirmed=self._confirmed(plan, margin=min(score.lead for score in scores)))

    def _confirmed(self, plan: _QwenPlan, *, margin: float) -> Recognition | None:
        qwen, request = self._qwen, self._requests[plan.known.row]
        if not request.text_to_confirm or qwen.safe_margin is None or len(plan.reply) >= qwen.token_limit:
            return None
        if margin < qwen.safe_margin:
            return None
        transcript = qwen.parse(request, plan.reply)
        return Recognition(transcript, Telemetry(tokens=len(plan.reply), margin=margin, confirmed=True))


def prompts_with_audio(
    inputs: Any, audio: torch.Tensor, *, embedding: torch.nn.Module, audio_token: int
) -> list[torch.Tensor]:
    """Each row of a processor's output, embedded and unpadded, with the encoded audio in place of its placeholders."""
    embedded = embedding(inputs["input_ids"])
    embedded[inputs["input_ids"] == audio_token] = audio.to(embedded.dtype)
    return [row[mask.bool()] for row, mask in zip(embedded, inputs["attention_mask"], strict=True)]


def language_refusal(request: Request) -> str | None:
    if request.language and request.language not in NAMES:
        return f"Qwen3-ASR cannot be forced to {request.language}. Leave `options.language` out"
    return None
