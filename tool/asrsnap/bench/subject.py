"""The model that is being timed, in the process that holds nothing else."""

import math
import os
import sys
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Engine, Failure, Outcome, Request
from asrsnap.engines.fingerprint import relative_name
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import is_installed
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.run.workers import Worker
from asrsnap.settings import Model

_ROUNDS_PER_CONNECTION = 2  # so that a server is measured while it is full, and not only as it fills
_SLACK_SECONDS = 0.5  # by which a stream among others may finish later than one alone, and still keep up
_SLOW_PERCENTILE = 90


class _Timed(NamedTuple):
    seconds: float
    outcomes: list[Outcome]


def is_server(engine: Engine) -> bool:
    return hasattr(engine.options, "concurrency")


class Subject:
    """`levels` are the batch sizes or concurrencies to measure at, besides the model's own.

    `root` is where the model's files are: the `project` itself, or a checkout of one of its revisions.
    """

    def __init__(
        self, name: str, model: Model, root: Path, *, project: Path, requests: list[Request], levels: Sequence[int]
    ) -> None:
        if root != project:
            _import_from_checkout(root, project)
        engine = make_engine(name, model, root)
        self._requests = requests
        self._is_server = is_server(engine)
        self._levels = {"": len(requests)} if engine.takes_all else {}  # by the suffix of their figures' names
        # Retrying, or giving up, would hide the very errors that are counted.
        changed: dict[str, Any] = {"retries": 0, "max_failures": None} if self._is_server else {}
        option = "concurrency" if self._is_server else "batch_size"
        if hasattr(engine.options, option):
            self._levels = {f"@{level}": level for level in levels} | {"": getattr(engine.options, option)}
            changed[option] = max(self._levels.values())
        self._worker = Worker(make_engine(name, model.model_copy(update={"options": model.options | changed}), root))

    def load(self) -> float:
        """Load the model, and give the seconds that it took."""
        started = time.perf_counter()
        self._worker.load()
        return time.perf_counter() - started

    def lap(self) -> tuple[dict[str, float], Counter[str]]:
        """One measurement of every figure, and the failed requests by the start of their reason, such as "HTTP 503"."""
        alone = [self._in_batches([request], size=1) for request in self._requests]
        one_by_one = [timed.outcomes[0] for timed in alone]
        self._require_transcripts(one_by_one)
        figures = _latency_figures(self._requests, alone)
        at_level = {level: self._at_level(level) for level in set(self._levels.values())}
        for suffix, level in self._levels.items():
            seconds, outcomes = at_level[level]
            done = _telemetries(outcomes)
            figures[f"throughput{suffix}"] = sum(one.duration or 0 for one in done) / seconds
            if self._is_server:
                figures[f"success_rate{suffix}"] = len(done) / len(outcomes)
        at_once = {level: timed.outcomes for level, timed in at_level.items() if self._is_server}
        figures |= live_figures(one_by_one, at_once, real_time_factor=figures["real_time_factor"])
        failures = [one for timed in [*alone, *at_level.values()] for one in timed.outcomes if isinstance(one, Failure)]
        return figures, Counter(failure.reason.partition(":")[0] for failure in failures)

    def gpu(self) -> tuple[str, int] | None:
        return self._worker.engine.gpu()

    def close(self) -> None:
        self._worker.close()

    def _require_transcripts(self, outcomes: list[Outcome]) -> None:
        """Only a server may fail some clips, and no model all."""
        name = self._worker.engine.name
        doubts = [outcome.doubt for outcome in outcomes if isinstance(outcome, Recognition)]
        for request, outcome in zip(self._requests, outcomes, strict=True):
            if isinstance(outcome, Failure) and not (self._is_server and doubts):
                raise AsrsnapError(f"{name} / {request.id}: {outcome.reason}.")
        if all(doubts):
            raise AsrsnapError(f"{name}: {doubts[0]}.")

    def _at_level(self, level: int) -> _Timed:
        """The workload is repeated until it fills the level, and sent longest first."""
        least = _ROUNDS_PER_CONNECTION * level if self._is_server else level
        requests = self._requests * math.ceil(least / len(self._requests))
        requests.sort(key=lambda request: -len(request.samples))
        if not self._is_server:
            return self._in_batches(requests, size=level)
        with ThreadPoolExecutor(level) as pool:
            started = time.perf_counter()
            outcomes = [outcome for (outcome,) in pool.map(self._worker, [[request] for request in requests])]
            return _Timed(time.perf_counter() - started, outcomes)

    def _in_batches(self, requests: list[Request], *, size: int) -> _Timed:
        batches = [requests[start : start + size] for start in range(0, len(requests), size)]
        started = time.perf_counter()
        outcomes = [outcome for batch in batches for outcome in self._worker(batch)]
        return _Timed(time.perf_counter() - started, outcomes)


def _import_from_checkout(checkout: Path, project: Path) -> None:
    """An editable install, or PYTHONPATH, leads to today's source. The model's processes must get the checkout's."""
    twins = [checkout / relative_name(Path(entry), project) for entry in sys.path if not is_installed(entry)]
    own = [str(twin) for twin in twins if twin.is_dir() and str(twin.resolve()) not in sys.path]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*own, os.environ.get("PYTHONPATH")]))


def _telemetries(outcomes: Sequence[Outcome]) -> list[Telemetry]:
    """Those of the requests that did not fail."""
    return [outcome.telemetry for outcome in outcomes if isinstance(outcome, Recognition)]


def _latency_figures(requests: list[Request], alone: list[_Timed]) -> dict[str, float]:
    done = [(request, timed) for request, timed in zip(requests, alone, strict=True) if _telemetries(timed.outcomes)]
    latencies = [timed.seconds for _, timed in done]
    telemetries = _telemetries([timed.outcomes[0] for timed in alone])
    figures = {
        "latency_median": median(latencies),
        "latency_p95": float(np.percentile(latencies, 95)),
        "real_time_factor": sum(latencies) * RATE / sum(len(request.samples) for request, _ in done),
    }
    if tokens := sum(one.tokens or 0 for one in telemetries):
        figures["tokens_per_second"] = tokens / sum(latencies)
    if first_texts := [one.first_text_seconds for one in telemetries if one.first_text_seconds is not None]:
        figures["first_text"] = median(first_texts)
    return figures


def live_figures(
    alone: Sequence[Outcome], at_once: Mapping[int, Sequence[Outcome]], *, real_time_factor: float
) -> dict[str, float]:
    """Empty for a model that is not live. `at_once` has a server's outcomes by the number of open connections.

    A model on this machine is fed as fast as it listens, so its streams are those that it could serve in turns.
    """
    waits = _final_text_seconds(alone)
    if not waits:
        return {}
    allowed_seconds = np.percentile(waits, _SLOW_PERCENTILE) + _SLACK_SECONDS
    streams = 1 if at_once else 1 / real_time_factor
    for level, outcomes in sorted(at_once.items()):
        has_failed = any(isinstance(outcome, Failure) for outcome in outcomes)
        if has_failed or np.percentile(_final_text_seconds(outcomes), _SLOW_PERCENTILE) > allowed_seconds:
            break
        streams = level
    return {"final_text": median(waits), "streams": streams}


def _final_text_seconds(outcomes: Sequence[Outcome]) -> list[float]:
    return [one.final_text_seconds for one in _telemetries(outcomes) if one.final_text_seconds is not None]
