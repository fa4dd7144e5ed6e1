"""Where a model stands: its snapshots, its run as far as that is fresh, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.judge.model import judge_model
from asrsnap.judge.results import ModelResult
from asrsnap.judge.rules.words import Preset
from asrsnap.judge.sides import NewSide, Output
from asrsnap.judge.tolerances import Policy
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Entry, Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.run.record import parse_run, run_path
from asrsnap.run.staleness import REFRESH, problems_of
from asrsnap.snapshots.store import model_folders, read_folder
from asrsnap.wording import plural, printable


@dataclass(frozen=True)
class ModelState:
    """One model's two sides, and all that is needed to judge them."""

    name: str
    stored: SnapshotSet
    new_side: NewSide
    style: NormalizerOptions
    policy: Policy
    others_whole: bool = True  # for a model that has left params.yaml: whether those still there have whole runs

    def judge(self, stored: SnapshotSet) -> ModelResult:
        """The verdict that the new side would get against these snapshots."""
        return judge_model(self.name, stored, self.new_side, self.style, self.policy)

    @cached_property
    def result(self) -> ModelResult:
        compared, left_out = len(self.new_side.clips), len(self.new_side.left_out)
        partial = f"Partial: only {compared:,} of {plural(compared + left_out, 'clip')} were compared."
        return replace(
            self.judge(self.stored),
            notes=[partial] if left_out else [],
            is_partial=bool(left_out),
            only_whole=f"the {self.weights_noun} are not those that made the snapshots" if self.other_weights else "",
        )

    @property
    def is_left_over(self) -> bool:
        """Whether the model has left params.yaml, so that only its snapshots remain."""
        return not self.new_side.clips

    @property
    def is_damaged(self) -> bool:
        """Whether a file of its run or of its snapshots cannot be read."""
        stored = self.stored
        lacks_record = bool(stored.snapshots) and not stored.provenance
        has_foreign = any(clip.id in stored.foreign for clip in self.new_side.clips)
        return self.new_side.is_damaged or lacks_record or has_foreign or bool(stored.unreadable or stored.floor_damage)

    @property
    def other_weights(self) -> bool:
        """Whether the run's weights are not the snapshots'. With the record lost, nothing shows that they are."""
        old, new = self.stored.provenance, self.new_side.provenance
        if not new or not self.stored.snapshots:
            return False
        return old is None or not old.same_weights(new)

    @property
    def weights_noun(self) -> str:
        """What messages call the run's weights, which for a function or a program are its code and files."""
        return self.new_side.provenance.noun if self.new_side.provenance else "weights"

    @cached_property
    def is_whole(self) -> bool:
        """Whether every clip of clips.csv has a transcript. Only then may a snapshot be deleted."""
        return self.others_whole and not self.new_side.left_out and not self.result.problems


def state_of(
    project: Project, name: str, stored: SnapshotSet, new_side: NewSide, preset: Preset | None = None
) -> ModelState:
    """These two sides, under the project's normalizer and tolerances."""
    return ModelState(name, stored, new_side, project.settings.style, project.settings.policy(name, preset))


def load_state(project: Project, name: str, slices: Sequence[str] | None = (), run: Run | None = None) -> ModelState:
    """A model's snapshots against its last run, or the one given. `slices` of None takes those of the run."""
    folder = project.snapshots / name
    if name not in project.settings.models:
        return state_of(project, name, read_folder(folder), NewSide([]))
    new_side = run_new_side(project, name, slices, run)
    try:
        return state_of(project, name, read_folder(folder), new_side)
    except AsrsnapError as error:
        unjudged = replace(without_outputs(new_side, str(error)), is_damaged=True)
        return state_of(project, name, SnapshotSet(), unjudged)


def load_states(project: Project, models: Sequence[str] = (), slices: Sequence[str] | None = ()) -> list[ModelState]:
    """The states of these models; by default, of all in params.yaml and of those whose snapshots are left over."""
    project.require_clips()
    project.check_overrides()
    names = project.model_names(models)
    states = [load_state(project, name, slices) for name in names]
    if models:
        return states
    # A model that was renamed looks removed, so its snapshots stay until the new name has a whole run.
    others_whole = all(state.is_whole for state in states)
    for name in _left_over_folders(project):
        left_over = replace(load_state(project, name), others_whole=others_whole)
        if left_over.result.clips:
            states.append(left_over)
    return states


def _left_over_folders(project: Project) -> list[str]:
    """The folders under snapshots/ that no model of params.yaml uses.

    Names cannot tell: a model may reach its folder through a link, or in another case on a disk that ignores case.
    """
    in_use = [project.snapshots / name for name in project.settings.models if (project.snapshots / name).is_dir()]
    return [
        name for name in model_folders(project.snapshots) if not any(map((project.snapshots / name).samefile, in_use))
    ]


def judged_states(project: Project, models: Sequence[str]) -> list[ModelState]:
    """The same, for commands that accept from the run: one that is missing, stale or failed is an error."""
    states = load_states(project, models, slices=None)
    for state in states:
        if state.result.problems:
            why, clips = next(iter(state.result.problems.items()))
            raise AsrsnapError(printable(f"{state.name} / {clips[0]}: {why}"))
    return states


def rescoring_state(project: Project, name: str) -> ModelState:
    """A state with no run, in which only the snapshots' derived lines can be accepted."""
    new_side = without_outputs(NewSide(project.clips), "no run was asked for")
    return state_of(project, name, read_folder(project.snapshots / name), new_side)


def run_new_side(project: Project, name: str, slices: Sequence[str] | None, run: Run | None = None) -> NewSide:
    """The last run, or the one given. `slices` of None takes those that the run was made for.

    A clip that the run cannot speak for, because it is missing, stale or failed, has a problem and no output.
    """
    engine = make_engine(name, project.settings.models[name], project.root)
    try:
        run = run or _read_last_run(project, name)
    except AsrsnapError as error:
        unjudged = without_outputs(chosen_clips(project, slices or ()), f"{error} {REFRESH}")
        return replace(unjudged, is_damaged=run_path(project, name).exists())
    new_side = chosen_clips(project, run.slices if slices is None else slices)
    problems = {clip: str(problem) for clip, problem in problems_of(project, run, engine, new_side.clips).items()}
    outputs = {clip.id: output_of(run.entries[clip.id]) for clip in new_side.clips if clip.id not in problems}
    provenance = run.record if outputs else None
    return replace(new_side, outputs=outputs, problems=problems, provenance=provenance, takes_audio=engine.takes_audio)


def _read_last_run(project: Project, name: str) -> Run:
    path = run_path(project, name)
    if not path.exists():
        raise AsrsnapError(f"there is no run of {name}.")
    return parse_run(read_text(path), path.relative_to(project.root).as_posix())


def chosen_clips(project: Project, slices: Sequence[str]) -> NewSide:
    """A new side with the clips of these slices, or all of them, and no outputs yet."""
    clips = select(project.clips, slices)
    chosen = {clip.id for clip in clips}
    return NewSide(clips, left_out=[clip for clip in project.clips if clip.id not in chosen])


def output_of(entry: Entry) -> Output:
    return Output(entry.recognitions, audio=entry.audio, context=entry.sent.get("context", ""))


def without_outputs(new_side: NewSide, problem: str) -> NewSide:
    """The same clips, none of which can be judged."""
    problems = {clip.id: problem for clip in new_side.clips}
    return NewSide(new_side.clips, problems=problems, left_out=new_side.left_out)
