"""Where a model runs on this machine: in this process, or in several of its own."""

import math
import os
import queue
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from asrsnap.cores import usable_cores, visible_gpus
from asrsnap.engines.base import Digest, Engine, Failure, Outcome, Request
from asrsnap.engines.children import Conversation, ProcessDied
from asrsnap.engines.fingerprint import code_changes, own_code
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import LoadedCode, Provenance
from asrsnap.settings import Model
from asrsnap.signals import stopping_like_ctrl_c
from asrsnap.wording import cause, printable

Batch = list[tuple[str, Request]]  # each with its job's key; they all have the same seed
Outcomes = dict[str, Outcome]  # by job's key

_OUT_OF_MEMORY = ("out of memory", "allocate memory")  # model libraries raise a plain RuntimeError that says so
_MOST_HANGS = 3  # in a row, after which the rest of the clips are not worth waiting for
_MOST_DEATHS = 5  # in a row, with no batch done in between
_MOST_BATCHES_AT_ONCE = 4096
_RECOUNT_SECONDS = 10  # how soon a worker that joins a cluster gets work
GRACE_SECONDS = 2  # for a process to close its model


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
            outcomes += self._attempt(requests[len(outcomes) : len(outcomes) + self._batch_size])
        return outcomes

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
            return [_timed(one, request.seconds, seconds) for request, one in zip(requests, outcomes, strict=True)]
        # Retried out here: within the handler, the traceback would still hold the failed batch's tensors.
        if len(requests) == 1:
            return [Failure(reason)]
        half = len(requests) // 2
        if is_memory_short:
            self._batch_size = half
        return self(requests[:half]) + self(requests[half:])

    def _stop_if_hanging(self, requests: Sequence[Request], outcomes: Sequence[Outcome]) -> None:
        for request, outcome in zip(requests, outcomes, strict=True):
            self._hangs = self._hangs + 1 if isinstance(outcome, Failure) and outcome.hung else 0
            if isinstance(outcome, Failure) and self._hangs >= _MOST_HANGS:
                raise AsrsnapError(
                    f"{self.engine.name} hung on {self._hangs} clips in a row, so the run was stopped. "
                    f"The last was {printable(request.id)}: {outcome.reason}."
                )


def _timed(outcome: Outcome, duration: float, seconds: float) -> Outcome:
    """The outcome with its audio's duration, and with the seconds that it took unless the engine timed it itself."""
    if isinstance(outcome, Failure):
        return outcome
    telemetry = replace(outcome.telemetry, seconds=outcome.telemetry.seconds or seconds, duration=round(duration, 3))
    return replace(outcome, telemetry=telemetry)


class Pool:
    """The workers of one model, which here is a single one in this process. The model loads with its first batch."""

    elsewhere = False

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._worker = Worker(engine)

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        """What the workers would transcribe with now."""
        return self._engine.provenance(digest, online=online)

    def own_code(self) -> str:
        """The fingerprint of the workers' asrsnap."""
        return own_code()

    def code_changes(self, code: LoadedCode, digest: Digest) -> list[str]:
        """What of this code is otherwise for the workers now."""
        return code_changes(code, self._engine.root, digest)

    def batch_size(self, jobs: int) -> int:
        """How many jobs to put in a batch, when there are this many to do."""
        return 1 if self._engine.takes_all else self._engine.batch_size

    def map(self, batches: Iterable[Batch]) -> Iterator[Outcomes]:
        """Outcomes as they come, in any order. Only a few batches are taken ahead, so that memory stays flat."""
        if not self._engine.takes_all:
            yield from map(self._outcomes, batches)
            return
        for _, same_seed in groupby(chain.from_iterable(batches), key=lambda keyed: keyed[1].seed):
            yield from self._all_at_once(same_seed)  # a clip's id is there once for each seed

    def close(self) -> None:
        """Stop the workers, busy or not."""
        self._worker.close()

    def _outcomes(self, batch: Batch) -> Outcomes:
        keys, requests = zip(*batch, strict=True)
        return dict(zip(keys, self._transcribe(requests), strict=True))

    def _transcribe(self, requests: Sequence[Request]) -> list[Outcome]:
        return self._worker(requests)

    def _all_at_once(self, keyed: Iterable[tuple[str, Request]]) -> Iterator[Outcomes]:
        """Feed every request to one call of the engine, keeping none of their samples."""
        sent: dict[str, tuple[str, float]] = {}  # the key and the duration, by clip id

        def requests() -> Iterator[Request]:
            for key, request in keyed:
                sent[request.id] = key, request.seconds
                yield request

        self._worker.load()
        last = time.perf_counter()
        for clip, outcome in self._engine.transcribe_all(requests()):
            key, duration = sent[clip]
            yield {key: _timed(outcome, duration, time.perf_counter() - last)}
            last = time.perf_counter()


class ParallelPool(Pool):
    """Workers in other processes. A subclass overrides `_transcribe`, and each batch waits for it on a thread."""

    batches_per_worker = 1

    def __init__(self, engine: Engine, count: Callable[[], int]) -> None:
        super().__init__(engine)
        self._count = count
        self._threads = ThreadPoolExecutor(_MOST_BATCHES_AT_ONCE)

    def batch_size(self, jobs: int) -> int:
        """An engine that takes all it can get must leave some for the other workers."""
        return math.ceil(jobs / self._count()) if self._engine.takes_all else self._engine.batch_size

    def map(self, batches: Iterable[Batch]) -> Iterator[Outcomes]:
        source = iter(batches)
        busy: set[Future[Outcomes]] = set()
        while True:
            room = max(0, self.batches_per_worker * self._count() - len(busy))
            busy |= {self._threads.submit(self._outcomes, batch) for batch in islice(source, room)}
            if not busy:
                return
            done, busy = wait(busy, _RECOUNT_SECONDS, FIRST_COMPLETED)
            yield from (future.result() for future in done)


class ProcessPool(ParallelPool):
    """A process is started for its first batch, and started again if it dies."""

    def __init__(self, engine: Engine, count: int) -> None:
        super().__init__(engine, lambda: count)
        self._processes: dict[int, Conversation] = {}  # by place
        self._idle: queue.LifoQueue[int] = queue.LifoQueue()
        for place in reversed(range(count)):
            self._idle.put(place)
        self._deaths = 0
        self._is_closed = False

    def _transcribe(self, requests: Sequence[Request], *, is_retry: bool = False) -> list[Outcome]:
        place = self._idle.get()
        try:
            outcomes: list[Outcome] = self._process(place).call("__call__", requests)
            self._deaths = 0
            return outcomes
        except ProcessDied as death:
            self._processes.pop(place, None)
            self._deaths += 1
            if self._deaths > _MOST_DEATHS:
                raise AsrsnapError(f"Workers keep dying ({death}). Is memory short? Try fewer --workers.") from None
            if is_retry or self._is_closed:
                return [Failure(f"its worker process died twice ({death})")] * len(requests)
        finally:
            self._idle.put(place)
        return self._transcribe(requests, is_retry=True)

    def _process(self, place: int) -> Conversation:
        """Each has its share of the cores, and a GPU in turn."""
        if place not in self._processes:
            cores, gpus = max(1, usable_cores() // self._count()), visible_gpus()
            variables = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(cores))}
            if gpus:
                variables["CUDA_VISIBLE_DEVICES"] = gpus[place % len(gpus)]
            make = partial(make_worker, self._engine.name, self._engine.model, self._engine.root)
            self._processes[place] = hosted(make, variables=variables)
        if self._is_closed:  # while this one was starting
            self._processes[place].close()
            raise AsrsnapError("The run is over.")
        return self._processes[place]

    def close(self) -> None:
        self._is_closed = True
        with self._threads:
            for process in list(self._processes.values()):
                self._threads.submit(process.close, grace=GRACE_SECONDS)  # together, since each may take its time


def make_worker(name: str, model: Model, root: Path) -> Worker:
    return Worker(make_engine(name, model, root))


def hosted(make: Callable[[], Any], *, variables: Mapping[str, str] | None = None) -> Conversation:
    """What `make()` gives in another process, such as a worker. `make` must pickle, and the object have `close`."""
    words = [sys.executable, "-P", "-c", f"from {__name__} import host; host()"]
    process = Conversation(words, folder=Path.cwd(), variables=variables)
    try:
        process.call("__init__", make)
    except BaseException:
        process.close()
        raise
    return process


def host() -> None:
    """The other end of `hosted`."""
    from asrsnap.engines.python.host import serve

    with suppress(KeyboardInterrupt, BrokenPipeError), stopping_like_ctrl_c(), ExitStack() as cleanup:
        serve(
            lambda make: cleanup.enter_context(closing(make())),
            lambda error: str(error) if isinstance(error, AsrsnapError) else cause(error),
        )
    sys.stdout.flush()
    os._exit(0)  # without waiting for a library's threads
