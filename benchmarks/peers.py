"""Timing a run with log-probabilities beside the model's own library."""

import json
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.common import report

from asrsnap.engines.registry import make_engine
from asrsnap.judge.sides import take_snapshot
from asrsnap.project import Project
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.run.runner import RunOptions, Task, run_model

_WARM_UP_CLIPS = 1


class Peer(NamedTuple):
    """The library, called as its documentation shows."""

    transcribe: Callable[[int, int | None], dict[str, str]]  # from a batch size and a number of clips to texts by id
    batch_sizes: Sequence[int]


class LoadedModel:
    """A project's one model, loaded ahead so that a run times everything but the loading."""

    def __init__(self, root, entry):
        (root / "params.yaml").write_text(json.dumps({"models": {"main": entry}}))
        self.project = Project(root)
        self.engine = make_engine("main", self.project.settings.models["main"], root)
        self.engine.load()
        self.engine.load = self.engine.close = lambda: None

    def run(self, accepted=None, count=None):
        """With a cold cache, confirming and scoring the accepted transcripts. Gives the recognitions by id."""
        task = Task(
            self.project.clips[:count], accepted=lambda: self._snapshots(accepted), texts_to_score=accepted or {}
        )
        run = run_model(self.project, self.engine, task, RunOptions(cached=False))
        assert not run.failures, run.failures
        self._provenance = run.provenance
        return {clip: entry.recognitions[0] for clip, entry in run.entries.items()}

    def _snapshots(self, accepted):
        if not accepted:
            return SnapshotSet()
        style = NormalizerOptions()
        snapshots = {clip.id: take_snapshot(clip, accepted[clip.id], None, style) for clip in self.project.clips}
        return SnapshotSet(snapshots, provenance=self._provenance)


def against_peer(name, model, peer, arguments, *, target):
    """Print how many times as fast an unchanged model's run is as the peer at its best batch size."""
    clock = time.process_time if arguments.cpu_time else time.perf_counter

    def timed(function, *given):
        started = clock()
        result = function(*given)
        return clock() - started, result

    peer.transcribe(1, _WARM_UP_CLIPS)
    model.run(count=_WARM_UP_CLIPS)
    first_seconds, first = timed(model.run)
    accepted = {clip: recognition.transcript for clip, recognition in first.items()}

    # They take turns, so that a busy spell hits all alike.
    ours, theirs, texts = [], {size: [] for size in peer.batch_sizes}, {}
    for _ in range(arguments.repeats):
        for size in peer.batch_sizes:
            seconds, texts[size] = timed(peer.transcribe, size, None)
            theirs[size].append(seconds)
        seconds, again = timed(model.run, accepted)
        ours.append(seconds)

    medians = {size: median(times) for size, times in theirs.items()}
    best = min(medians, key=medians.get)
    equal = sum(again[clip].transcript.text == text for clip, text in texts[best].items())
    confirmed = sum(recognition.telemetry.confirmed for recognition in again.values())
    scored = sum(bool(recognition.telemetry.log_probs) for recognition in again.values())
    times = ", ".join(f"{seconds:.2f} s in batches of {size}" for size, seconds in medians.items())
    print(f"{name}, {len(again)} clips: the library took {times}")
    detail = f"{median(ours):.2f} s; {confirmed} confirmed, {scored} scored, {equal} texts equal to the library's"
    report(f"{name}, times as fast with log-probabilities", medians[best] / median(ours), detail, least=target)
    report(f"{name}, times as fast with no snapshots", medians[best] / first_seconds, f"{first_seconds:.2f} s")
