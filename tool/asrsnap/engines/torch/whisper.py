"""Whisper: its special tokens, a batch of clips that each fit in one window, and decoding window by window."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any

import regex
import torch
from transformers import LogitsProcessorList, WhisperForConditionalGeneration, WhisperProcessor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.tokenization_whisper import (
    LANGUAGES,
    TASK_IDS,
    TO_LANGUAGE_CODE,
    _combine_tokens_into_words,
)

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import (
    SAFE_MARGIN,
    Forced,
    KnownText,
    Tokenized,
    confirm_or_decode,
    is_plain_greedy,
)
from asrsnap.engines.torch.options import TransformersOptions
from asrsnap.engines.torch.recognizer import MarginWatcher, TorchRecognizer, leads_of, load_model, log_probs_of
from asrsnap.languages import reported_language
from asrsnap.records.transcript import TRUNCATED, Recognition, Telemetry, Transcript, Word

WINDOW_SAMPLES = 30 * RATE  # as much as the encoder takes at once
_SMALLEST_MULTILINGUAL_VOCABULARY = 51865
_NO_LENGTH_GIVEN = (20, None)  # the defaults of transformers 4 and 5
# Whisper opens its text with a space, except in scripts that are written without spaces. Stored log-probabilities
# depend on this list, so it stays apart from the longer one that scoring uses.
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Myanmar}]")
# Generation settings that forcing applies itself, or that have no effect on one window without timestamps.
_HANDLED_SETTINGS = (
    "alignment_heads", "begin_suppress_tokens", "suppress_tokens", "decoder_start_token_id", "forced_decoder_ids",
    "is_multilingual", "lang_to_id", "task_to_id", "max_initial_timestamp_index", "no_timestamps_token_id",
    "prev_sot_token_id", "return_timestamps", "language", "task",
)  # fmt: skip


class Whisper(TorchRecognizer):
    """A checkpoint and its special tokens. Languages go by asrsnap's codes."""

    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self.options = options
        self._processor = WhisperProcessor.from_pretrained(folder)
        self._tokenizer = self._processor.tokenizer
        self.model = model = load_model(WhisperForConditionalGeneration, folder, device, options)
        _complete_generation_config(model, self._tokenizer)
        self.config = config = model.generation_config
        self.end: int = self._tokenizer.eos_token_id  # every token above it is special
        tokens = config.lang_to_id if config.is_multilingual else {}
        self._whisper_codes = {_our_code(name): name.strip("<|>") for name in tokens}
        self.language_tokens: dict[str, int] = {_our_code(name): token for name, token in tokens.items()}
        self._languages = {token: language for language, token in self.language_tokens.items()}  # by token

        # A fine-tuned checkpoint may fix its language and its task. Older ones do it with forced tokens, which the
        # library ignores if either setting is there.
        language, task = getattr(config, "language", None), getattr(config, "task", None)
        pairs = getattr(config, "forced_decoder_ids", None)
        if pairs is None:
            pairs = getattr(model.config, "forced_decoder_ids", None)
        forced = [] if language or task else [token for _, token in pairs or () if token is not None]
        self._own_language = next((self._languages[token] for token in forced if token in self._languages), "")
        if language and tokens:
            self._own_language = _our_code(TO_LANGUAGE_CODE.get(language.lower(), language))
        self._task = "translate" if tokens and config.task_to_id.get("translate") in forced else task or "transcribe"

    def refusal(self, request: Request) -> str | None:
        if request.language and not self.knows(request.language):
            return f"this Whisper cannot be forced to {request.language}. Leave `options.language` out"
        return None

    def group_of(self, request: Request) -> str | None:
        """`generate` takes one prompt for a whole batch."""
        return None if len(request.samples) > WINDOW_SAMPLES else request.context

    def recognize(self, requests: Sequence[Request]) -> list[Recognition]:
        if len(requests[0].samples) > WINDOW_SAMPLES:
            return [self.decode_sequentially(requests[0])]
        return confirm_or_decode(WindowBatch(self, requests), requests)

    def features(self, requests: Sequence[Request], **settings: Any) -> Any:
        audio = [request.samples for request in requests]
        features = self._processor.feature_extractor(audio, sampling_rate=RATE, return_tensors="pt", **settings)
        return features.to(self.model.device).to(self.model.dtype)

    def knows(self, language: str) -> bool:
        return language in self.language_tokens if self.language_tokens else language == "en"

    def fixed_language(self, request: Request) -> str:
        """The language that the user or the checkpoint has chosen. Empty if it is to be detected."""
        return (request.language or self._own_language) if self.language_tokens else "en"

    def tokens_of(self, text: str) -> list[int]:
        """A text as Whisper usually writes it. Only the text decides, so that log-probabilities always line up."""
        space = "" if _UNSPACED_SCRIPT.search(text) or not text else " "
        return list(self._tokenizer.encode(space + text, add_special_tokens=False))

    def transcript(self, request: Request, tokens: Sequence[int], language: str, *, ended: bool) -> Transcript:
        """It names its language only if the model chose it."""
        text = self._tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return Transcript(text, "" if self.fixed_language(request) else language, () if ended else (TRUNCATED,))

    def opening(self, language: str, context: str) -> list[int]:
        """The tokens from which `generate` would start."""
        tokens = self._tokenizer.get_prompt_ids(context).tolist() if context else []
        tokens.append(self.config.decoder_start_token_id)
        if self.language_tokens:
            tokens += [self.language_tokens[language], self.config.task_to_id[self._task]]
        return [*tokens, self.config.no_timestamps_token_id]

    def decode_windows(self, requests: Sequence[Request], encoded: BaseModelOutput) -> list[Recognition]:
        """For clips that each fit in one window, from the encoder's output."""
        languages, watcher = self._languages_of(requests, encoder_outputs=encoded), MarginWatcher()
        output = self.model.generate(
            encoder_outputs=encoded,
            **self._settings(requests[0].context, languages),
            logits_processor=LogitsProcessorList([watcher]) if self.options.greedy else None,
            force_unique_generate_call=True,  # keeps the end token, whose absence means truncation
        )
        recognitions = []
        for row, sequence in enumerate(_sequences_of(output).tolist()):
            start = sequence.index(self.config.decoder_start_token_id)
            written = dropwhile(lambda token: self.end < token <= self.config.no_timestamps_token_id, sequence[start:])
            reply = watcher.reply(row, list(written), [self.end])
            transcript = self.transcript(requests[row], reply.tokens, languages[row], ended=reply.ended)
            recognitions.append(Recognition(transcript, Telemetry(tokens=len(reply.tokens), margin=reply.margin)))
        return recognitions

    def decode_sequentially(self, request: Request) -> Recognition:
        """Whisper's own window-by-window decoding, which long audio and word times need."""
        uncut = {"truncation": False, "padding": "longest"} if len(request.samples) > WINDOW_SAMPLES else {}
        inputs = self.features([request], return_attention_mask=True, **uncut)
        (language,) = self._languages_of([request], input_features=inputs["input_features"])
        settings = self._settings(request.context, [language]) | {"return_timestamps": True, "return_segments": True}
        output = self.model.generate(**inputs, **settings, return_token_timestamps=self.options.timestamps or None)
        segments = output["segments"][0]
        tokens = [token for segment in segments for token in segment["tokens"].tolist() if token < self.end]
        every_window_ended = all(self.end in _sequences_of(segment["result"]) for segment in segments)
        transcript = self.transcript(request, tokens, language, ended=every_window_ended)
        if self.options.timestamps:
            transcript = replace(transcript, words=self._words(segments, tokens, language) if tokens else ())
        return Recognition(transcript, Telemetry(tokens=len(tokens)))

    def _languages_of(self, requests: Sequence[Request], **audio: Any) -> list[str]:
        """The language in which to decode each clip. `audio` is their features, or the encoder's output."""
        fixed = [self.fixed_language(request) for request in requests]
        if all(fixed):
            return fixed
        detected = self.model.detect_language(**audio).tolist()
        return [language or self._languages[token] for language, token in zip(fixed, detected, strict=True)]

    def _settings(self, context: str, languages: Sequence[str]) -> dict[str, Any]:
        options = self.options
        settings: dict[str, Any] = {"num_beams": options.num_beams, "temperature": options.temperature or None}
        if self.language_tokens:  # an English-only checkpoint refuses to be told
            settings |= {"language": [f"<|{self._whisper_codes[one]}|>" for one in languages], "task": self._task}
        if options.max_new_tokens:
            settings["max_new_tokens"] = options.max_new_tokens
        if context:
            settings["prompt_ids"] = self._processor.get_prompt_ids(context, return_tensors="pt").to(self.model.device)
        return settings | options.generate

    def _words(self, segments: Sequence[dict[str, Any]], tokens: list[int], language: str) -> tuple[Word, ...]:
        spans = []  # of each token
        for segment in segments:
            # A token's time is where it ends. The segment opens with a timestamp token, where its first word starts.
            ends = [round(time, 2) for time in segment["token_timestamps"].tolist()]
            places = [place for place, token in enumerate(segment["tokens"].tolist()) if token < self.end]
            spans += [(ends[max(0, place - 1)], ends[place]) for place in places]
        english_name = LANGUAGES[self._whisper_codes.get(language, "en")]
        texts, _, parts = _combine_tokens_into_words(self._tokenizer, tokens, english_name)
        return tuple(
            Word(text.strip(), spans[at[0]][0], spans[at[-1]][1]) for text, at in zip(texts, parts, strict=True)
        )


class WindowBatch:
    """Forces and decodes clips that each fit in one window. The requests must share their context."""

    def __init__(self, whisper: Whisper, requests: Sequence[Request]) -> None:
        self._whisper = whisper
        self._model = whisper.model
        self._requests = requests

    @cached_property
    def _encoded(self) -> torch.Tensor:
        """The encoder's output. It is most of the work, so forcing, detecting the language and decoding share it."""
        features = self._whisper.features(self._requests)["input_features"]
        # One window already fills a CPU. A batch of them only outgrows its caches, and the memory that malloc reuses.
        size = 1 if features.device.type == "cpu" else len(features)
        return torch.cat([self._model.get_encoder()(windows)[0] for windows in features.split(size)])

    def decode(self, rows: Sequence[int]) -> list[Recognition]:
        requests = [self._requests[row] for row in rows]
        if self._whisper.options.timestamps:
            return [self._whisper.decode_sequentially(request) for request in requests]
        return self._whisper.decode_windows(requests, BaseModelOutput(last_hidden_state=self._encoded[list(rows)]))

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        plans = [plan for plan in map(self._plan, texts) if plan]
        if not plans:
            return {}
        rows = [torch.tensor(plan.tokens, device=self._model.device) for plan in plans]
        # Padding goes on the right, where causal attention cannot see it, so there is no need for a mask.
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        encoded = self._encoded[[plan.known.row for plan in plans]]
        hidden = self._model.get_decoder()(tokens, encoder_hidden_states=encoded, use_cache=False)[0]
        return {plan.known: self._read(plan, states) for plan, states in zip(plans, hidden, strict=True)}

    def _plan(self, known: KnownText) -> Tokenized | None:
        whisper, request = self._whisper, self._requests[known.row]
        language = whisper.fixed_language(request) or known.language
        if not whisper.knows(language):
            return None
        plan = Tokenized(known, whisper.opening(language, request.context), whisper.tokens_of(known.text))
        is_too_long = len(plan.tokens) > self._model.config.max_target_positions
        return None if is_too_long or any(token >= whisper.end for token in plan.text) else plan

    def _read(self, plan: Tokenized, states: torch.Tensor) -> Forced:
        """What the decoder's states say of one text. The state at each place predicts the next token."""
        whisper, request = self._whisper, self._requests[plan.known.row]
        tokens = [*plan.text, whisper.end]
        logits = self._model.proj_out(states[len(plan.opening) - 1 : len(plan.tokens)])
        log_probs = log_probs_of(logits, tokens)  # before any token is suppressed, so that all are finite
        logits[:, whisper.config.suppress_tokens or []] = -torch.inf
        logits[0, whisper.config.begin_suppress_tokens or []] = -torch.inf
        margin, language_lead = min(leads_of(logits, tokens)), math.inf
        if not whisper.fixed_language(request):
            detecting = self._model.proj_out.weight[list(whisper.language_tokens.values())] @ states[0]
            (language_lead,) = leads_of(detecting[None], [list(whisper.language_tokens).index(plan.known.language)])
        if min(margin, language_lead) < SAFE_MARGIN[whisper.options.dtype] or not self._can_confirm(plan):
            return Forced(log_probs, confirmed=None)
        transcript = whisper.transcript(request, plan.text, plan.known.language, ended=True)
        return Forced(log_probs, Recognition(transcript, Telemetry(len(plan.text), margin, confirmed=True)))

    def _can_confirm(self, plan: Tokenized) -> bool:
        """Whether winning at every step would prove that decoding gives this text."""
        request, config, options = self._requests[plan.known.row], self._whisper.config, self._whisper.options
        if not options.greedy or options.timestamps or getattr(config, "return_timestamps", False):
            return False
        if request.context and not self._whisper.fixed_language(request):
            return False  # with a context in front, the first state is not the one that detects the language
        room = min(config.max_length, self._model.config.max_target_positions) - len(plan.opening)
        token_limit = options.max_new_tokens or config.max_new_tokens or room
        return len(plan.text) < min(room, token_limit) and is_plain_greedy(config, _HANDLED_SETTINGS)


def _complete_generation_config(model: Any, tokenizer: Any) -> None:
    """Fill in, from the tokenizer, what a checkpoint lacks if it has an old generation_config.json or none."""
    vocabulary = tokenizer.get_vocab()
    lists_languages = bool(getattr(model.generation_config, "lang_to_id", None))
    is_multilingual = lists_languages or model.config.vocab_size >= _SMALLEST_MULTILINGUAL_VOCABULARY
    settings = {
        "is_multilingual": is_multilingual,
        "no_timestamps_token_id": vocabulary.get("<|notimestamps|>"),
        "prev_sot_token_id": vocabulary.get("<|startofprev|>"),
    }
    if is_multilingual:
        names = [f"<|{code}|>" for code in LANGUAGES]
        settings["lang_to_id"] = {name: vocabulary[name] for name in names if name in vocabulary}
        settings["task_to_id"] = {task: vocabulary.get(f"<|{task}|>") for task in TASK_IDS}
    for name, value in settings.items():
        if getattr(model.generation_config, name, None) is None:
            setattr(model.generation_config, name, value)
    if model.generation_config.max_length in _NO_LENGTH_GIVEN:
        model.generation_config.max_length = model.config.max_target_positions


def _our_code(name: str) -> str:
    return reported_language(name.strip("<|>"))


def _sequences_of(output: Any) -> Any:
    return output if torch.is_tensor(output) else output["sequences"]
