"""Carrying new ids into what is stored for a model: its snapshots, noise floor, speed baselines and last run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from asrsnap.bench.baselines import parse_baseline, render_baseline
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.project import Project
from asrsnap.records.ids import file_stem
from asrsnap.records.snapshot import FLOOR
from asrsnap.run.record import parse_run, render_run, run_path
from asrsnap.snapshots.format import Unreadable, parse_floor, render_floor
from asrsnap.snapshots.store import SUFFIX, read_folder
from asrsnap.transactions import Transaction

NewIds = Mapping[str, str | None]  # by old id; None for a clip that is removed

V = TypeVar("V")


def rekeyed(by_id: Mapping[str, V], new_ids: NewIds) -> dict[str, V]:
    """The mapping under the new ids. What an earlier clip left under one of those is dropped, not inherited."""
    taken = set(new_ids.values())
    pairs = ((new_ids.get(clip, clip), value) for clip, value in by_id.items() if clip not in taken)
    return {clip: value for clip, value in pairs if clip is not None}


def carry_snapshots(folder: Path, files: Transaction, new_ids: NewIds) -> int:
    """Returns how many were moved or deleted. Their bytes stay the same, so git shows a rename."""
    stored = read_folder(folder)
    count = 0
    for old, new in new_ids.items():
        if new in stored.files:
            raise AsrsnapError(
                f"snapshots/{folder.name}/{stored.files[new]} is left from an earlier clip of that id. "
                "Delete it first, or choose another id."
            )
        if old not in stored.files or old in stored.foreign:
            continue
        if new is None:
            files.delete(folder / stored.files[old])
        else:
            files.move(folder / stored.files[old], folder / (file_stem(new) + SUFFIX))
        count += 1
    return count


def carry_floor(folder: Path, files: Transaction, new_ids: NewIds) -> None:
    path = folder / FLOOR
    if not path.is_file():
        return
    place = f"snapshots/{folder.name}/{FLOOR}"
    try:
        floor = parse_floor(path.read_bytes(), place)
    except Unreadable as error:
        raise AsrsnapError(f"{place}: {error}. Restore or delete it first.") from None
    clips = rekeyed(floor.clips, new_ids)
    if clips != floor.clips:
        files.write(path, render_floor(replace(floor, clips=clips)).encode())


def carry_baselines(folder: Path, files: Transaction, new_ids: NewIds) -> bool:
    """Returns whether they all still apply. One that was timed on a removed clip does not, and is left as it is."""
    all_apply = True
    for path in sorted(folder.glob("bench.*.json")):
        baseline = parse_baseline(path.read_bytes(), f"snapshots/{folder.name}/{path.name}")
        workload = dict(sorted(rekeyed(baseline.workload, new_ids).items()))
        if len(workload) < len(baseline.workload):
            all_apply = False
        elif workload != baseline.workload:
            files.write(path, render_baseline(replace(baseline, workload=workload)).encode())
    return all_apply


def carry_run(project: Project, model: str, files: Transaction, new_ids: NewIds) -> bool:
    """Returns whether the model's transcripts hold under the new ids.

    They do not if it looks clips up by id, or is told the id. A renamed clip is then dropped from the last run, which
    keeps the gate red until the model has been run on it.
    """
    engine = make_engine(model, project.settings.models[model], project.root)
    goes_by_id = not engine.takes_audio or engine.takes_names
    dropped = dict.fromkeys(clip for pair in new_ids.items() for clip in pair if clip)
    path = run_path(project, model)
    try:
        run = parse_run(read_text(path), path.name)
    except AsrsnapError:
        run = None  # there is none, or one that the gate refuses anyway
    if run:
        carried = replace(run, entries=rekeyed(run.entries, dropped if goes_by_id else new_ids))
        files.write(path, render_run(carried).encode(errors="backslashreplace"))
    return not (goes_by_id and any(new_ids.values()))
