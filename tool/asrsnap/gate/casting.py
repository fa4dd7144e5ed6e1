"""Any side in either role: the judge takes snapshots as the old side, and outputs as the new."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from asrsnap.errors import AsrsnapError
from asrsnap.gate.last_run import output_of, run_new_side
from asrsnap.gate.sides import Source
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.project import Project
from asrsnap.records.clip import Clip, select
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.run import Run
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition
from asrsnap.wording import printable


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
        provenance=run.provenance,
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
