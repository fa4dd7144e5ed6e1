"""One loaded model, and what to do when a batch fails."""

import time
from collections.abc import Sequence
from dataclasses import replace

from asrsnap.corpus.audio import RATE
from asrsnap.engines.protocol import Engine, Failure, Outcome, Request
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.wording import cause


class Worker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._loaded = False
        self._fits = engine.batch_size  # lowered for good once memory has run out

    def load(self) -> None:
        if not self._loaded:
            self.engine.load()
            self._loaded = True

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        self.load()
        outcomes: list[Outcome] = []
        while len(outcomes) < len(requests):
            outcomes += self._attempt(requests[len(outcomes) : len(outcomes) + self._fits])
        return outcomes

    def _attempt(self, requests: Sequence[Request]) -> list[Outcome]:
        started = time.perf_counter()
        try:
            outcomes = self.engine.transcribe(requests)
        except AsrsnapError:
            raise
        except Exception as error:
            reason, no_memory = cause(error), _is_out_of_memory(error)
        else:
            each = (time.perf_counter() - started) / len(requests)
            return [
                _timed(outcome, request, each) if isinstance(outcome, Recognition) else outcome
                for request, outcome in zip(requests, outcomes, strict=True)
            ]
        # Retried out here: within the handler, the traceback would still hold the failed batch's tensors.
        if len(requests) == 1:
            return [Failure(reason)]
        half = len(requests) // 2
        if no_memory:
            self._fits = half
        return self(requests[:half]) + self(requests[half:])


def _timed(recognition: Recognition, request: Request, seconds: float) -> Recognition:
    """The recognition with its audio's duration, and with these seconds unless the engine timed it itself."""
    telemetry = replace(
        recognition.telemetry,
        seconds=recognition.telemetry.seconds or seconds,
        duration=round(len(request.samples) / RATE, 3),
    )
    return replace(recognition, telemetry=telemetry)


def _is_out_of_memory(error: Exception) -> bool:
    # torch has a class for this only on CUDA; elsewhere it is a RuntimeError with one of these phrases.
    return isinstance(error, MemoryError) or any(words in str(error) for words in ("out of memory", "allocate memory"))
