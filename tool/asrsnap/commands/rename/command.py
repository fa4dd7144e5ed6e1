"""`asrsnap rename` and `asrsnap remove`. Each happens whole or not at all."""

import os
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from asrsnap.commands.corpus_edits import Cells, rewrite_rows, track_corpus
from asrsnap.commands.rename.overrides import carry_overrides
from asrsnap.commands.rename.stored import NewIds, carry_baselines, carry_floor, carry_run, carry_snapshots
from asrsnap.commands.shared import here
from asrsnap.corpus.manifest import row_id
from asrsnap.corpus.tracking import require_pulled, restorable, uses_dvc
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.ids import canonical, collisions, id_problem
from asrsnap.snapshots.store import model_folders
from asrsnap.transactions import Transaction, transaction
from asrsnap.wording import listing, plural, printable, quoted, suggestion


@click.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Give a clip another id, keeping its snapshots."""

    click.echo("\n".join(upkeep_lines(rename_clip(here().root, old, new))))


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def remove(ids: tuple[str, ...]) -> None:
    """Delete clips, with their snapshots and audio.

    Audio stays if it is still used, is outside the project, or could not be brought back by git or DVC.
    """

    click.echo("\n".join(upkeep_lines(remove_clips(here().root, ids))))


@dataclass
class Upkeep:
    """What was changed besides clips.csv, and what is left for the user."""

    new_ids: NewIds
    uses_dvc: bool
    snapshots: int = 0
    overrides: int = 0  # in params.yaml
    deleted_audio: list[str] = field(default_factory=list)
    kept_audio: dict[str, list[str]] = field(default_factory=dict)  # by the reason
    stale_runs: list[str] = field(default_factory=list)  # models whose transcript may depend on the id
    stale_baselines: list[str] = field(default_factory=list)  # models that were timed on a removed clip


def rename_clip(root: Path, old: str, new: str) -> Upkeep:
    """The audio keeps its name, so the corpus need not be pulled, or pushed again."""
    with transaction(root) as files:
        project = Project(root)
        [clip] = _clips_named(project, [old])
        _check_new_id(project, clip, canonical(new))
        upkeep = _carry_along(project, files, {clip.id: canonical(new)})
        rewrite_rows(root, files, lambda rows: _with_new_ids(rows, upkeep.new_ids))
    return upkeep


def remove_clips(root: Path, ids: Sequence[str]) -> Upkeep:
    with transaction(root) as files:
        project = Project(root)
        removed = _clips_named(project, ids)
        new_ids = dict.fromkeys(clip.id for clip in removed)
        remaining = [clip for clip in project.clips if clip.id not in new_ids]
        _refuse_emptied_slices(project, remaining)
        upkeep = _carry_along(project, files, new_ids)
        audio = sorted({_file_of(clip) for clip in removed if clip.audio})
        kept = _audio_to_keep(root, audio, remaining)
        for name in audio:
            if name in kept:
                upkeep.kept_audio.setdefault(kept[name], []).append(name)
            else:
                upkeep.deleted_audio.append(name)
        _delete_audio(root, files, upkeep.deleted_audio)
        rewrite_rows(root, files, lambda rows: _with_new_ids(rows, new_ids))
    return upkeep


def _clips_named(project: Project, ids: Sequence[str]) -> list[Clip]:
    clips = {clip.id: clip for clip in project.clips}
    wanted = dict.fromkeys(map(canonical, ids))
    for name in wanted:
        if name not in clips:
            raise AsrsnapError(f"clips.csv has no clip {quoted(name)}. {suggestion(name, clips)}")
    return [clips[name] for name in wanted]


def _check_new_id(project: Project, clip: Clip, new: str) -> None:
    if new == clip.id:
        raise AsrsnapError(f"{quoted(new)} is the clip's id already.")
    problem = id_problem(new)
    if problem:
        raise AsrsnapError(problem)
    others = [other.id for other in project.clips if other is not clip]
    if new in others:
        raise AsrsnapError(f"clips.csv has a clip {quoted(new)} already. Choose another id.")
    collision = next(collisions([*others, new]), None)
    if collision:
        raise AsrsnapError(f"id {quoted(new)} {collision.why}. Choose another id.")


def _refuse_emptied_slices(project: Project, remaining: list[Clip]) -> None:
    """Rules for a slice with no clips would stop the gate, and only their author knows if they are still wanted."""
    tolerance = project.settings.tolerance
    with_rules = {name for level in [tolerance, *tolerance.models.values()] for name in level.slices}
    emptied = with_rules & (slices_of(project.clips).keys() - slices_of(remaining).keys())
    if emptied:
        raise AsrsnapError(
            f"No clip would be left in the slice {quoted(min(emptied))}, which has rules in params.yaml. "
            "Delete those first."
        )


def _carry_along(project: Project, files: Transaction, new_ids: NewIds) -> Upkeep:
    upkeep = Upkeep(new_ids, uses_dvc(project.root))
    for model in project.settings.models:
        if not carry_run(project, model, files, new_ids):
            upkeep.stale_runs.append(model)
    for model in model_folders(project.snapshots):
        folder = project.snapshots / model
        upkeep.snapshots += carry_snapshots(folder, files, new_ids)
        carry_floor(folder, files, new_ids)
        if not carry_baselines(folder, files, new_ids):
            upkeep.stale_baselines.append(model)
    upkeep.overrides = carry_overrides(project.root / "params.yaml", files, new_ids)
    return upkeep


def _file_of(clip: Clip) -> str:
    return posixpath.normpath(f"corpus/{clip.audio}")


def _audio_to_keep(root: Path, names: list[str], remaining: list[Clip]) -> dict[str, str]:
    """By name, why a file must stay. Links are followed, so that two names for one recording count as one."""

    def real(name: str) -> str:
        return os.path.realpath(root / name).casefold()

    used = {real(name) for name in {_file_of(clip) for clip in remaining if clip.audio}}
    params = read_text(root / "params.yaml", "params.yaml")
    kept = {}
    for name in names:
        if real(name) in used:
            kept[name] = "Other clips use this audio"
        elif name in params:
            kept[name] = "params.yaml names this audio"
        elif not (root / name).parent.resolve().is_relative_to(root.resolve()):
            kept[name] = "This audio is outside the project"
    on_disk = {name for name in names if name not in kept and (root / name).is_file()}
    only_copies = on_disk - restorable(root, on_disk)
    return kept | dict.fromkeys(only_copies, "Neither git nor DVC could bring this audio back from the last commit")


def _delete_audio(root: Path, files: Transaction, names: list[str]) -> None:
    is_tracked = bool(names) and uses_dvc(root)
    if is_tracked:
        require_pulled(root, may_lack=set(names))
    for name in names:
        if not (root / name).is_dir():
            files.delete(root / name)
    if is_tracked:
        (root / "corpus").mkdir(exist_ok=True)
        track_corpus(root, files)


def _with_new_ids(rows: list[Cells], new_ids: NewIds) -> list[Cells]:
    changed = []
    for cells in rows:
        old = row_id(cells)
        new = new_ids.get(old, old)
        if new is not None:
            changed.append(cells if new == old else cells | {"id": new})
    return changed


def upkeep_lines(upkeep: Upkeep) -> list[str]:
    refresh = "dvc repro" if upkeep.uses_dvc else "asrsnap run"
    renamed = [f"{quoted(old)} to {quoted(new)}" for old, new in upkeep.new_ids.items() if new]
    done = f"Renamed {', '.join(renamed)}" if renamed else f"Removed {plural(len(upkeep.new_ids), 'clip')}"
    carried = [plural(upkeep.snapshots, "snapshot")]
    if upkeep.deleted_audio:
        carried.append(plural(len(upkeep.deleted_audio), "audio file"))
    if upkeep.overrides:
        carried.append(f"{plural(upkeep.overrides, 'override')} in params.yaml")
    lines = [f"{done}, with {', '.join(carried)}."]
    for why, names in upkeep.kept_audio.items():
        lines += [f"{why}, so it stays:", listing([printable(name) for name in names])]
    for model in upkeep.stale_runs:
        lines.append(
            f"The model {model} may go by a clip's id, so it must run again. "
            "If it reads a file of transcripts, change the id there first."
        )
    for model in upkeep.stale_baselines:
        lines.append(f"The speed of {printable(model)} was timed on a removed clip. Run `asrsnap bench --update`.")
    lines.append(f"Next: {refresh}" + (" && dvc push" if upkeep.uses_dvc and upkeep.deleted_audio else ""))
    return lines
