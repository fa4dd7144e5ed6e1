"""A loaded Whisper checkpoint, and the calls that every way of decoding it needs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import WhisperForConditionalGeneration, WhisperProcessor

from asrsnap.corpus.audio import RATE, Samples
from asrsnap.engines.local.loading import load_model
from asrsnap.engines.protocol import Request
from asrsnap.engines.transformers.options import TransformersOptions
from asrsnap.engines.transformers.whisper.prompts import Prompts, complete_generation_config

WINDOW_SAMPLES = 30 * RATE  # as much as the encoder takes at once


class Whisper:
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self.options = options
        self.processor = WhisperProcessor.from_pretrained(folder)
        self.model = load_model(WhisperForConditionalGeneration, folder, device, options)
        complete_generation_config(self.model, self.processor.tokenizer)
        self.prompts = Prompts(self.model, self.processor.tokenizer)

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
        return [language or self.prompts.language_of(token) for language, token in zip(fixed, detected, strict=True)]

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
