"""Forcing and decoding a batch of clips that each fit in one of Whisper's windows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from transformers import LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from asrsnap.engines.local.confirming import SAFE_MARGIN, Forced, KnownText
from asrsnap.engines.local.logits import MarginWatcher, log_probs_of, padded_on_the_right, smallest_lead
from asrsnap.engines.local.tokens import is_plain_greedy, until_end
from asrsnap.engines.protocol import Request
from asrsnap.engines.transformers.whisper.model import Whisper
from asrsnap.engines.transformers.whisper.sequential import decode_sequentially
from asrsnap.records.transcript import TRUNCATED, Recognition, Telemetry, Transcript

# Generation settings that forcing applies itself, or that have no effect on one window without timestamps.
_HANDLED_SETTINGS = (
    "alignment_heads", "begin_suppress_tokens", "suppress_tokens", "decoder_start_token_id", "forced_decoder_ids",
    "is_multilingual", "lang_to_id", "task_to_id", "max_initial_timestamp_index", "no_timestamps_token_id",
    "prev_sot_token_id", "return_timestamps", "language", "task",
)  # fmt: skip


class _Plan(NamedTuple):
    """A known text as tokens."""

    known: KnownText
    opening: list[int]  # what decoding would start from
    reply: list[int]  # what it would have to add, before the end token


class WindowBatch:
    """The requests must share their context."""

    def __init__(self, whisper: Whisper, requests: Sequence[Request]) -> None:
        self._whisper = whisper
        self._model = whisper.model
        self._prompts = whisper.prompts
        self._options = whisper.options
        self._requests = requests

    @cached_property
    def _encoded(self) -> torch.Tensor:
        """The encoder's output. It is most of the work, so forcing, detecting the language and decoding share it."""
        features = self._whisper.features([request.samples for request in self._requests])["input_features"]
        # One window already fills a CPU. A batch of them only outgrows its caches, and the memory that malloc reuses.
        size = 1 if features.device.type == "cpu" else len(features)
        return torch.cat([self._model.get_encoder()(windows)[0] for windows in features.split(size)])

    def decode(self, rows: Sequence[int]) -> list[Recognition]:
        requests = [self._requests[row] for row in rows]
        if self._options.timestamps:
            return [decode_sequentially(self._whisper, request) for request in requests]
        encoded = BaseModelOutput(last_hidden_state=self._encoded[list(rows)])
        languages = self._whisper.languages(requests, encoder_outputs=encoded)
        watcher = MarginWatcher()
        output = self._model.generate(
            encoder_outputs=encoded,
            **self._whisper.generate_settings(requests[0].context, languages),
            logits_processor=LogitsProcessorList([watcher]) if self._options.greedy else None,
            force_unique_generate_call=True,  # keeps the end token, whose absence means truncation
        )
        sequences = output if torch.is_tensor(output) else output["sequences"]
        recognitions = []
        for place, sequence in enumerate(sequences.tolist()):
            reply = until_end(self._prompts.after_opening(sequence), [self._prompts.end])
            transcript = Transcript(
                text=self._prompts.text_of(reply.tokens),
                language=self._whisper.reported_language(requests[place], languages[place]),
                flags=() if reply.ended else (TRUNCATED,),
            )
            margin = watcher.smallest(place, reply.steps) if self._options.greedy else None
            recognitions.append(Recognition(transcript, Telemetry(tokens=len(reply.tokens), margin=margin)))
        return recognitions

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        plans = [plan for plan in map(self._plan, texts) if plan]
        if not plans:
            return {}
        tokens = padded_on_the_right([plan.opening + plan.reply for plan in plans], self._model.device)
        encoded = self._encoded[[plan.known.row for plan in plans]]
        hidden = self._model.get_decoder()(tokens, encoder_hidden_states=encoded, use_cache=False)[0]
        return {plan.known: self._read(plan, states) for plan, states in zip(plans, hidden, strict=True)}

    def _plan(self, known: KnownText) -> _Plan | None:
        request = self._requests[known.row]
        language = self._whisper.fixed_language(request) or known.language
        if not self._prompts.knows(language):
            return None
        opening = self._prompts.opening(language, request.context)
        reply = self._prompts.tokens_of(known.text)
        is_too_long = len(opening) + len(reply) > self._model.config.max_target_positions
        if is_too_long or any(token >= self._prompts.end for token in reply):
            return None
        return _Plan(known, opening, reply)

    def _read(self, plan: _Plan, states: torch.Tensor) -> Forced:
        """What the decoder's states say of one text. The state at each place predicts the next token."""
        first = len(plan.opening) - 1
        tokens = [*plan.reply, self._prompts.end]
        logits = self._model.proj_out(states[first : first + len(tokens)])
        # Taken before any token is suppressed, so that all are finite.
        log_probs = log_probs_of(logits, tokens) if self._requests[plan.known.row].scored else ()
        confirmed = self._confirmed(plan, logits, first_state=states[0]) if self._can_confirm(plan) else None
        return Forced(log_probs, confirmed)

    def _confirmed(self, plan: _Plan, logits: torch.Tensor, *, first_state: torch.Tensor) -> Recognition | None:
        config = self._model.generation_config
        logits[:, config.suppress_tokens or []] = -torch.inf
        logits[0, config.begin_suppress_tokens or []] = -torch.inf
        margin = smallest_lead(logits, [*plan.reply, self._prompts.end])
        safe_margin = SAFE_MARGIN[self._options.dtype]
        if margin < safe_margin:
            return None
        language = self._whisper.reported_language(self._requests[plan.known.row], plan.known.language)
        if language and self._language_lead(first_state, language) < safe_margin:
            return None
        transcript = Transcript(self._prompts.text_of(plan.reply), language)
        return Recognition(transcript, Telemetry(tokens=len(plan.reply), margin=margin, confirmed=True))

    def _can_confirm(self, plan: _Plan) -> bool:
        """Whether winning at every step would prove that decoding gives this text."""
        request = self._requests[plan.known.row]
        config = self._model.generation_config
        if not request.expected or not self._options.greedy or self._options.timestamps:
            return False
        if getattr(config, "return_timestamps", False) or not is_plain_greedy(config, _HANDLED_SETTINGS):
            return False
        if request.context and not self._whisper.fixed_language(request):
            return False  # with a context in front, the first state is not the one that detects the language
        room = min(config.max_length, self._model.config.max_target_positions) - len(plan.opening)
        token_limit = self._options.max_new_tokens or config.max_new_tokens or room
        return len(plan.reply) < min(room, token_limit)

    def _language_lead(self, first_state: torch.Tensor, language: str) -> float:
        """By how much this language would have been detected."""
        tokens = self._prompts.language_tokens
        logits = self._model.proj_out.weight[list(tokens.values())] @ first_state
        return smallest_lead(logits[None], [list(tokens).index(language)])
