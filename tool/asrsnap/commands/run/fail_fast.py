"""`asrsnap run --fail-fast`: stop once the gate is certain to fail, whatever the other clips bring."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from asrsnap.audio.samples import estimate_seconds
from asrsnap.gate.state import ModelState, chosen_clips, output_of, state_of
from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.judge.sides import Output
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.run import Run
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.report.terminal import clip_lines, set_lines
from asrsnap.run.runner import Task
from asrsnap.snapshots.store import read_folder

# The clips that are done grow by this much between two looks, so that looking costs little in a large suite.
_GROWTH_FOR_CLIPS = 1.01
_GROWTH_FOR_SETS = 1.3  # each look at them is a whole judging
_MOST_SHOWN = 3


class FailFast:
    """Watches one model's run, and judges the clips of `slices` as the gate will. A shard is only some of those."""

    def __init__(self, project: Project, name: str, slices: Sequence[str]) -> None:
        self._corpus = project.corpus
        self._outputs: dict[str, Output] = {}
        so_far = replace(chosen_clips(project, slices), outputs=self._outputs)
        self._state = state_of(project, name, read_folder(project.snapshots / name), so_far)
        self._next_look_at_sets = 1.0
        self._failures: list[list[str]] = []  # the lines of each

    def watching(self, task: Task) -> Task:
        """The same task, with its clips reordered and this watcher able to end it."""
        snapshots = self._state.stored.snapshots
        clips = covering_order(task.clips, {clip.id: estimate_seconds(self._corpus, clip) for clip in task.clips})
        # A new clip is sure to fail, and no set is certain to before the clips with alternatives are done.
        clips.sort(key=lambda clip: clip.id in snapshots and not snapshots[clip.id].also)
        return replace(task, clips=clips, stop_when=self._should_stop)

    def why_it_must_fail(self, run: Run) -> str | None:
        """The verdict on a run that has ended; None if the gate may yet pass."""
        if not self._failures and not self._sees_a_failure(run, is_over=True):
            return None
        stopped = "Stopped, since the gate is certain to fail. What was done is cached: `asrsnap run` does the rest."
        ending = stopped if run.stopped_early else "The gate fails. `pytest` gives every failure."
        return "\n\n".join([*map("\n".join, self._failures), ending])

    def _should_stop(self, run: Run) -> bool:
        """A clip that could not be transcribed ends the run too, since the gate cannot pass without it."""
        is_due = len(run.entries) >= _GROWTH_FOR_CLIPS * len(self._outputs)
        return is_due and (bool(run.failures or self._failures) or self._sees_a_failure(run, is_over=False))

    def _sees_a_failure(self, run: Run, *, is_over: bool) -> bool:
        """Judges what the run has brought since the last look."""
        fresh = {clip: output_of(entry) for clip, entry in run.entries.items() if clip not in self._outputs}
        self._outputs |= fresh
        state, clips, sets = self._state, [], []
        if is_over and len(self._outputs) == len(state.new_side.clips):  # no clip is left to excuse anything
            clips = [clip for clip in state.result.clips.values() if not clip.passed]
            sets = [one for one in state.result.sets.values() if not one.passed]
        else:
            clips = failing_clips(state, fresh)
            if not clips and (is_over or len(self._outputs) >= self._next_look_at_sets):
                self._next_look_at_sets = _GROWTH_FOR_SETS * len(self._outputs)
                sets = failing_sets(state)
        worst = sorted(clips, key=lambda clip: clip.rank)[:_MOST_SHOWN]
        self._failures = [clip_lines(run.model, clip) for clip in worst]
        self._failures += [set_lines(run.model, one) for one in sets[:1]]
        return bool(self._failures)


def covering_order(clips: Sequence[Clip], seconds: Mapping[str, float]) -> list[Clip]:
    """The shortest clip of each language, then of each other slice, then the rest, with short ones first.

    So a fault in any one slice shows early. A slice of one clip is that clip, and earns it no place.
    """
    by_length = sorted(clips, key=lambda clip: (seconds[clip.id], clip.id))
    slices = slices_of(by_length)
    of_languages = {ids[0] for name, ids in slices.items() if name.startswith("language=")}
    of_slices = {ids[0] for ids in slices.values() if len(ids) > 1}
    return sorted(by_length, key=lambda clip: (clip.id not in of_languages, clip.id not in of_slices))


def failing_clips(state: ModelState, ids: Collection[str]) -> list[ClipResult]:
    """Those of these transcribed clips that fail whatever the rest of the run is like."""
    snapshots = {clip: state.stored.snapshots[clip] for clip in ids if clip in state.stored.snapshots}
    new_side = replace(state.new_side, clips=[clip for clip in state.new_side.clips if clip.id in ids])
    result = replace(state, new_side=new_side).judge(replace(state.stored, snapshots=snapshots))
    return [result.clips[clip] for clip in ids if not all(one.excusable for one in result.clips[clip].findings)]


def failing_sets(state: ModelState) -> list[SetResult]:
    """The sets that fail even if every clip still to come is just as it was accepted."""
    old, at_best = state.stored, dict(state.new_side.outputs)
    for clip in ({clip.id for clip in state.new_side.clips} - at_best.keys()) & old.snapshots.keys():
        if old.snapshots[clip].also:
            return []  # it may yet widen its sets' allowance, with an accepted text that is longer or has more errors
        transcript, line = old.snapshots[clip].transcript, old.floor.clips.get(clip) if old.floor else None
        log_probs = {transcript.text: line.log_probs} if line and line.log_probs else None
        at_best[clip] = Output((Recognition(transcript, Telemetry(log_probs=log_probs)),))
    failing = []
    for one in replace(state, new_side=replace(state.new_side, outputs=at_best)).judge(old).sets.values():
        certain = tuple(finding for finding in one.findings if not finding.excusable and not finding.limit)
        if certain:
            failing.append(replace(one, findings=certain))
    return failing
