"""Transcribing with a CTC model, and scoring texts under it."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoFeatureExtractor, AutoModelForCTC

from asrsnap.engines.local.checkpoints import Checkpoint
from asrsnap.engines.local.loading import load_model
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.engines.transformers.ctc.frames import CHUNK_SAMPLES, Frames
from asrsnap.engines.transformers.ctc.language_model import beam_transcript, load_language_model
from asrsnap.engines.transformers.ctc.languages import Languages, NoSuchLanguage
from asrsnap.engines.transformers.ctc.prefixes import token_log_probs
from asrsnap.engines.transformers.ctc.words import delimiter_of, timed_words
from asrsnap.engines.transformers.options import TransformersOptions
from asrsnap.records.transcript import Recognition, Transcript, with_log_probs


class CtcRecognizer:
    def __init__(self, checkpoint: Checkpoint, device: str, options: TransformersOptions) -> None:
        folder = checkpoint.folder()
        self._timed = options.timestamps
        self._language_model = load_language_model(checkpoint, options.language_model)
        self.model = load_model(AutoModelForCTC, folder, device, options)
        self._languages = Languages(checkpoint, self.model, options.target_lang)
        self._frames = Frames(self.model, AutoFeatureExtractor.from_pretrained(folder))

    @property
    def _tokenizer(self) -> Any:
        return self._languages.tokenizer

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        # One at a time: many of these models take no attention mask, so padding would change their text.
        return [self._recognize(request) for request in requests]

    def _recognize(self, request: Request) -> Outcome:
        try:
            self._languages.switch_to(request.language)
        except NoSuchLanguage as error:
            return Failure(str(error))
        logits = self._frames.logits(request.samples)
        recognition = Recognition(self._transcript(logits))
        if not request.scored or len(request.samples) > CHUNK_SAMPLES:
            return recognition
        texts = [request.scored.text, recognition.transcript.text]
        return with_log_probs(recognition, self._log_probs(logits, texts))

    def _transcript(self, logits: torch.Tensor) -> Transcript:
        samples_per_frame = self._frames.samples_per_frame if self._timed else None
        if self._language_model:
            return beam_transcript(self._language_model, logits, samples_per_frame=samples_per_frame)
        best_tokens = logits.argmax(dim=1).tolist()
        # The blank is a special token, and skipping it too early would merge the two letters of "ll".
        text = self._tokenizer.decode(best_tokens, skip_special_tokens=False)
        if not samples_per_frame:
            return Transcript(text)
        return Transcript(text, words=timed_words(best_tokens, self._tokenizer, samples_per_frame))

    def _log_probs(self, logits: torch.Tensor, texts: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """By text, leaving out one that the model cannot spell."""
        frames = logits.double().log_softmax(dim=1).numpy()
        blank, delimiter = self._tokenizer.pad_token_id, delimiter_of(self._tokenizer)
        log_probs = {}
        for text in dict.fromkeys(texts):
            tokens = self._tokenizer.encode(text, add_special_tokens=False)
            is_in_vocabulary = all(token < frames.shape[1] for token in tokens)
            if not is_in_vocabulary or self._tokenizer.decode(tokens, group_tokens=False) != text:
                continue
            values = token_log_probs(frames, tokens, blank=blank, delimiter=delimiter)
            if values:
                log_probs[text] = values
        return log_probs
