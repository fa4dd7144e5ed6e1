"""Choosing how Whisper decodes each clip of a batch."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from asrsnap.engines.local.confirming import recognize
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.engines.transformers.options import TransformersOptions
from asrsnap.engines.transformers.whisper.model import WINDOW_SAMPLES, Whisper
from asrsnap.engines.transformers.whisper.sequential import decode_sequentially
from asrsnap.engines.transformers.whisper.window import WindowBatch


class WhisperRecognizer:
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self.whisper = Whisper(folder, device, options)
        self.model = self.whisper.model

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        rows_by_context = defaultdict(list)  # `generate` takes one prompt for a whole batch
        for row, request in enumerate(requests):
            if request.language and not self.whisper.prompts.knows(request.language):
                reason = f"this Whisper cannot be forced to {request.language}. Leave `options.language` out"
                outcomes[row] = Failure(reason)
            elif len(request.samples) > WINDOW_SAMPLES:
                outcomes[row] = decode_sequentially(self.whisper, request)
            else:
                rows_by_context[request.context].append(row)
        for rows in rows_by_context.values():
            group = [requests[row] for row in rows]
            outcomes.update(zip(rows, recognize(WindowBatch(self.whisper, group), group), strict=True))
        return [outcomes[row] for row in range(len(requests))]
