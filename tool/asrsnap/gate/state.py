"""Where a model stands: its snapshots, its run as far as that is fresh, and the verdict."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.judge.comparison import ModelResult
from asrsnap.judge.models import judge_model
from asrsnap.judge.new_side import NewSide, Output
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.style import Style
from asrsnap.records.tolerance import Policy
from asrsnap.run.cache import open_cache
from asrsnap.run.freshness import REFRESH, clip_problems, model_changes
from asrsnap.run.record import parse_run, run_path
from asrsnap.settings.environment import from_environment
from asrsnap.snapshots.sets import model_folders, read_folder
from asrsnap.wording import plural, printable


def environment_notes() -> list[str]:
    rules = ", ".join(f"{key} = {value}" for key, value in from_environment(os.environ).written().items())
    return [f"Tolerances set from the environment: {rules}."] if rules else []


@dataclass(frozen=True)
class ModelState:
    name: str
    stored: SnapshotSet
    new_side: NewSide
    style: Style
    policy: Policy
    others_whole: bool = True  # of a model that has left params.yaml: whether those that are there are whole

    def judge(self, stored: SnapshotSet) -> ModelResult:
        return judge_model(self.name, stored, self.new_side, self.style, self.policy)

    @cached_property
    def result(self) -> ModelResult:
        return replace(self.judge(self.stored), notes=partial_notes(self.new_side))

    @property
    def other_weights(self) -> bool:
        """Also when the record is lost, since nothing then shows that they are the same."""
        then, now = self.stored.provenance, self.new_side.provenance
        return bool(now and self.stored.snapshots) and not (then and now and then.same_weights(now))

    @cached_property
    def is_whole(self) -> bool:
        """Every clip of the manifest was heard. Only then may a snapshot be deleted."""
        return self.others_whole and not self.new_side.left_out and not self.result.problems


def partial_notes(new_side: NewSide) -> list[str]:
    whole = plural(len(new_side.clips) + len(new_side.left_out), "clip")
    return [f"Partial: only {len(new_side.clips):,} of {whole} were compared."] if new_side.left_out else []


def _known_models(project: Project) -> list[str]:
    """Those in params.yaml, then the folders under snapshots/ that may be left from others."""
    return list(dict.fromkeys([*project.settings.models, *model_folders(project.snapshots)]))


def load_state(project: Project, name: str, slices: Sequence[str] | None = (), run: Run | None = None) -> ModelState:
    """`slices` of None takes those of the run. A model that is no longer in params.yaml has no clips."""
    new_side = run_new_side(project, name, slices, run) if name in project.settings.models else NewSide([])
    try:
        stored = read_folder(project.snapshots / name)
    except AsrsnapError as error:
        if not new_side.clips:
            raise
        stored, new_side = SnapshotSet(), _unheard(new_side, str(error))
    return ModelState(name, stored, new_side, project.settings.normalizer.style, project.settings.policy(name))


def load_states(project: Project, models: Sequence[str] = (), slices: Sequence[str] | None = ()) -> list[ModelState]:
    """These models; or all, and those whose snapshots are left over."""
    project.require_clips()
    project.check_overrides()
    states = [
        load_state(project, name, slices)
        for name in (project.model_names(models) if models else _known_models(project))
    ]
    # A model that was renamed looks removed, so its snapshots stay until the new name has a whole run.
    whole = all(state.is_whole for state in states)
    return [
        state if state.new_side.clips else replace(state, others_whole=whole) for state in states if state.result.clips
    ]


def judged_states(project: Project, models: Sequence[str]) -> list[ModelState]:
    """For commands that accept from the run, and so have no use for one that is missing, stale or failed."""
    states = load_states(project, models, None)
    for state in states:
        for why, clips in state.result.problems.items():
            raise AsrsnapError(printable(f"{state.name} / {clips[0]}: {why}"))
    return states


def rescoring_state(project: Project, name: str) -> ModelState:
    """With nothing heard, so that only the snapshots' derived lines can be accepted."""
    new_side, settings = _unheard(NewSide(project.clips), "no run was asked for"), project.settings
    return ModelState(
        name, read_folder(project.snapshots / name), new_side, settings.normalizer.style, settings.policy(name)
    )


def run_new_side(project: Project, name: str, slices: Sequence[str] | None, run: Run | None = None) -> NewSide:
    engine, path = make_engine(name, project.settings.models[name], project.root), run_path(project, name)
    problem = f"there is no run of {name}. {REFRESH}"
    try:
        run = run or (parse_run(read_text(path), f".asrsnap/runs/{path.name}") if path.exists() else None)
    except AsrsnapError as error:
        problem = f"{error} {REFRESH}"
    clips = select(project.clips, (run.slices if run else ()) if slices is None else slices)
    chosen = {clip.id for clip in clips}
    new_side = NewSide(clips, left_out=[clip for clip in project.clips if clip.id not in chosen])
    if not run:
        return _unheard(new_side, problem)
    with open_cache(project.cache) as cache:
        if changes := model_changes(run, engine, cache):
            return _unheard(new_side, f"the run of {name} is stale: {'; '.join(changes)}. {REFRESH}")
        problems = clip_problems(project, run, engine, clips, cache)
    heard = {
        clip: Output(entry.recognitions, entry.audio, entry.sent.get("context", ""))
        for clip, entry in run.entries.items()
        if clip in chosen and clip not in problems
    }
    return replace(new_side, outputs=heard, problems=problems, provenance=run.provenance)


def _unheard(new_side: NewSide, problem: str) -> NewSide:
    return NewSide(new_side.clips, problems={clip.id: problem for clip in new_side.clips}, left_out=new_side.left_out)
