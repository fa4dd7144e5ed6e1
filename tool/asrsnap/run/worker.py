"""One loaded model, and what to do when a batch fails."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from asrsnap.corpus.audio import RATE
from asrsnap.engines.protocol import Engine, Failure, Outcome, Request
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause, printable

_OUT_OF_MEMORY = ("out of memory", "allocate memory")  # model libraries raise a plain RuntimeError that says so
_MOST_HANGS = 3  # in a row, after which the rest of the clips are not worth waiting for


class Worker:
    """Call it with any number of requests. It loads the model first, and no clip's failure fails another."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._is_loaded = False
        self._hangs = 0
        self._batch_size = engine.batch_size  # lowered for good once memory has run out

    def load(self) -> None:
        if not self._is_loaded:
            self.engine.load()
            self._is_loaded = True

    def close(self) -> None:
        self.engine.close()

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        while len(outcomes) < len(requests):
            self.load()
            start = len(outcomes)
            outcomes += self._attempt(requests[start : start + self._batch_size])
        return outcomes

    def stream(self, requests: Iterable[Request]) -> Iterator[tuple[str, Outcome]]:
        """Each clip's id and outcome as it comes, from an engine that takes all its clips at once."""
        lengths: dict[str, int] = {}

        def measured() -> Iterator[Request]:
            for request in requests:
                lengths[request.id] = len(request.samples)
                yield request

        self.load()
        last = time.perf_counter()
        for clip, outcome in self.engine.transcribe_all(measured()):
            yield clip, _timed(outcome, samples=lengths[clip], seconds=time.perf_counter() - last)
            last = time.perf_counter()

    def _attempt(self, requests: Sequence[Request]) -> list[Outcome]:
        """Transcribe one batch; if that raises, each half of it."""
        started = time.perf_counter()
        try:
            outcomes = self.engine.transcribe(requests)
        except AsrsnapError:
            raise
        except Exception as error:
            reason = cause(error)
            is_memory_short = isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY)
        else:
            seconds = (time.perf_counter() - started) / len(requests)
            self._stop_if_hanging(requests, outcomes)
            return [
                _timed(outcome, samples=len(request.samples), seconds=seconds)
                for request, outcome in zip(requests, outcomes, strict=True)
            ]
        # Retried out here: within the handler, the traceback would still hold the failed batch's tensors.
        if len(requests) == 1:
            return [Failure(reason)]
        half = len(requests) // 2
        if is_memory_short:
            self._batch_size = half
        return self(requests[:half]) + self(requests[half:])

    def _stop_if_hanging(self, requests: Sequence[Request], outcomes: Sequence[Outcome]) -> None:
        for request, outcome in zip(requests, outcomes, strict=True):
            if not isinstance(outcome, Failure) or not outcome.hung:
                self._hangs = 0
                continue
            self._hangs += 1
            if self._hangs >= _MOST_HANGS:
                raise AsrsnapError(
                    f"{self.engine.name} hung on {self._hangs} clips in a row, so the run was stopped. "
                    f"The last was {printable(request.id)}: {outcome.reason}."
                )


def _timed(outcome: Outcome, *, samples: int, seconds: float) -> Outcome:
    """The outcome with its audio's duration, and with these seconds unless the engine timed it itself."""
    if isinstance(outcome, Failure):
        return outcome
    telemetry = outcome.telemetry
    timed = replace(telemetry, seconds=telemetry.seconds or seconds, duration=round(samples / RATE, 3))
    return replace(outcome, telemetry=timed)
