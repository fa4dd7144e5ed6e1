"""Checking in one teacher-forced pass that Whisper would write a known text."""

from collections.abc import Sequence
from typing import Any

import torch

from asrsnap.engines.local.margins import SAFE_MARGIN, is_plain_greedy, smallest_lead
from asrsnap.engines.protocol import Request
from asrsnap.engines.transformers.engine import TransformersOptions
from asrsnap.records.transcript import Recognition, Telemetry, Transcript

# Generation settings that `Confirmer` applies itself, or that have no effect on one window without timestamps.
_HANDLED = (
    "alignment_heads", "begin_suppress_tokens", "suppress_tokens", "decoder_start_token_id", "forced_decoder_ids",
    "is_multilingual", "lang_to_id", "task_to_id", "max_initial_timestamp_index", "no_timestamps_token_id",
    "prev_sot_token_id", "return_timestamps", "language", "task",
)  # fmt: skip
_NO_LEADING_SPACE = ("zh", "yue", "ja", "th", "lo", "my")


class Confirmer:
    def __init__(self, model: Any, tokenizer: Any, languages: dict[str, int], options: TransformersOptions) -> None:
        self._model, self._tokenizer, self._languages, self._options = model, tokenizer, languages, options
        self._config = model.generation_config
        self._able = is_plain_greedy(self._config, _HANDLED) and not getattr(self._config, "return_timestamps", False)

    def confirm(self, requests: Sequence[Request], heard: Any) -> dict[int, Recognition]:
        """By position, those whose every expected token, the end included, wins by a safe margin."""
        plans = {at: plan for at, request in enumerate(requests) if (plan := self._plan(request))}
        if not plans:
            return {}
        rows = [torch.tensor(prompt + reply, device=heard.device) for prompt, reply in plans.values()]
        # Padding goes on the right, where causal attention cannot see it.
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        hidden = self._model.get_decoder()(ids, encoder_hidden_states=heard[list(plans)], use_cache=False)[0]
        confirmed = {}
        for (at, (prompt, reply)), states in zip(plans.items(), hidden, strict=True):
            request = requests[at]
            logits = self._model.proj_out(states[len(prompt) - 1 : len(prompt) + len(reply)])
            logits[:, self._config.suppress_tokens or []] = -torch.inf
            logits[0, self._config.begin_suppress_tokens or []] = -torch.inf
            margin = smallest_lead(logits, [*reply, self._tokenizer.eos_token_id])
            detected = (
                request.expected.language if request.expected and self._languages and not request.language else ""
            )
            if min(margin, self._language_lead(states[0], detected)) >= SAFE_MARGIN[self._options.dtype]:
                text = self._tokenizer.decode(reply, skip_special_tokens=True).strip()
                confirmed[at] = Recognition(
                    Transcript(text, detected), Telemetry(tokens=len(reply), margin=margin, confirmed=True)
                )
        return confirmed

    def _language_lead(self, first_state: Any, language: str) -> float:
        if not language:
            return float("inf")
        logits = self._model.proj_out(first_state[None])[:, list(self._languages.values())]
        return smallest_lead(logits, [list(self._languages).index(language)])

    def _plan(self, request: Request) -> tuple[list[int], list[int]] | None:
        """The tokens that decoding would start from, and the ones that it is expected to add."""
        # With a prompt in front, the first position no longer shows what language detection would see.
        if not self._able or not request.expected or (request.context and not request.language):
            return None
        language = request.language or request.expected.language
        prompt = [self._config.decoder_start_token_id, self._config.no_timestamps_token_id]
        if self._languages:
            if language not in self._languages:
                return None
            prompt[1:1] = [self._languages[language], self._config.task_to_id["transcribe"]]
        if request.context:
            prompt[:0] = self._tokenizer.get_prompt_ids(request.context).tolist()
        space = "" if language in _NO_LEADING_SPACE else " "
        reply = self._tokenizer.encode(space + request.expected.text, add_special_tokens=False)
        room = min(self._config.max_length, self._model.config.max_target_positions) - len(prompt)
        if (
            len(reply) >= min(room, self._options.max_new_tokens or room)
            or max(reply, default=0) >= self._tokenizer.eos_token_id
        ):
            return None
        return prompt, reply
