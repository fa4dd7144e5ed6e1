"""Whisper: its special tokens, a batch of clips that each fit in one window, and decoding window by window."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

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

from asrsnap.audio.decoders import Samples
from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import SAFE_MARGIN, Forced, KnownText, confirm_or_decode, is_plain_greedy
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
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self.options = options
        self.processor = WhisperProcessor.from_pretrained(folder)
        self.model = load_model(WhisperForConditionalGeneration, folder, device, options)
        _complete_generation_config(self.model, self.processor.tokenizer)
        self.prompts = Prompts(self.model, self.processor.tokenizer)

    def refusal(self, request: Request) -> str | None:
        if request.language and not self.prompts.knows(request.language):
            return f"this Whisper cannot be forced to {request.language}. Leave `options.language` out"
        return None

    def group_of(self, request: Request) -> str | None:
        """`generate` takes one prompt for a whole batch."""
        return None if len(request.samples) > WINDOW_SAMPLES else request.context

    def recognize(self, requests: Sequence[Request]) -> list[Recognition]:
        if len(requests[0].samples) > WINDOW_SAMPLES:
            return [_decode_sequentially(self, requests[0])]
        return confirm_or_decode(WindowBatch(self, requests), requests)

    def features(self, audio: Sequence[Samples], **settings: Any) -> Any:
        features = self.processor.feature_extractor(list(audio), sampling_rate=RATE, return_tensors="pt", **settings)
        return features.to(self.model.device).to(self.model.dtype)

    def fixed_language(self, request: Request) -> str:
        """The language that the user or the checkpoint has chosen. Empty if it is to be detected."""
        if not self.prompts.language_tokens:
            return "en"
        return request.language or self.prompts.own_language

    def languages(self, requests: Sequence[Request], **audio: Any) -> list[str]:
        """The language in which to decode each clip. `audio` is their features, or the encoder's output."""
        fixed = [self.fixed_language(request) for request in requests]
        if all(fixed):
            return fixed
        detected = self.model.detect_language(**audio).tolist()
        return [language or self.prompts.languages[token] for language, token in zip(fixed, detected, strict=True)]

    def reported_language(self, request: Request, language: str) -> str:
        """A transcript names its language only if the model chose it."""
        return "" if self.fixed_language(request) else language

    def generate_settings(self, context: str, languages: Sequence[str]) -> dict[str, Any]:
        settings = self.prompts.generate_settings(languages)
        settings["num_beams"] = self.options.num_beams
        settings["temperature"] = self.options.temperature or None
        if self.options.max_new_tokens:
            settings["max_new_tokens"] = self.options.max_new_tokens
        if context:
            settings["prompt_ids"] = self.processor.get_prompt_ids(context, return_tensors="pt").to(self.model.device)
        return settings | self.options.generate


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


class Prompts:
    """The special tokens of one checkpoint. Languages go by asrsnap's codes."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._config = config = model.generation_config
        self.end: int = tokenizer.eos_token_id  # every token above it is special
        tokens = config.lang_to_id if config.is_multilingual else {}
        self._whisper_codes = {_our_code(name): name.strip("<|>") for name in tokens}
        self.language_tokens: dict[str, int] = {_our_code(name): token for name, token in tokens.items()}
        self.languages = {token: language for language, token in self.language_tokens.items()}  # by token

        # A fine-tuned checkpoint may fix its language and its task. Older ones do it with forced tokens, which the
        # library ignores if either setting is there.
        language, task = getattr(config, "language", None), getattr(config, "task", None)
        pairs = getattr(config, "forced_decoder_ids", None)
        if pairs is None:
            pairs = getattr(model.config, "forced_decoder_ids", None)
        forced = [] if language or task else [token for _, token in pairs or () if token is not None]
        self.own_language = next((self.languages[token] for token in forced if token in self.languages), "")
        if language and tokens:
            self.own_language = _our_code(TO_LANGUAGE_CODE.get(language.lower(), language))
        self.task = "translate" if tokens and config.task_to_id.get("translate") in forced else task or "transcribe"

    def knows(self, language: str) -> bool:
        return language in self.language_tokens if self.language_tokens else language == "en"

    def english_name(self, language: str) -> str:
        """As the tokenizer wants it when it splits tokens into words."""
        name: str = LANGUAGES[self._whisper_codes.get(language, "en")]
        return name

    def generate_settings(self, languages: Sequence[str]) -> dict[str, Any]:
        """How to tell `generate` each clip's language. An English-only checkpoint refuses to be told."""
        if not self.language_tokens:
            return {}
        return {"language": [f"<|{self._whisper_codes[language]}|>" for language in languages], "task": self.task}

    def opening(self, language: str, context: str) -> list[int]:
        """The tokens from which `generate` would start."""
        tokens = self._tokenizer.get_prompt_ids(context).tolist() if context else []
        tokens.append(self._config.decoder_start_token_id)
        if self.language_tokens:
            tokens += [self.language_tokens[language], self._config.task_to_id[self.task]]
        return [*tokens, self._config.no_timestamps_token_id]

    def after_opening(self, sequence: list[int]) -> list[int]:
        """The part of a sequence from `generate` that the model wrote."""
        place = sequence.index(self._config.decoder_start_token_id)
        while place < len(sequence) and self.end < sequence[place] <= self._config.no_timestamps_token_id:
            place += 1
        return sequence[place:]

    def tokens_of(self, text: str) -> list[int]:
        """A text as Whisper usually writes it. Only the text decides, so that log-probabilities always line up."""
        space = "" if _UNSPACED_SCRIPT.search(text) or not text else " "
        tokens: list[int] = self._tokenizer.encode(space + text, add_special_tokens=False)
        return tokens

    def text_of(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=True)
        return text.strip()


def _our_code(name: str) -> str:
    return reported_language(name.strip("<|>"))


class _WhisperPlan(NamedTuple):
    """A known text as tokens."""

    known: KnownText
    opening: list[int]  # what decoding would start from
    reply: list[int]  # what it would have to add, before the end token


class WindowBatch:
    """Forces and decodes clips that each fit in one window. The requests must share their context."""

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
            return [_decode_sequentially(self._whisper, request) for request in requests]
        encoded = BaseModelOutput(last_hidden_state=self._encoded[list(rows)])
        languages = self._whisper.languages(requests, encoder_outputs=encoded)
        watcher = MarginWatcher()
        output = self._model.generate(
            encoder_outputs=encoded,
            **self._whisper.generate_settings(requests[0].context, languages),
            logits_processor=LogitsProcessorList([watcher]) if self._options.greedy else None,
            force_unique_generate_call=True,  # keeps the end token, whose absence means truncation
        )
        recognitions = []
        for place, sequence in enumerate(_sequences_of(output).tolist()):
            reply = watcher.reply(place, self._prompts.after_opening(sequence), [self._prompts.end])
            transcript = Transcript(
                text=self._prompts.text_of(reply.tokens),
                language=self._whisper.reported_language(requests[place], languages[place]),
                flags=() if reply.ended else (TRUNCATED,),
            )
            recognitions.append(Recognition(transcript, Telemetry(tokens=len(reply.tokens), margin=reply.margin)))
        return recognitions

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        plans = [plan for plan in map(self._plan, texts) if plan]
        if not plans:
            return {}
        rows = [torch.tensor(plan.opening + plan.reply, device=self._model.device) for plan in plans]
        # Padding goes on the right, where causal attention cannot see it, so there is no need for a mask.
        tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
        encoded = self._encoded[[plan.known.row for plan in plans]]
        hidden = self._model.get_decoder()(tokens, encoder_hidden_states=encoded, use_cache=False)[0]
        return {plan.known: self._read(plan, states) for plan, states in zip(plans, hidden, strict=True)}

    def _plan(self, known: KnownText) -> _WhisperPlan | None:
        request = self._requests[known.row]
        language = self._whisper.fixed_language(request) or known.language
        if not self._prompts.knows(language):
            return None
        opening = self._prompts.opening(language, request.context)
        reply = self._prompts.tokens_of(known.text)
        is_too_long = len(opening) + len(reply) > self._model.config.max_target_positions
        if is_too_long or any(token >= self._prompts.end for token in reply):
            return None
        return _WhisperPlan(known, opening, reply)

    def _read(self, plan: _WhisperPlan, states: torch.Tensor) -> Forced:
        """What the decoder's states say of one text. The state at each place predicts the next token."""
        first = len(plan.opening) - 1
        tokens = [*plan.reply, self._prompts.end]
        logits = self._model.proj_out(states[first : first + len(tokens)])
        # Taken before any token is suppressed, so that all are finite.
        log_probs = log_probs_of(logits, tokens)
        confirmed = self._confirmed(plan, logits, first_state=states[0]) if self._can_confirm(plan) else None
        return Forced(log_probs, confirmed)

    def _confirmed(self, plan: _WhisperPlan, logits: torch.Tensor, *, first_state: torch.Tensor) -> Recognition | None:
        config = self._model.generation_config
        logits[:, config.suppress_tokens or []] = -torch.inf
        logits[0, config.begin_suppress_tokens or []] = -torch.inf
        margin = min(leads_of(logits, [*plan.reply, self._prompts.end]))
        safe_margin = SAFE_MARGIN[self._options.dtype]
        if margin < safe_margin:
            return None
        language = self._whisper.reported_language(self._requests[plan.known.row], plan.known.language)
        if language:  # it must have been detected by as safe a lead
            tokens = self._prompts.language_tokens
            detecting = self._model.proj_out.weight[list(tokens.values())] @ first_state
            if leads_of(detecting[None], [list(tokens).index(language)])[0] < safe_margin:
                return None
        transcript = Transcript(self._prompts.text_of(plan.reply), language)
        return Recognition(transcript, Telemetry(tokens=len(plan.reply), margin=margin, confirmed=True))

    def _can_confirm(self, plan: _WhisperPlan) -> bool:
        """Whether winning at every step would prove that decoding gives this text."""
        request, config = self._requests[plan.known.row], self._model.generation_config
        if not self._options.greedy or self._options.timestamps:
            return False
        if getattr(config, "return_timestamps", False) or not is_plain_greedy(config, _HANDLED_SETTINGS):
            return False
        if request.context and not self._whisper.fixed_language(request):
            return False  # with a context in front, the first state is not the one that detects the language
        room = min(config.max_length, self._model.config.max_target_positions) - len(plan.opening)
        token_limit = self._options.max_new_tokens or config.max_new_tokens or room
        return len(plan.reply) < min(room, token_limit)


def _decode_sequentially(whisper: Whisper, request: Request) -> Recognition:
    """Whisper's own window-by-window decoding, which long audio and word times need."""
    is_long = len(request.samples) > WINDOW_SAMPLES
    uncut = {"truncation": False, "padding": "longest"} if is_long else {}
    inputs = whisper.features([request.samples], return_attention_mask=True, **uncut)
    (language,) = whisper.languages([request], input_features=inputs["input_features"])
    settings = whisper.generate_settings(request.context, [language]) | {"return_timestamps": True}
    output = whisper.model.generate(
        **inputs, **settings, return_segments=True, return_token_timestamps=whisper.options.timestamps or None
    )
    segments = output["segments"][0]

    end = whisper.prompts.end
    tokens = [token for segment in segments for token in segment["tokens"].tolist() if token < end]
    every_window_ended = all(end in _sequences_of(segment["result"]) for segment in segments)
    transcript = Transcript(
        text=whisper.prompts.text_of(tokens),
        language=whisper.reported_language(request, language),
        flags=() if every_window_ended else (TRUNCATED,),
        words=_words(whisper, segments, language) if whisper.options.timestamps else None,
    )
    return Recognition(transcript, Telemetry(tokens=len(tokens)))


def _sequences_of(output: Any) -> Any:
    return output if torch.is_tensor(output) else output["sequences"]


def _words(whisper: Whisper, segments: Sequence[dict[str, Any]], language: str) -> tuple[Word, ...]:
    tokens, starts, ends = [], [], []
    for segment in segments:
        # A token's time is where it ends. The segment opens with a timestamp token, where its first word starts.
        times = [round(time, 2) for time in segment["token_timestamps"].tolist()]
        for place, token in enumerate(segment["tokens"].tolist()):
            if token < whisper.prompts.end:
                tokens.append(token)
                starts.append(times[max(0, place - 1)])
                ends.append(times[place])
    if not tokens:
        return ()
    name = whisper.prompts.english_name(language)
    texts, _, token_places = _combine_tokens_into_words(whisper.processor.tokenizer, tokens, name)
    return tuple(
        Word(text.strip(), starts[places[0]], ends[places[-1]])
        for text, places in zip(texts, token_places, strict=True)
    )
