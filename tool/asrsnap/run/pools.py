"""Workers on this machine: in this process, or one process for each GPU."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from asrsnap.engines.local.devices import gpu_count
from asrsnap.engines.protocol import Engine, Failure, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.run.batches import Batch
from asrsnap.run.worker import Worker
from asrsnap.settings.params import Model

_MOST_DEATHS = 5  # in a row, with no batch done in between


class InProcess:
    def __init__(self, engine: Engine) -> None:
        self._worker = Worker(engine)

    def provenance(self) -> None:
        return None

    def map(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, list[Outcome]]]:
        return ((batch, self._worker(batch.requests) if batch.requests else []) for batch in batches)

    def close(self) -> None:
        self._worker.engine.close()


class Processes:
    def __init__(self, engine: Engine, count: int) -> None:
        self._engine, self._count = engine, count
        self._executors = [self._start(place) for place in range(count)]

    def _start(self, place: int) -> ProcessPoolExecutor:
        variables = {
            "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // self._count)))
        }
        if gpus := gpu_count():
            visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus))))
            variables["CUDA_VISIBLE_DEVICES"] = visible.split(",")[place % gpus]
        arguments = (variables, self._engine.name, self._engine.model, self._engine.root)
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _begin, arguments)

    def provenance(self) -> None:
        return None

    def map(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, list[Outcome]]]:
        source, idle, deaths = iter(batches), list(range(self._count)), 0
        busy: dict[Future[list[Outcome]], tuple[int, Batch, bool]] = {}
        while True:
            while idle and (batch := next(source, None)):
                place = idle.pop()
                busy[self._submit(place, batch)] = (place, batch, False)
            if not busy:
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                place, batch, retried = busy.pop(future)
                try:
                    outcomes, deaths = future.result(), 0
                except BrokenProcessPool:
                    if (deaths := deaths + 1) > _MOST_DEATHS:
                        raise AsrsnapError(
                            "Worker processes keep dying. Is memory short? Try fewer --workers."
                        ) from None
                    if not retried:
                        busy[self._submit(place, batch)] = (place, batch, True)
                        continue
                    outcomes = [Failure("its worker process died twice")] * len(batch.requests)
                idle.append(place)
                yield batch, outcomes

    def _submit(self, place: int, batch: Batch) -> Future[list[Outcome]]:
        try:
            return self._executors[place].submit(_work, batch.requests)
        except BrokenProcessPool:
            self._executors[place] = self._start(place)
            return self._executors[place].submit(_work, batch.requests)

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(cancel_futures=True)


_workers: list[Worker] = []  # in a worker process, its one worker


def _begin(variables: dict[str, str], name: str, model: Model, root: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback
    os.environ.update(variables)
    _workers.append(Worker(make_engine(name, model, root)))
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """A killed run must not leave a model holding the GPU."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(requests: list[Request]) -> list[Outcome]:
    return _workers[0](requests)
