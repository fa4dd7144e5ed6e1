"""A model's run as the new side of a comparison, as far as it still speaks for this checkout."""

from collections.abc import Sequence
from dataclasses import replace

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.judge.sides import NewSide, Output
from asrsnap.project import Project
from asrsnap.records.clip import select
from asrsnap.records.run import Entry, Run
from asrsnap.run.freshness import REFRESH, problems_of
from asrsnap.run.record import parse_run, run_path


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
    provenance = run.provenance if outputs else None
    return replace(new_side, outputs=outputs, problems=problems, provenance=provenance, listens=engine.listens)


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
