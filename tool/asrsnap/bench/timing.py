"""Timing a model in a process of its own, so that nothing else's imports, memory or threads are counted."""

import math
import multiprocessing
import signal
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

import numpy as np
import psutil

from asrsnap.corpus.audio import RATE
from asrsnap.engines.protocol import Engine, Failure, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.run.worker import Worker
from asrsnap.settings.params import Model

T = TypeVar("T")
_MB = 2**20


@dataclass
class Measurements:
    figures: dict[str, list[float]] = field(default_factory=dict)
    errors: Counter[str] = field(default_factory=Counter)
    gpu: str = ""

    def add(self, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self.figures.setdefault(name, []).append(float(f"{value:.5g}"))


class Stopwatch:
    """One process with one model loaded and warmed up. What it measures goes into `into`."""

    def __init__(self, engine: Engine, requests: list[Request], loads: Sequence[int], into: Measurements) -> None:
        self._into, self._name = into, engine.name
        self._remote = hasattr(engine.options, "concurrency")  # then load time and memory would be the client's
        self._executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._watched: list[psutil.Process] = []
        self._peak = 0
        self._start = (engine.name, engine.model, engine.root, requests, loads)

    def __enter__(self) -> "Stopwatch":
        try:
            process = psutil.Process(self._call(_pid))
            self._watched = [process]
            seconds = self._call(_load, *self._start)
            self._watched += process.children(recursive=True)
            self._into.add({} if self._remote else {"load_time": seconds})
            self._call(_lap)  # the warm-up
        except BaseException:
            self._executor.shutdown()
            raise
        return self

    def lap(self) -> None:
        figures, errors = self._call(_lap)
        self._into.add(figures)
        self._into.errors += errors

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._executor:
            if kind is None and (gpu := self._call(_finish)):
                self._into.gpu = gpu[0]
                self._into.add({"gpu_memory": gpu[1] / _MB})
            self._into.add({} if self._remote else {"host_memory": self._peak / _MB})

    def _call(self, function: Callable[..., T], *arguments: object) -> T:
        future = self._executor.submit(function, *arguments)
        done = False
        while not done:
            done = bool(wait([future], timeout=0.05).done)
            with suppress(psutil.Error):
                self._peak = max(self._peak, sum(process.memory_info().rss for process in self._watched))
        try:
            return future.result()
        except BrokenProcessPool:
            raise AsrsnapError(f"{self._name}: the process being timed died. Is memory short?") from None


class _Subject:
    def __init__(self, name: str, model: Model, root: Path, requests: list[Request], loads: Sequence[int]) -> None:
        options = make_engine(name, model, root).options
        self._knob = next((knob for knob in ("concurrency", "batch_size") if hasattr(options, knob)), None)
        self._requests = requests
        self._loads = {f"@{load}": load for load in loads} | {"": getattr(options, self._knob)} if self._knob else {}
        # A retry would hide the very errors that are being counted.
        changes = {"retries": 0} if self._knob == "concurrency" else {}
        changes |= {self._knob: max(self._loads.values())} if self._knob else {}
        self.worker = Worker(make_engine(name, model.model_copy(update={"options": model.options | changes}), root))

    def lap(self) -> tuple[dict[str, float], Counter[str]]:
        timed = [(request, *self._timed([[request]])) for request in self._requests]
        done = [(request, seconds, one) for request, seconds, (one,) in timed if isinstance(one, Recognition)]
        outcomes = [one for _, _, (one,) in timed]
        if not done or (len(done) < len(timed) and self._knob != "concurrency"):
            request, failure = next((r, one) for r, _, (one,) in timed if isinstance(one, Failure))
            raise AsrsnapError(f"{self.worker.engine.name} / {request.id}: {failure.reason}.")
        latencies = [seconds for _, seconds, _ in done]
        figures = {
            "latency_median": median(latencies),
            "latency_p95": float(np.percentile(latencies, 95)),
            "real_time_factor": sum(latencies) * RATE / sum(len(request.samples) for request, _, _ in done),
        }
        if tokens := sum(one.telemetry.tokens or 0 for _, _, one in done):
            figures["tokens_per_second"] = tokens / sum(latencies)
        if firsts := [
            one.telemetry.first_text_seconds for _, _, one in done if one.telemetry.first_text_seconds is not None
        ]:
            figures["first_text"] = median(firsts)
        under = {load: self._under(load) for load in set(self._loads.values())}
        for suffix, load in self._loads.items():
            seconds, results = under[load]
            good = [one for one in results if isinstance(one, Recognition)]
            figures[f"throughput{suffix}"] = sum(one.telemetry.duration or 0 for one in good) / seconds
            figures |= {f"success_rate{suffix}": len(good) / len(results)} if self._knob == "concurrency" else {}
        outcomes += [one for _, results in under.values() for one in results]
        return figures, Counter(one.reason.partition(":")[0] for one in outcomes if isinstance(one, Failure))

    def _under(self, load: int) -> tuple[float, list[Outcome]]:
        rounds = 2 if self._knob == "concurrency" else 1
        requests = sorted(
            self._requests * math.ceil(rounds * load / len(self._requests)), key=lambda r: -len(r.samples)
        )
        if self._knob == "concurrency":
            return self._timed([[request] for request in requests], threads=load)
        return self._timed([requests[at : at + load] for at in range(0, len(requests), load)])

    def _timed(self, batches: list[list[Request]], threads: int = 0) -> tuple[float, list[Outcome]]:
        with ThreadPoolExecutor(threads or 1) as pool:
            started = time.perf_counter()
            results = list(pool.map(self.worker, batches) if threads else map(self.worker, batches))
            return time.perf_counter() - started, [one for batch in results for one in batch]


_subjects: list[_Subject] = []  # in the timed process, its one model


def _pid() -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(psutil.Process().pid)


def _load(name: str, model: Model, root: Path, requests: list[Request], loads: Sequence[int]) -> float:
    _subjects.append(_Subject(name, model, root, requests, loads))
    started = time.perf_counter()
    _subjects[0].worker.load()
    return time.perf_counter() - started


def _lap() -> tuple[dict[str, float], Counter[str]]:
    return _subjects[0].lap()


def _finish() -> tuple[str, int] | None:
    gpu = _subjects[0].worker.engine.gpu()
    _subjects[0].worker.engine.close()
    return gpu
