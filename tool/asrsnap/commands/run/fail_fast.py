"""`asrsnap run --fail-fast`: stop once the gate is certain to fail, whatever the other clips bring."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from asrsnap.audio.samples import estimate_seconds
from asrsnap.gate.state import chosen_clips, output_of
from asrsnap.judge.model import judge_model
from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.judge.sides import NewSide, Output
from asrsnap.judge.tolerances import Policy
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.report.terminal import clip_lines, set_lines
from asrsnap.run.runner import Task
from asrsnap.snapshots.store import read_folder

# The clips that are done grow by this much between two looks, so that looking costs little in a large suite.
_GROWTH_FOR_CLIPS = 1.01
_GROWTH_FOR_SETS = 1.3  # each look at them is a whole judging

_MOST_SHOWN = 3


class FailFast:
    """Watches one model's run, and keeps the failures that are certain, whatever the other clips bring.

    It judges the clips of `slices`, or all of them, as the gate will. A shard is only some of those.
    """

    def __init__(self, project: Project, name: str, slices: Sequence[str]) -> None:
        self.clips: list[ClipResult] = []
        self.sets: list[SetResult] = []
        self._project = project
        self._stored = read_folder(project.snapshots / name)
        self._style = project.settings.style
        self._policy = project.settings.policy(name)
        self._chosen = chosen_clips(project, slices)
        self._outputs: dict[str, Output] = {}
        self._next_look_at_sets = 1.0

    @property
    def saw_a_failure(self) -> bool:
        return bool(self.clips or self.sets)

    def watching(self, task: Task) -> Task:
        """The same task, with its clips reordered and this watcher able to end it."""
        seconds = {clip.id: estimate_seconds(self._project.corpus, clip) for clip in task.clips}
        clips = sorted(covering_order(task.clips, seconds), key=self._is_urgent, reverse=True)
        return replace(task, clips=clips, stop_when=self._should_stop)

    def look_at(self, run: Run, *, is_over: bool) -> None:
        """Judge what the run has brought since the last look."""
        if self.saw_a_failure:
            return
        fresh = {clip: output_of(entry) for clip, entry in run.entries.items() if clip not in self._outputs}
        self._outputs |= fresh
        so_far = replace(self._chosen, outputs=self._outputs)
        if is_over and all(clip.id in self._outputs for clip in so_far.clips):  # no clip is left to excuse anything
            result = judge_model("", self._stored, so_far, self._style, self._policy)
            self.clips = [clip for clip in result.clips.values() if not clip.passed]
            self.sets = [one for one in result.sets.values() if not one.passed]
            return
        self.clips = failing_clips(fresh, old=self._stored, so_far=so_far, style=self._style, policy=self._policy)
        sets_are_due = is_over or len(self._outputs) >= self._next_look_at_sets
        if sets_are_due and not self.clips:
            self._next_look_at_sets = _GROWTH_FOR_SETS * len(self._outputs)
            self.sets = failing_sets(old=self._stored, so_far=so_far, style=self._style, policy=self._policy)

    def _is_urgent(self, clip: Clip) -> bool:
        """A new clip is sure to fail, and no set is certain to before the clips with alternatives are done."""
        return clip.id not in self._stored.snapshots or has_alternatives(clip.id, self._stored)

    def _should_stop(self, run: Run) -> bool:
        """A clip that could not be transcribed ends the run too, since the gate cannot pass without it."""
        if len(run.entries) < _GROWTH_FOR_CLIPS * len(self._outputs):
            return False
        if run.failures:
            return True
        self.look_at(run, is_over=False)
        return self.saw_a_failure


def covering_order(clips: Sequence[Clip], seconds: Mapping[str, float]) -> list[Clip]:
    """The shortest clip of each language, then of each other slice, then the rest, with short ones first.

    So a fault in any one slice shows early. A slice of one clip is that clip, and earns it no place.
    """
    by_length = sorted(clips, key=lambda clip: (seconds[clip.id], clip.id))
    slices = slices_of(by_length)
    of_languages = {ids[0] for name, ids in slices.items() if name.startswith("language=")}
    of_slices = {ids[0] for ids in slices.values() if len(ids) > 1}
    return sorted(by_length, key=lambda clip: (clip.id not in of_languages, clip.id not in of_slices))


def failing_clips(
    ids: Collection[str], *, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy
) -> list[ClipResult]:
    """Those of these transcribed clips that fail whatever the rest of the run is like."""
    some_snapshots = {clip: old.snapshots[clip] for clip in ids if clip in old.snapshots}
    some_clips = [clip for clip in so_far.clips if clip.id in ids]
    result = judge_model("", replace(old, snapshots=some_snapshots), replace(so_far, clips=some_clips), style, policy)
    return [result.clips[clip] for clip in ids if not all(one.excusable for one in result.clips[clip].findings)]


def failing_sets(*, old: SnapshotSet, so_far: NewSide, style: NormalizerOptions, policy: Policy) -> list[SetResult]:
    """The sets that fail even if every clip still to come is just as it was accepted."""
    if any(has_alternatives(clip.id, old) for clip in so_far.clips if clip.id not in so_far.outputs):
        return []
    at_best = {clip: _as_accepted(clip, old) for clip in old.snapshots} | dict(so_far.outputs)
    result = judge_model("", old, replace(so_far, outputs=at_best), style, policy)
    failing = []
    for one in result.sets.values():
        certain = tuple(finding for finding in one.findings if not finding.excusable and not finding.limit)
        if certain:
            failing.append(replace(one, findings=certain))
    return failing


def has_alternatives(clip: str, old: SnapshotSet) -> bool:
    """Such a clip may yet widen its sets' allowance, by giving an accepted text that is longer or has more errors."""
    snapshot = old.snapshots.get(clip)
    return bool(snapshot and snapshot.also)


def _as_accepted(clip: str, old: SnapshotSet) -> Output:
    transcript = old.snapshots[clip].transcript
    line = old.floor.clips.get(clip) if old.floor else None
    log_probs = {transcript.text: line.log_probs} if line and line.log_probs else None
    return Output((Recognition(transcript, Telemetry(log_probs=log_probs)),))


def why_it_must_fail(model: str, *, clips: Sequence[ClipResult], sets: Sequence[SetResult], stopped_early: bool) -> str:
    worst = sorted(clips, key=lambda clip: clip.rank)[:_MOST_SHOWN]
    blocks = [clip_lines(model, clip) for clip in worst] + [set_lines(model, one) for one in sets[:1]]
    if stopped_early:
        blocks.append(
            ["Stopped, since the gate is certain to fail. What was done is cached: `asrsnap run` does the rest."]
        )
    else:
        blocks.append(["The gate fails. `pytest` gives every failure."])
    return "\n\n".join("\n".join(block) for block in blocks)
