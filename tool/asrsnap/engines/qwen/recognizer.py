"""Choosing how qwen-asr handles each clip of a batch."""

from collections.abc import Sequence
from typing import Any

from qwen_asr.inference import utils

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.confirming import recognize
from asrsnap.engines.local.qwen_batch import QwenBatch, language_refusal
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.engines.qwen.decoding import Decoder
from asrsnap.engines.qwen.options import Backend, QwenOptions
from asrsnap.engines.qwen.parts import PackageQwen
from asrsnap.records.transcript import Recognition

_TOO_FEW_SAMPLES = 200  # so few crash the feature extractor


class QwenRecognizer:
    def __init__(self, asr: Any, options: QwenOptions) -> None:
        self.asr = asr
        self.model = asr.model
        self._live = options.live
        self._decoder = Decoder(asr, options)
        self._qwen = PackageQwen(asr, self._decoder, options) if options.backend is Backend.TRANSFORMERS else None
        uncut_seconds = utils.MAX_FORCE_ALIGN_INPUT_SECONDS if options.timestamps else utils.MAX_ASR_INPUT_SECONDS
        self._most_uncut_samples = uncut_seconds * RATE

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        together = {}
        for row, request in enumerate(requests):
            refusal = _refusal(request)
            if refusal:
                outcomes[row] = Failure(refusal)
            elif self._live:
                outcomes[row] = self._decoder.stream(request, self._live)
            elif len(request.samples) > self._most_uncut_samples:
                outcomes[row] = self._decoder.decode([request])[0]
            else:
                together[row] = request
        if together:
            outcomes.update(zip(together, self._in_one_batch(list(together.values())), strict=True))
        return [outcomes[row] for row in range(len(requests))]

    def _in_one_batch(self, requests: Sequence[Request]) -> list[Recognition]:
        if self._qwen:
            return recognize(QwenBatch(self._qwen, requests), requests)
        return self._decoder.decode(requests)


def _refusal(request: Request) -> str | None:
    if len(request.samples) <= _TOO_FEW_SAMPLES:
        return f"{len(request.samples)} samples are too few for Qwen3-ASR. Lengthen or remove the clip"
    return language_refusal(request)
