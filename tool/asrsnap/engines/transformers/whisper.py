"""Whisper through transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import LogitsProcessorList, WhisperForConditionalGeneration, WhisperProcessor
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.whisper.tokenization_whisper import LANGUAGES, _combine_tokens_into_words

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.margins import MarginWatcher, until_end
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.engines.transformers.engine import TransformersOptions
from asrsnap.engines.transformers.whisper_confirm import Confirmer
from asrsnap.languages import reported_language
from asrsnap.records.transcript import TRUNCATED, Recognition, Telemetry, Transcript, Word

_WINDOW_SAMPLES = 30 * RATE


class WhisperRecognizer:
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self._options = options
        self._processor = WhisperProcessor.from_pretrained(folder)
        self._model = WhisperForConditionalGeneration.from_pretrained(
            folder, dtype=getattr(torch, options.dtype), attn_implementation=options.attention
        ).to(device)
        self._config = self._model.generation_config
        self._end: int = self._processor.tokenizer.eos_token_id
        names = getattr(self._config, "lang_to_id", {}) if getattr(self._config, "is_multilingual", True) else {}
        self._language_names = {token: name for name, token in names.items()}  # "<|en|>"; none in a .en model
        self._language_tokens = {reported_language(name.strip("<|>")): token for name, token in names.items()}
        self._confirmer = Confirmer(self._model, self._processor.tokenizer, self._language_tokens, options)

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        by_context: dict[str, dict[int, Request]] = {}  # `generate` takes one prompt for a whole batch
        for at, request in enumerate(requests):
            if request.language and request.language not in (self._language_tokens or ["en"]):
                outcomes[at] = Failure(
                    f"this Whisper cannot be forced to {request.language}. Leave `options.language` out"
                )
            elif len(request.samples) > _WINDOW_SAMPLES or self._options.timestamps:
                outcomes[at] = self._by_windows(request)
            else:
                by_context.setdefault(request.context, {})[at] = request
        for group in by_context.values():
            outcomes |= dict(zip(group, self._in_one_window(list(group.values())), strict=True))
        return [outcomes[at] for at in range(len(requests))]

    def _in_one_window(self, requests: list[Request]) -> list[Recognition]:
        heard = self._encode(requests)  # once, for confirming, detecting the language and decoding alike
        done = self._confirmer.confirm(requests, heard)
        if rest := [at for at in range(len(requests)) if at not in done]:
            done |= dict(zip(rest, self._decode([requests[at] for at in rest], heard[rest]), strict=True))
        return [done[at] for at in range(len(requests))]

    def _encode(self, requests: list[Request]) -> Any:
        features = self._features([request.samples for request in requests])["input_features"]
        # One window already fills a CPU. A batch of them only outgrows its caches, and the memory that malloc reuses.
        size = 1 if features.device.type == "cpu" else len(features)
        return torch.cat([self._model.get_encoder()(some)[0] for some in features.split(size)])

    def _decode(self, requests: list[Request], heard: Any) -> list[Recognition]:
        encoded = {"encoder_outputs": BaseModelOutput(last_hidden_state=heard)}
        languages, watcher = self._languages(requests, encoded), MarginWatcher()
        output = self._model.generate(
            **encoded,
            **self._settings(requests[0].context, languages),
            logits_processor=LogitsProcessorList([watcher]) if self._options.greedy else None,
            force_unique_generate_call=True,  # keeps the end token, whose absence means truncation
        )
        transcripts = []
        for row, sequence in enumerate((output if torch.is_tensor(output) else output["sequences"]).tolist()):
            tokens, ended = until_end(self._after_prompt(sequence), [self._end])
            margin = watcher.smallest(row, len(tokens) + ended) if self._options.greedy else None
            transcripts.append(self._transcript(requests[row], languages[row : row + 1], tokens, ended, margin=margin))
        return transcripts

    def _by_windows(self, request: Request) -> Recognition:
        """Whisper's own sequential decoding, which long audio and word times need."""
        long = {"truncation": False, "padding": "longest"} if len(request.samples) > _WINDOW_SAMPLES else {}
        inputs = self._features([request.samples], return_attention_mask=True, **long)
        languages = self._languages([request], {"input_features": inputs["input_features"]})
        segments = self._model.generate(
            **inputs,
            **self._settings(request.context, languages) | {"return_timestamps": True},
            return_segments=True,
            return_token_timestamps=self._options.timestamps or None,
        )["segments"][0]
        windows = [s["result"] if torch.is_tensor(s["result"]) else s["result"]["sequences"] for s in segments]
        ended = all(self._end in window.tolist() for window in windows)
        tokens = [token for segment in segments for token in segment["tokens"].tolist() if token < self._end]
        words = self._words(segments, languages) if self._options.timestamps else None
        return self._transcript(request, languages, tokens, ended, words=words)

    def _words(self, segments: list[dict[str, Any]], languages: list[int]) -> tuple[Word, ...]:
        name = LANGUAGES[self._language_names[languages[0]].strip("<|>")] if languages else "english"
        tokens, spans = [], []
        for segment in segments:
            # A token's time is where it ends; the segment opens with a timestamp token, where the first word starts.
            times = [round(time, 2) for time in segment["token_timestamps"].tolist()]
            for at, token in enumerate(segment["tokens"].tolist()):
                if token < self._end:
                    tokens.append(token)
                    spans.append((times[max(0, at - 1)], times[at]))
        words, _, places = (
            _combine_tokens_into_words(self._processor.tokenizer, tokens, name) if tokens else ([], [], [])
        )
        return tuple(
            Word(word.strip(), spans[at[0]][0], spans[at[-1]][1]) for word, at in zip(words, places, strict=True)
        )

    def _features(self, samples: list[Any], **settings: Any) -> Any:
        features = self._processor.feature_extractor(samples, sampling_rate=RATE, return_tensors="pt", **settings)
        return features.to(self._model.device).to(self._model.dtype)

    def _languages(self, requests: list[Request], audio: dict[str, Any]) -> list[int]:
        if not self._language_tokens:
            return []
        if all(request.language for request in requests):
            return [self._language_tokens[request.language] for request in requests]
        detected = self._model.detect_language(**audio).tolist()
        return [self._language_tokens.get(r.language, token) for r, token in zip(requests, detected, strict=True)]

    def _settings(self, context: str, languages: list[int]) -> dict[str, Any]:
        options = self._options
        settings: dict[str, Any] = {"num_beams": options.num_beams, "temperature": options.temperature or None}
        if languages:
            settings |= {"language": [self._language_names[token] for token in languages], "task": "transcribe"}
        if options.max_new_tokens:
            settings["max_new_tokens"] = options.max_new_tokens
        if context:
            settings["prompt_ids"] = self._processor.get_prompt_ids(context, return_tensors="pt").to(self._model.device)
        return settings | options.generate

    def _after_prompt(self, sequence: list[int]) -> list[int]:
        at = sequence.index(self._config.decoder_start_token_id)
        while at < len(sequence) and self._end < sequence[at] <= self._config.no_timestamps_token_id:
            at += 1
        return sequence[at:]

    def _transcript(
        self,
        request: Request,
        languages: list[int],
        tokens: list[int],
        ended: bool,
        *,
        margin: float | None = None,
        words: tuple[Word, ...] | None = None,
    ) -> Recognition:
        detected = languages and not request.language
        transcript = Transcript(
            self._processor.tokenizer.decode(tokens, skip_special_tokens=True).strip(),
            language=reported_language(self._language_names[languages[0]].strip("<|>")) if detected else "",
            flags=() if ended else (TRUNCATED,),
            words=words,
        )
        return Recognition(transcript, Telemetry(tokens=len(tokens), margin=margin))
