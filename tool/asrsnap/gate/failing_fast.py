"""`asrsnap run --fail-fast`: take the most telling clips first, and stop once the gate is certain to fail."""

from dataclasses import replace

from asrsnap.gate.last_run import output_of
from asrsnap.gate.picking import lengths
from asrsnap.judge.certainty import failing_clips, failing_sets
from asrsnap.judge.clip_result import ClipResult
from asrsnap.judge.comparison import SetResult
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.judge.picking import telling_order
from asrsnap.project import Project
from asrsnap.records.run import Run
from asrsnap.run.task import Task
from asrsnap.snapshots.sets import read_folder

_GROWTH = 1.3  # of the clips done between two looks at the sets, each of which costs a whole judging


class Lookout:
    """Watches one model's run, and keeps the failures that stopped it."""

    def __init__(self, project: Project, name: str) -> None:
        self.clips: list[ClipResult] = []
        self.sets: list[SetResult] = []
        self._project = project
        self._stored = read_folder(project.snapshots / name)
        self._style = project.settings.normalizer.style
        self._policy = project.settings.policy(name)
        self._outputs: dict[str, Output] = {}
        self._so_far = NewSide([], self._outputs)
        self._next_look_at_sets = 1.0

    def watching(self, task: Task) -> Task:
        """The same task, with its clips in the telling order and this lookout able to end it."""
        chosen = {clip.id for clip in task.clips}
        left_out = [clip for clip in self._project.clips if clip.id not in chosen]
        self._so_far = NewSide(task.clips, self._outputs, left_out=left_out)
        clips = telling_order(task.clips, seconds=lengths(self._project, task.clips), stored=self._stored)
        return replace(task, clips=clips, stop_when=self.is_certain_to_fail)

    def is_certain_to_fail(self, run: Run) -> bool:
        """Whether the run so far fails the gate, whatever the other clips bring."""
        if self.clips or self.sets:
            return True
        fresh = {clip: entry for clip, entry in run.entries.items() if clip not in self._outputs}
        if any(entry.error for entry in fresh.values()):
            return True
        self._outputs.update({clip: output_of(entry) for clip, entry in fresh.items()})
        old, so_far, style, policy = self._stored, self._so_far, self._style, self._policy
        self.clips = failing_clips(fresh.keys(), old=old, so_far=so_far, style=style, policy=policy)
        is_due = len(self._outputs) >= min(self._next_look_at_sets, len(so_far.clips))
        if is_due and not self.clips:
            self._next_look_at_sets = _GROWTH * len(self._outputs)
            self.sets = failing_sets(old=old, so_far=so_far, style=style, policy=policy)
        return bool(self.clips or self.sets)
