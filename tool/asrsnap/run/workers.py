"""Workers on this machine: a loaded model in this process, or several in processes of their own."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

from asrsnap.audio.samples import RATE
from asrsnap.cores import usable_cores
from asrsnap.engines.base import Engine, Failure, Outcome, Request
from asrsnap.engines.children import ProcessDied
from asrsnap.engines.gpus import visible_gpus
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.run.hosting import Hosted
from asrsnap.run.jobs import Batch, Job, Result
from asrsnap.settings import Model
from asrsnap.wording import cause, printable

_OUT_OF_MEMORY = ("out of memory", "allocate memory")  # model libraries raise a plain RuntimeError that says so
_MOST_HANGS = 3  # in a row, after which the rest of the clips are not worth waiting for

_MOST_DEATHS = 5  # in a row, with no batch done in between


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


def shared_batch_size(engine: Engine, *, jobs: int, workers: int) -> int:
    """The batch size for several workers. An engine that takes all it can get must leave some for the others."""
    return math.ceil(jobs / workers) if engine.takes_all else engine.batch_size


class InProcess:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._worker = Worker(engine)

    def batch_size(self, jobs: int) -> int:
        return 1 if self._engine.takes_all else self._engine.batch_size

    def map(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        if not self._engine.takes_all:
            for batch in batches:
                yield batch.results(self._worker(batch.requests))
            return
        for _, same_seed in groupby(batches, key=lambda batch: batch.seed):  # a clip's id is there once for each seed
            yield from self._all_at_once(same_seed)

    def _all_at_once(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        """Feed every batch to one call of the engine, keeping none of their samples."""
        jobs: dict[str, Job] = {}
        undecodable: list[Result] = []

        def requests() -> Iterator[Request]:
            for batch in batches:
                jobs.update({job.clip.id: job for job in batch.jobs})
                undecodable.extend(batch.undecodable)
                yield from batch.requests

        for clip, outcome in self._worker.stream(requests()):
            yield [Result(jobs[clip], outcome)]
        yield undecodable

    def close(self) -> None:
        self._worker.close()


@dataclass(frozen=True)
class _Attempt:
    place: int  # of the process
    batch: Batch
    is_retry: bool = False


class Processes:
    """A process is started for its first batch, and started again if it dies."""

    def __init__(self, engine: Engine, count: int) -> None:
        self._engine = engine
        self._count = count
        self._processes: dict[int, Hosted] = {}  # by place
        self._threads = ThreadPoolExecutor(count)  # each waits on one process
        self._deaths = 0

    def batch_size(self, jobs: int) -> int:
        return shared_batch_size(self._engine, jobs=jobs, workers=self._count)

    def map(self, batches: Iterable[Batch]) -> Iterator[list[Result]]:
        source = iter(batches)
        idle = list(range(self._count))
        busy: dict[Future[list[Outcome]], _Attempt] = {}
        try:
            while True:
                for place, batch in zip(idle.copy(), source, strict=False):
                    idle.remove(place)
                    self._begin(_Attempt(place, batch), busy)
                if not busy:
                    return
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    attempt = busy.pop(future)
                    outcomes = self._outcomes(future, attempt)
                    if outcomes is None:
                        self._begin(_Attempt(attempt.place, attempt.batch, is_retry=True), busy)
                    else:
                        idle.append(attempt.place)
                        yield attempt.batch.results(outcomes)
        finally:
            self._stop([attempt.place for attempt in busy.values()])

    def _begin(self, attempt: _Attempt, busy: dict[Future[list[Outcome]], _Attempt]) -> None:
        if attempt.place not in self._processes:
            make = partial(_make_worker, self._engine.name, self._engine.model, self._engine.root)
            self._processes[attempt.place] = Hosted(make, variables=self._variables(attempt.place))
        process = self._processes[attempt.place]
        busy[self._threads.submit(process.call, "__call__", attempt.batch.requests)] = attempt

    def _outcomes(self, future: Future[list[Outcome]], attempt: _Attempt) -> list[Outcome] | None:
        """The batch's outcomes, or None if its process died and it is worth another try."""
        try:
            outcomes = future.result()
        except ProcessDied as death:
            del self._processes[attempt.place]
            self._deaths += 1
            if self._deaths > _MOST_DEATHS:
                raise AsrsnapError(f"Workers keep dying ({death}). Is memory short? Try fewer --workers.") from None
            if attempt.is_retry:
                return [Failure(f"its worker process died twice ({death})")] * len(attempt.batch.requests)
            return None
        self._deaths = 0
        return outcomes

    def _variables(self, place: int) -> dict[str, str]:
        """Gives a process its share of the cores, and a GPU in turn."""
        cores = max(1, usable_cores() // self._count)
        variables = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(cores))}
        gpus = visible_gpus()
        if gpus:
            variables["CUDA_VISIBLE_DEVICES"] = gpus[place % len(gpus)]
        return variables

    def _stop(self, places: list[int]) -> None:
        with ThreadPoolExecutor(self._count) as threads:  # together, since each may take its time
            for place in places:
                threads.submit(self._processes.pop(place).close)

    def close(self) -> None:
        self._stop(list(self._processes))
        self._threads.shutdown(cancel_futures=True)


def _make_worker(name: str, model: Model, root: Path) -> Worker:
    return Worker(make_engine(name, model, root))
