"""Timing a first run, and a run of an unchanged model, beside the model's own library."""

import json
import time
from collections import defaultdict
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

    def run(self, accepted, count=None):
        """With a cold cache, confirming and scoring whatever is accepted."""
        texts = {clip: snapshot.transcript for clip, snapshot in accepted.snapshots.items()}
        task = Task(self.project.clips[:count], accepted=lambda: accepted, texts_to_score=texts)
        run = run_model(self.project, self.engine, task, RunOptions(cached=False))
        assert not run.failures, run.failures
        return run

    def accept(self, run):
        transcripts = [run.entries[clip.id].recognitions[0].transcript for clip in self.project.clips]
        snapshots = {
            clip.id: take_snapshot(clip, transcript, None, NormalizerOptions())
            for clip, transcript in zip(self.project.clips, transcripts, strict=True)
        }
        return SnapshotSet(snapshots, provenance=run.provenance)


def against_peer(name, model, peer, arguments, *, unchanged_target):
    """Print how many times as fast each kind of run is as the peer at its best batch size."""
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    seconds = defaultdict(list)

    def timed(what, function, *given):
        started = clock()
        result = function(*given)
        seconds[what].append(clock() - started)
        return result

    peer.transcribe(1, _WARM_UP_CLIPS)
    model.run(SnapshotSet(), _WARM_UP_CLIPS)
    for _ in range(arguments.repeats):  # in turns, so that a busy spell hits all alike
        texts = {size: timed(size, peer.transcribe, size, None) for size in peer.batch_sizes}
        first = timed("with no snapshots", model.run, SnapshotSet())
        again = timed("unchanged, with log-probabilities", model.run, model.accept(first))

    medians = {what: median(times) for what, times in seconds.items()}
    best = min(peer.batch_sizes, key=medians.get)
    times = ", ".join(f"{medians[size]:.2f} s in batches of {size}" for size in peer.batch_sizes)
    print(f"{name}, {len(first.entries)} clips, medians of {arguments.repeats}: the library took {times}")
    for what, run, target in (
        ("with no snapshots", first, 1),
        ("unchanged, with log-probabilities", again, unchanged_target),
    ):
        results = {clip: entry.recognitions[0] for clip, entry in run.entries.items()}
        equal = sum(results[clip].transcript.text == text for clip, text in texts[best].items())
        confirmed = sum(one.telemetry.confirmed for one in results.values())
        scored = sum(bool(one.telemetry.log_probs) for one in results.values())
        detail = f"{medians[what]:.2f} s against {medians[best]:.2f} s"
        detail += f"; {confirmed} confirmed, {scored} scored, {equal} texts equal to the library's"
        report(f"{name}, times as fast {what}", medians[best] / medians[what], detail, least=target)
