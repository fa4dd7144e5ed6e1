"""One side of a diff, in either role: the last run, a saved run, a folder's snapshots, or a git revision's."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from asrsnap.bench.baselines import Baseline, baselines_at, baselines_in
from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode
from asrsnap.gate.ci_runs import read_runs
from asrsnap.gate.state import output_of, run_new_side
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.programs import find_commit
from asrsnap.project import Project
from asrsnap.records.clip import Clip, select
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition
from asrsnap.revisions import read_files
from asrsnap.settings import parse_yaml
from asrsnap.snapshots.store import model_folders, read_folder, read_revision
from asrsnap.wording import printable, quoted

RUN = "run"
SNAPSHOTS = "snapshots"


@dataclass(frozen=True)
class Source:
    """Where a side comes from. The files of a side that is a run, such as clips.csv, are the working tree's."""

    label: str
    root: Path
    commit: str | None = None  # None for the files on disk
    is_run: bool = False
    saved: Mapping[str, Run] | None = None  # by model, if the run is a saved one and not the last
    model: str | None = None  # if the side names one

    @cached_property
    def _snapshots(self) -> Path:
        return Project(self.root).snapshots

    @cached_property
    def sets(self) -> Mapping[str, SnapshotSet]:
        """The snapshots, by model."""
        if self.commit:
            return read_revision(self.root, self.commit)
        sets = {name: read_folder(self._snapshots / name) for name in model_folders(self._snapshots)}
        return {name: stored for name, stored in sets.items() if stored}

    @cached_property
    def baselines(self) -> Mapping[tuple[str, str], Baseline]:
        """The speed baselines, by model and kind of machine."""
        return baselines_at(self.root, self.commit) if self.commit else baselines_in(self._snapshots)

    @cached_property
    def clips(self) -> list[Clip]:
        text, place = self.text("clips.csv"), self.place("clips.csv")
        return clips_of(parse_manifest(text, place), place) if text else []

    @cached_property
    def params(self) -> dict[str, Any]:
        """params.yaml as written, and not checked: an old revision's settings need only be compared."""
        document = parse_yaml(self.text("params.yaml"), self.place("params.yaml"))
        return document if isinstance(document, dict) else {}

    def text(self, name: str) -> str:
        """A file of the project on this side; empty if it is not there."""
        if self.commit:
            return decode(read_files(self.root, self.commit, name).get(name, b""), self.place(name))
        path = self.root / name
        return decode(path.read_bytes(), name) if path.is_file() else ""

    def place(self, name: str) -> str:
        """How a message refers to that file."""
        return f"{name} at {self.label}" if self.commit else name


def parse_sides(project: Project, old: str, new: str) -> tuple[Source, Source]:
    """Two sides. If both are names of models they mean those models, although `main` is often a branch as well."""
    with suppress(AsrsnapError):  # two revisions can be compared whatever is wrong with today's params.yaml
        if {old, new} <= project.settings.models.keys() - {RUN, SNAPSHOTS}:
            return _last_run_of(project, old), _last_run_of(project, new)
    return parse_side(project, old), parse_side(project, new)


def names_a_side(project: Project, written: str) -> bool:
    """Whether it means something of the project, although there may be a file or a folder of that name too."""
    return bool(_project_side(project, written)) or written in project.settings.models


def _last_run_of(project: Project, model: str) -> Source:
    return Source(f"{RUN}:{model}", project.root, is_run=True, model=model)


def parse_side(project: Project, written: str) -> Source:
    """A side as the user wrote it. A model's name alone is its last run; any other side may end in `:MODEL`."""
    source = _project_side(project, written)
    if not source and written in project.settings.models:
        source = _last_run_of(project, written)
    source = source or _saved_side(project, written)
    if source:
        return source
    place, _, model = written.rpartition(":")
    if place and model:
        source = _project_side(project, place) or _saved_side(project, place)
    if source:
        return replace(source, label=written, model=model)
    raise AsrsnapError(
        f"{quoted(written)} is not `run`, `snapshots`, a git revision, a project's folder, a saved run or a model. "
        "In a shallow clone, fetch the history first."
    )


def _project_side(project: Project, written: str) -> Source | None:
    """`run`, `snapshots`, a revision, or the folder of another project or of its snapshots."""
    if written in (RUN, SNAPSHOTS):
        return Source(written, project.root, is_run=written == RUN)
    commit = find_commit(project.root, written)
    if commit:
        label = commit[:8] if commit.startswith(written) else f"{written} ({commit[:8]})"
        return Source(label, project.root, commit)
    folder = Path(written).resolve()
    if (folder / SNAPSHOTS).is_dir():
        return Source(written, folder)
    if folder.name == SNAPSHOTS and folder.is_dir():
        return Source(written, folder.parent)
    return None


def _saved_side(project: Project, written: str) -> Source | None:
    """A run record, or a folder or zip file of them, as CI uploads."""
    path = Path(written)
    if not written or not path.exists():
        return None
    return Source(written, project.root, is_run=True, saved=read_runs([path]))


def as_old_side(project: Project, side: Source, model: str, style: NormalizerOptions) -> SnapshotSet:
    if not side.is_run:
        return side.sets.get(model, SnapshotSet())
    run = as_new_side(project, side, model, slices=())
    if run.problems:
        clip_id, problem = next(iter(run.problems.items()))
        raise AsrsnapError(printable(f"{model} / {clip_id}: {problem}"))
    snapshots = {}
    for clip in run.clips:
        output = run.outputs[clip.id]
        snapshots[clip.id] = take_snapshot(clip, output.transcripts[0], output.audio, style)
    return SnapshotSet(snapshots, provenance=run.provenance)


def as_new_side(project: Project, side: Source, model: str, slices: Sequence[str]) -> NewSide:
    """With no clips, if the side does not have this model."""
    if side.saved is not None:
        return _within(_of_saved_run(side.saved[model], project.clips), slices) if model in side.saved else NewSide([])
    if side.is_run:
        return run_new_side(project, model, slices or None) if model in project.settings.models else NewSide([])
    return _within(_of_snapshots(side.sets.get(model, SnapshotSet()), side.clips), slices)


def _of_snapshots(stored: SnapshotSet, manifest: Iterable[Clip]) -> NewSide:
    listed = {clip.id: clip for clip in manifest}
    clips, outputs = [], {}
    for clip_id, snapshot in stored.snapshots.items():
        clips.append(listed.get(clip_id) or Clip(clip_id, text=snapshot.reference, language=snapshot.language))
        outputs[clip_id] = Output((Recognition(snapshot.transcript),), snapshot.audio)
    clips += [listed.get(clip_id) or Clip(clip_id) for clip_id in stored.unreadable]
    return NewSide(clips, outputs=outputs, problems=stored.unreadable, provenance=stored.provenance)


def _of_saved_run(run: Run, manifest: Sequence[Clip]) -> NewSide:
    """A saved run speaks for its own time, so it is never stale. It has no references, so those are today's."""
    listed = {clip.id: clip for clip in manifest}
    return NewSide(
        [listed.get(clip_id) or Clip(clip_id) for clip_id in run.entries],
        outputs={clip_id: output_of(entry) for clip_id, entry in run.entries.items() if not entry.error},
        problems={clip_id: f"the run failed on this clip: {why}." for clip_id, why in run.failures.items()},
        provenance=run.record,
        left_out=[clip for clip in manifest if clip.id not in run.entries] if run.slices or run.stopped_early else (),
    )


def _within(side: NewSide, slices: Sequence[str]) -> NewSide:
    """The same side, with the clips that are in none of these slices left out."""
    if not slices or not side.clips:
        return side
    chosen = {clip.id: clip for clip in select(side.clips, slices)}
    return replace(
        side,
        clips=list(chosen.values()),
        outputs={clip_id: output for clip_id, output in side.outputs.items() if clip_id in chosen},
        left_out=[*side.left_out, *(clip for clip in side.clips if clip.id not in chosen)],
    )
