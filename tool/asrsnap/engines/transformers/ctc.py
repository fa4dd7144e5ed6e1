"""CTC models, such as wav2vec2."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCTC, AutoProcessor, pipeline

from asrsnap.corpus.audio import RATE
from asrsnap.engines.protocol import Request
from asrsnap.engines.transformers.engine import TransformersOptions
from asrsnap.records.transcript import Recognition, Transcript, Word

_CHUNK_SECONDS = 30  # attention over a whole long recording would not fit in memory


class CtcRecognizer:
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        dtype = getattr(torch, options.dtype)
        processor = AutoProcessor.from_pretrained(folder)
        self._timed = options.timestamps
        self._pipeline = pipeline(
            "automatic-speech-recognition",
            model=AutoModelForCTC.from_pretrained(folder, dtype=dtype, attn_implementation=options.attention),
            tokenizer=processor.tokenizer,
            feature_extractor=processor.feature_extractor,
            device=device,
            dtype=dtype,
        )

    def __call__(self, requests: Sequence[Request]) -> list[Recognition]:
        # One at a time: many of these models take no attention mask, so padding would change their text.
        return [self._one(request) for request in requests]

    def _one(self, request: Request) -> Recognition:
        asked: dict[str, Any] = {"return_timestamps": "word"} if self._timed else {}
        if len(request.samples) > _CHUNK_SECONDS * RATE:
            asked["chunk_length_s"] = _CHUNK_SECONDS
        result = self._pipeline({"raw": request.samples, "sampling_rate": RATE}, **asked)
        words = tuple(Word(chunk["text"], *map(float, chunk["timestamp"])) for chunk in result.get("chunks", ()))
        return Recognition(Transcript(result["text"], words=words if self._timed else None))
