"""Timing models in turns, each in a process of its own, so that nothing else's imports, memory or threads count."""

import random
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean, median
from typing import Any

import psutil
from tqdm import tqdm

from asrsnap.bench.subject import Subject, is_server
from asrsnap.cores import usable_cores
from asrsnap.engines.base import Engine, Failure, Request
from asrsnap.engines.children import ProcessDied
from asrsnap.errors import AsrsnapError
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.run.batches import Job, load_ahead, sender
from asrsnap.run.workers import GRACE_SECONDS, hosted

PROCESSES = 3  # for each model: some noise is fixed for the life of a process, and load time comes once from each
_MEMORY_SAMPLE_SECONDS = 0.05
_MB = 2**20
_YARDSTICK_TEXT = random.Random(0).randbytes(2**18).hex().encode()  # stored baselines were timed beside this very text


@dataclass
class Measurements:
    """All that was measured of one model."""

    figures: dict[str, list[float]] = field(default_factory=dict)  # every repeat of each
    errors: Counter[str] = field(default_factory=Counter)
    gpu: str = ""
    yardstick: list[float] = field(default_factory=list)  # after each repeat

    def add(self, name: str, value: float) -> None:
        self.figures.setdefault(name, []).append(float(f"{value:.5g}"))


def measure(project: Project, engines: Sequence[Engine], clips: Sequence[Clip]) -> list[Measurements]:
    """Each engine's measurements on these clips. They take turns, so that a busy spell slows them all alike."""
    settings = project.settings.bench
    yardstick: list[float] = []
    sides = [(engine, _requests(project, engine, clips), Measurements(yardstick=yardstick)) for engine in engines]
    # A server's requests may cost money, so it does one lap for each repeat.
    seconds_each = 0 if any(map(is_server, engines)) else settings.seconds / settings.repeats
    with tqdm(total=settings.repeats, desc=engines[0].name, unit="repeat", disable=None) as bar:
        for process in range(PROCESSES):
            with ExitStack() as cleanup:
                stopwatches = [cleanup.enter_context(closing(Stopwatch(project, *side))) for side in sides]
                for stopwatch in stopwatches:
                    stopwatch.load_and_warm_up()
                for _ in range(process, settings.repeats, PROCESSES):
                    _repeat(stopwatches, seconds_each)
                    yardstick.append(round(_time_yardstick(), 5))
                    bar.update()
                for stopwatch in stopwatches:
                    stopwatch.note_memory()
    return [measurements for _, _, measurements in sides]


def _requests(project: Project, engine: Engine, clips: Sequence[Clip]) -> list[Request]:
    seed = engine.listening_options.seed
    sent_with = sender(engine, project.clips)
    jobs = [Job(clip.id, clip, sent_with(clip), seed=seed) for clip in clips]
    failures: dict[str, Failure] = {}
    requests = [request for batch in load_ahead([jobs], project.corpus, failures) for _, request in batch]
    for failure in failures.values():
        raise AsrsnapError(f"{failure.reason}. If the corpus is not here yet, run `dvc pull`.")
    return requests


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


def _time_yardstick() -> float:
    """The seconds that a fixed task takes on every core at once. It changes only when the machine does."""

    def seconds(_: int) -> float:
        started = time.perf_counter()
        zlib.compress(_YARDSTICK_TEXT)  # it runs outside the interpreter's lock
        return time.perf_counter() - started

    with ThreadPoolExecutor(usable_cores()) as threads:
        return fmean(threads.map(seconds, range(usable_cores())))


class Stopwatch:
    """One process with one model. What it measures goes into `into`."""

    def __init__(self, project: Project, engine: Engine, requests: list[Request], into: Measurements) -> None:
        self._engine = engine
        self._into = into
        self._laps: dict[str, list[float]] = {}  # each figure's values in the repeat that is under way
        subject = partial(Subject, engine.name, engine.model, engine.root, project=project.root)
        self._subject = hosted(partial(subject, requests=requests, levels=project.settings.bench.loads))
        self._processes = [psutil.Process(self._subject.process.pid)]  # and then its descendants
        self._peak_bytes = 0
        self._caller = ThreadPoolExecutor(1)

    def load_and_warm_up(self) -> None:
        seconds = self._call("load")
        if not is_server(self._engine):  # a client's load time and memory say nothing of the server
            self._into.add("load_time", seconds)
        self._call("lap", find_descendants=True)

    def lap(self) -> None:
        figures, errors = self._call("lap")
        for name, value in figures.items():
            self._laps.setdefault(name, []).append(value)
        self._into.errors += errors

    def end_repeat(self) -> None:
        # The best lap would be steadier, but would pass a model that is quick only now and then.
        for name, values in self._laps.items():
            self._into.add(name, median(values))
        self._laps = {}

    def note_memory(self) -> None:
        if gpu := self._call("gpu"):
            self._into.gpu, peak_bytes = gpu
            self._into.add("gpu_memory", peak_bytes / _MB)
        if not is_server(self._engine):
            self._into.add("host_memory", self._peak_bytes / _MB)

    def close(self) -> None:
        self._subject.close(grace=GRACE_SECONDS)

    def _call(self, method: str, *, find_descendants: bool = False) -> Any:
        """Memory is sampled meanwhile. Looking for new descendants takes time, and would disturb a timed call."""
        result = self._caller.submit(self._subject.call, method)
        while wait([result], _MEMORY_SAMPLE_SECONDS).not_done:
            self._sample_memory(find_descendants)
        self._sample_memory(find_descendants)
        try:
            return result.result()
        except ProcessDied as death:
            name = self._engine.name
            raise AsrsnapError(f"{name}: the process being timed died ({death}). Is memory short?") from None

    def _sample_memory(self, find_descendants: bool) -> None:
        if find_descendants:
            with suppress(psutil.Error):
                self._processes[1:] = self._processes[0].children(recursive=True)
        held = 0
        for process in self._processes:
            with suppress(psutil.Error):
                held += process.memory_info().rss
        self._peak_bytes = max(self._peak_bytes, held)
