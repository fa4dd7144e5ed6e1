"""`asrsnap run --fail-fast`: take the most telling clips first, and stop once the gate is certain to fail."""

from collections.abc import Sequence
from dataclasses import replace

from asrsnap.gate.last_run import chosen_clips, output_of
from asrsnap.gate.picking import lengths
from asrsnap.judge.certainty import failing_clips, failing_sets, has_alternatives
from asrsnap.judge.picking import telling_order
from asrsnap.judge.results import ClipResult, SetResult
from asrsnap.judge.sides import Output
from asrsnap.project import Project
from asrsnap.records.clip import Clip
from asrsnap.records.run import Run
from asrsnap.run.task import Task
from asrsnap.snapshots.sets import read_folder

# The clips that are done grow by this much between two looks, so that looking costs little in a large suite.
_GROWTH_FOR_CLIPS = 1.01
_GROWTH_FOR_SETS = 1.3  # each look at them is a whole judging


class Lookout:
    """Watches one model's run, and keeps the failures that are certain, whatever the other clips bring.

    It judges the clips of `slices`, or all of them, as the gate will. A shard is only some of those.
    """

    def __init__(self, project: Project, name: str, slices: Sequence[str]) -> None:
        self.clips: list[ClipResult] = []
        self.sets: list[SetResult] = []
        self._project = project
        self._stored = read_folder(project.snapshots / name)
        self._style = project.settings.normalizer.style
        self._policy = project.settings.policy(name)
        self._chosen = chosen_clips(project, slices)
        self._outputs: dict[str, Output] = {}
        self._next_look_at_sets = 1.0

    @property
    def saw_a_failure(self) -> bool:
        return bool(self.clips or self.sets)

    def watching(self, task: Task) -> Task:
        """The same task, with its clips in the telling order and this lookout able to end it."""
        telling = telling_order(task.clips, seconds=lengths(self._project, task.clips), stored=self._stored)
        clips = sorted(telling, key=self._is_urgent, reverse=True)
        return replace(task, clips=clips, stop_when=self._should_stop)

    def look_at(self, run: Run, *, is_over: bool) -> None:
        """Judge what the run has brought since the last look."""
        if self.saw_a_failure:
            return
        fresh = {clip: output_of(entry) for clip, entry in run.entries.items() if clip not in self._outputs}
        self._outputs |= fresh
        so_far = replace(self._chosen, outputs=self._outputs)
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
