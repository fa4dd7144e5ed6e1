"""Timing models in turns, each in a process of its own, so that nothing else's imports, memory or threads count."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from typing import Any

from tqdm import tqdm

from asrsnap.bench.subject import Lap, Load, PeakMemory, Subject, load_of
from asrsnap.engines.base import Engine, Failure, Request
from asrsnap.engines.children import ProcessDied
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.run.batches import load
from asrsnap.run.hosting import Hosted
from asrsnap.run.inputs import sender
from asrsnap.run.jobs import Job

PROCESSES = 3  # for each model: some noise is fixed for the life of a process, and load time comes once from each
_MB = 2**20


@dataclass
class Measurements:
    """All that was measured of one model."""

    figures: dict[str, list[float]] = field(default_factory=dict)  # every repeat of each
    errors: Counter[str] = field(default_factory=Counter)
    gpu: str = ""

    def add(self, name: str, value: float) -> None:
        self.figures.setdefault(name, []).append(float(f"{value:.5g}"))


def measure(project: Project, engines: Sequence[Engine], clips: Sequence[Clip]) -> list[Measurements]:
    """Each engine's measurements on these clips. They take turns, so that a busy spell slows them all alike."""
    settings = project.settings.bench
    requests = [_requests(project, engine, clips) for engine in engines]
    results = [Measurements() for _ in engines]
    has_server = any(load_of(engine) is Load.CONCURRENT for engine in engines)
    seconds_each = 0 if has_server else settings.seconds / settings.repeats  # a server's requests may cost money
    with tqdm(total=settings.repeats, desc=engines[0].name, unit="repeat", disable=not sys.stderr.isatty()) as bar:
        for process in range(PROCESSES):
            with ExitStack() as cleanup:
                stopwatches = []
                for engine, workload, into in zip(engines, requests, results, strict=True):
                    stopwatch = Stopwatch(engine, workload, levels=settings.loads, into=into)
                    stopwatches.append(cleanup.enter_context(closing(stopwatch)))
                repeats = len(range(process, settings.repeats, PROCESSES))
                _time_in_turns(stopwatches, repeats=repeats, seconds_each=seconds_each, bar=bar)
    return results


def _time_in_turns(stopwatches: list["Stopwatch"], *, repeats: int, seconds_each: float, bar: "tqdm[Any]") -> None:
    for stopwatch in stopwatches:
        stopwatch.await_start()
    for stopwatch in stopwatches:
        stopwatch.load_and_warm_up()
    for _ in range(repeats):
        _repeat(stopwatches, seconds_each)
        bar.update()
    for stopwatch in stopwatches:
        stopwatch.note_memory()


def _repeat(stopwatches: list["Stopwatch"], seconds: float) -> None:
    """Lap until the seconds have passed, and at least once. One lap of a quick model would measure only its luck."""
    end = time.monotonic() + seconds
    while True:
        stopwatches.reverse()  # so that none always goes first
        for stopwatch in stopwatches:
            stopwatch.lap()
        if time.monotonic() >= end:
            break
    for stopwatch in stopwatches:
        stopwatch.end_repeat()


def _requests(project: Project, engine: Engine, clips: Sequence[Clip]) -> list[Request]:
    seed = engine.listening_options.seed
    sent_with = sender(engine, project.clips)
    batch = load([Job("", clip, sent_with(clip), seed=seed) for clip in clips], project.corpus)
    for _, outcome in batch.undecodable:
        if isinstance(outcome, Failure):
            raise AsrsnapError(f"{outcome.reason}. If the corpus is not here yet, run `dvc pull`.")
    return batch.requests


class Stopwatch:
    """One process with one model. What it measures goes into `into`."""

    def __init__(self, engine: Engine, requests: list[Request], *, levels: Sequence[int], into: Measurements) -> None:
        self._name = engine.name
        self._into = into
        self._laps: dict[str, list[float]] = {}  # each figure's values in the repeat that is under way
        self._is_client = load_of(engine) is Load.CONCURRENT  # its load time and memory say nothing of the server
        self._subject = Hosted(
            partial(Subject, engine.name, engine.model, engine.root, requests=requests, levels=levels)
        )
        self._memory = PeakMemory(self._subject.pid)

    def await_start(self) -> None:
        self._call("start")

    def load_and_warm_up(self) -> None:
        with self._memory.sampling(find_descendants=False):
            seconds = self._call("load")
        if not self._is_client:
            self._into.add("load_time", seconds)
        with self._memory.sampling(find_descendants=True):
            self._call("lap")

    def lap(self) -> None:
        with self._memory.sampling(find_descendants=False):
            lap: Lap = self._call("lap")
        for name, value in lap.figures.items():
            self._laps.setdefault(name, []).append(value)
        self._into.errors += lap.errors

    def end_repeat(self) -> None:
        # The best lap would be steadier, but would pass a model that is quick only now and then.
        for name, values in self._laps.items():
            self._into.add(name, median(values))
        self._laps = {}

    def note_memory(self) -> None:
        gpu = self._call("gpu")
        if gpu:
            self._into.gpu, peak_bytes = gpu
            self._into.add("gpu_memory", peak_bytes / _MB)
        if not self._is_client:
            self._into.add("host_memory", self._memory.bytes / _MB)

    def close(self) -> None:
        self._subject.close()

    def _call(self, method: str) -> Any:
        try:
            return self._subject.call(method)
        except ProcessDied as death:
            raise AsrsnapError(f"{self._name}: the process being timed died ({death}). Is memory short?") from None
