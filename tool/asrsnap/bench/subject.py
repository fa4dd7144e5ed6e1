"""The model that is being timed, in the process that holds nothing else."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import psutil

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Engine, Failure, Outcome, Request
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.run.workers import Worker
from asrsnap.settings import Model

_ROUNDS_PER_CONNECTION = 2  # so that a server is measured while it is full, and not only as it fills

_SLACK_SECONDS = 0.5  # by which a stream among others may finish later than one alone, and still keep up
_PERCENTILE = 90

_SAMPLE_SECONDS = 0.05


class Load(Enum):
    """How an engine is given more than one clip at a time. The value is the option that says how many."""

    CONCURRENT = "concurrency"
    BATCHED = "batch_size"


class Lap(NamedTuple):
    """One measurement of every figure."""

    figures: dict[str, float]
    errors: Counter[str]  # failed requests, by kind


class _Timed(NamedTuple):
    seconds: float
    outcomes: list[Outcome]


class _Call(NamedTuple):
    """One clip that was transcribed alone."""

    seconds: float
    samples: int
    recognition: Recognition


def load_of(engine: Engine) -> Load | None:
    return next((load for load in Load if hasattr(engine.options, load.value)), None)


class Subject:
    """`levels` are the batch sizes or concurrencies to measure at, besides the model's own."""

    def __init__(self, name: str, model: Model, root: Path, *, requests: list[Request], levels: Sequence[int]) -> None:
        configured = make_engine(name, model, root)
        self._requests = requests
        self._load = load_of(configured)
        self._levels: dict[str, int] = {}  # by the suffix of their figures' names
        changed: dict[str, Any] = {}
        if self._load:
            self._levels = {f"@{level}": level for level in levels}
            self._levels[""] = getattr(configured.options, self._load.value)
            changed[self._load.value] = max(self._levels.values())
        elif configured.takes_all:
            self._levels[""] = len(requests)
        if self._load is Load.CONCURRENT:
            changed |= {"retries": 0, "max_failures": None}  # either would hide the very errors that are counted
        self._worker = Worker(make_engine(name, model.model_copy(update={"options": model.options | changed}), root))

    def start(self) -> None:
        """Does nothing, and so shows that the process has started."""

    def load(self) -> float:
        """Load the model, and give the seconds that it took."""
        started = time.perf_counter()
        self._worker.load()
        return time.perf_counter() - started

    def lap(self) -> Lap:
        alone = [self._in_turn([[request]]) for request in self._requests]
        figures = _latency_figures(self._calls(alone))
        at_level = {level: self._at_level(level) for level in set(self._levels.values())}
        for suffix, level in self._levels.items():
            seconds, outcomes = at_level[level]
            done = [outcome for outcome in outcomes if isinstance(outcome, Recognition)]
            figures[f"throughput{suffix}"] = sum(one.telemetry.duration or 0 for one in done) / seconds
            if self._load is Load.CONCURRENT:
                figures[f"success_rate{suffix}"] = len(done) / len(outcomes)
        at_once = {level: timed.outcomes for level, timed in at_level.items() if self._load is Load.CONCURRENT}
        one_by_one = [outcome for timed in alone for outcome in timed.outcomes]
        figures |= live_figures(one_by_one, at_once, real_time_factor=figures["real_time_factor"])
        return Lap(figures, _errors_by_kind([*alone, *at_level.values()]))

    def gpu(self) -> tuple[str, int] | None:
        return self._worker.engine.gpu()

    def close(self) -> None:
        self._worker.close()

    def _calls(self, alone: list[_Timed]) -> list[_Call]:
        """The calls that gave a transcript. Only a server may fail some, and no model all."""
        name = self._worker.engine.name
        calls, failures = [], []
        for request, (seconds, (outcome,)) in zip(self._requests, alone, strict=True):
            if isinstance(outcome, Failure):
                failures.append(f"{name} / {request.id}: {outcome.reason}.")
            else:
                calls.append(_Call(seconds, len(request.samples), outcome))
        if failures and (self._load is not Load.CONCURRENT or not calls):
            raise AsrsnapError(failures[0])
        if all(call.recognition.doubt for call in calls):
            raise AsrsnapError(f"{name}: {calls[0].recognition.doubt}.")
        return calls

    def _at_level(self, level: int) -> _Timed:
        if self._load is Load.CONCURRENT:
            return self._at_once(self._at_least(_ROUNDS_PER_CONNECTION * level), threads=level)
        requests = self._at_least(level)
        return self._in_turn([requests[start : start + level] for start in range(0, len(requests), level)])

    def _at_least(self, count: int) -> list[Request]:
        """The workload, repeated until it has this many requests, longest first."""
        repeated = self._requests * math.ceil(count / len(self._requests))
        return sorted(repeated, key=lambda request: -len(request.samples))

    def _in_turn(self, batches: list[list[Request]]) -> _Timed:
        started = time.perf_counter()
        outcomes = [outcome for batch in batches for outcome in self._worker(batch)]
        return _Timed(time.perf_counter() - started, outcomes)

    def _at_once(self, requests: list[Request], *, threads: int) -> _Timed:
        with ThreadPoolExecutor(threads) as pool:
            started = time.perf_counter()
            outcomes = [outcome for (outcome,) in pool.map(self._worker, [[request] for request in requests])]
            return _Timed(time.perf_counter() - started, outcomes)


def _latency_figures(calls: list[_Call]) -> dict[str, float]:
    latencies = [call.seconds for call in calls]
    telemetries = [call.recognition.telemetry for call in calls]
    figures = {
        "latency_median": median(latencies),
        "latency_p95": float(np.percentile(latencies, 95)),
        "real_time_factor": sum(latencies) * RATE / sum(call.samples for call in calls),
    }
    tokens = sum(telemetry.tokens or 0 for telemetry in telemetries)
    if tokens:
        figures["tokens_per_second"] = tokens / sum(latencies)
    first_texts = [one.first_text_seconds for one in telemetries if one.first_text_seconds is not None]
    if first_texts:
        figures["first_text"] = median(first_texts)
    return figures


def _errors_by_kind(timings: Iterable[_Timed]) -> Counter[str]:
    """A failure's kind is the start of its reason, such as "HTTP 503"."""
    failures = [outcome for timed in timings for outcome in timed.outcomes if isinstance(outcome, Failure)]
    return Counter(failure.reason.partition(":")[0] for failure in failures)


def live_figures(
    alone: Sequence[Outcome], at_once: Mapping[int, Sequence[Outcome]], *, real_time_factor: float
) -> dict[str, float]:
    """Empty for a model that is not live. `at_once` has a server's outcomes by the number of open connections.

    A model on this machine is fed as fast as it listens, so its streams are those that it could serve in turns.
    """
    waits = _final_text_seconds(alone)
    if not waits:
        return {}
    streams = _most_keeping_up(at_once, _slow_end(waits) + _SLACK_SECONDS) if at_once else 1 / real_time_factor
    return {"final_text": median(waits), "streams": streams}


def _most_keeping_up(at_once: Mapping[int, Sequence[Outcome]], allowed_seconds: float) -> int:
    most = 1
    for level, outcomes in sorted(at_once.items()):
        has_failed = any(isinstance(outcome, Failure) for outcome in outcomes)
        if has_failed or _slow_end(_final_text_seconds(outcomes)) > allowed_seconds:
            break
        most = level
    return most


def _final_text_seconds(outcomes: Sequence[Outcome]) -> list[float]:
    waits = [outcome.telemetry.final_text_seconds for outcome in outcomes if not isinstance(outcome, Failure)]
    return [seconds for seconds in waits if seconds is not None]


def _slow_end(waits: list[float]) -> float:
    return float(np.percentile(waits, _PERCENTILE))


class PeakMemory:
    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._process = psutil.Process(pid)
        self._descendants: list[psutil.Process] = []

    @contextmanager
    def sampling(self, *, find_descendants: bool) -> Iterator[None]:
        """Take samples during the block. Looking for new descendants takes time, and would disturb a timed one."""
        is_done = threading.Event()

        def sample_until_done() -> None:
            while not is_done.wait(_SAMPLE_SECONDS):
                self._sample(find_descendants)

        sampler = threading.Thread(target=sample_until_done, daemon=True)
        sampler.start()
        try:
            yield
        finally:
            is_done.set()
            sampler.join()
        self._sample(find_descendants)

    def _sample(self, find_descendants: bool) -> None:
        if find_descendants:
            with suppress(psutil.Error):
                self._descendants = self._process.children(recursive=True)
        held = 0
        for process in [self._process, *self._descendants]:
            with suppress(psutil.Error):
                held += process.memory_info().rss
        self.bytes = max(self.bytes, held)
