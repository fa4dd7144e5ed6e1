"""`asrsnap rename` and `asrsnap remove`: a clip, with all that is kept under its id, whole or not at all."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode

from asrsnap.bench.baselines import parse_baseline, render_baseline
from asrsnap.commands.corpus_edits import rewrite_rows, track_corpus
from asrsnap.commands.shared import here
from asrsnap.corpus.manifest import row_id
from asrsnap.corpus.table import Cells
from asrsnap.corpus.tracking import require_pulled, restorable, uses_dvc
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import encode_like, read_text
from asrsnap.private import push_command
from asrsnap.project import Project
from asrsnap.records.clip import Clip, slices_of
from asrsnap.records.ids import canonical, collisions, file_stem, id_problem
from asrsnap.records.snapshot import FLOOR
from asrsnap.run.record import parse_run, render_run, run_path
from asrsnap.settings import parse_settings
from asrsnap.snapshots.format import render_floor
from asrsnap.snapshots.store import SUFFIX, model_folders, read_folder
from asrsnap.transactions import Transaction, transaction
from asrsnap.wording import listing, plural, printable, quoted, suggestion

_PLAIN_KEY = re.compile(r"(?!(true|false|null)$)[a-z][\w/.-]*", re.IGNORECASE)

V = TypeVar("V")
NewIds = Mapping[str, str | None]  # by old id; None for a clip that is removed
_Edit = tuple[int, int, str]  # a start and an end in a text, and what replaces that stretch


@click.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Give a clip another id, keeping its snapshots."""
    project, new = here(), canonical(new)
    with transaction(project.root) as files:
        [clip] = _clips_named(project, [old])
        _check_new_id(project, clip, new)
        # The audio keeps its name, so the corpus need not be pulled, or pushed again.
        carried, notes = _carry_along(project, files, {clip.id: new})
    click.echo("\n".join([f"Renamed {quoted(clip.id)} to {quoted(new)}, with {', '.join(carried)}.", *notes]))
    click.echo("Next: dvc repro" if uses_dvc(project.root) else "Next: asrsnap run")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def remove(ids: tuple[str, ...]) -> None:
    """Delete clips, with their snapshots and audio.

    Audio stays if it is still used, is outside the project, or could not be brought back by git or DVC.
    """
    project = here()
    with transaction(project.root) as files:
        removed = _clips_named(project, ids)
        new_ids = dict.fromkeys(clip.id for clip in removed)
        remaining = [clip for clip in project.clips if clip.id not in new_ids]
        _refuse_emptied_slices(project, remaining)
        kept = _audio_to_keep(project.root, _files_of(removed), remaining)
        deleted = [name for name in _files_of(removed) if name not in kept]
        if deleted and uses_dvc(project.root):
            require_pulled(project.root, may_lack=set(deleted))
            project.corpus.mkdir(exist_ok=True)
            track_corpus(project.root, files)
        for name in deleted:
            files.delete(project.root / name)
        carried, notes = _carry_along(project, files, new_ids)
    carried += [plural(len(deleted), "audio file")] if deleted else []
    click.echo(f"Removed {plural(len(removed), 'clip')}, with {', '.join(carried)}.")
    for why in dict.fromkeys(kept.values()):
        click.echo(f"{why}, so it stays:\n{listing([printable(name) for name in kept if kept[name] == why])}")
    refresh = f"dvc repro, then commit, and run `{push_command(project.root)}`" if deleted else "dvc repro"
    click.echo("\n".join([*notes, f"Next: {refresh if uses_dvc(project.root) else 'asrsnap run'}"]))


def _clips_named(project: Project, ids: Sequence[str]) -> list[Clip]:
    clips = {clip.id: clip for clip in project.clips}
    wanted = dict.fromkeys(map(canonical, ids))
    for name in wanted:
        if name not in clips:
            raise AsrsnapError(f"clips.csv has no clip {quoted(name)}. {suggestion(name, clips)}")
    return [clips[name] for name in wanted]


def _check_new_id(project: Project, clip: Clip, new: str) -> None:
    if problem := id_problem(new):
        raise AsrsnapError(problem)
    if any(other.id == new for other in project.clips):
        raise AsrsnapError(f"clips.csv has a clip {quoted(new)} already. Choose another id.")
    if collision := next(collisions([*(other.id for other in project.clips if other is not clip), new]), None):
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


def _files_of(clips: list[Clip]) -> list[str]:
    return sorted({posixpath.normpath(f"corpus/{clip.audio}") for clip in clips if clip.audio})


def _audio_to_keep(root: Path, names: list[str], remaining: list[Clip]) -> dict[str, str]:
    """By name, why a file must stay. Links are followed, so that two names for one recording count as one."""

    def real(name: str) -> str:
        return os.path.realpath(root / name).casefold()

    used = {real(name) for name in _files_of(remaining)}
    params = read_text(root / "params.yaml", "params.yaml")
    kept = {}
    for name in names:
        if real(name) in used:
            kept[name] = "Other clips use this audio"
        elif name in params:
            kept[name] = "params.yaml names this audio"
        elif not (root / name).parent.resolve().is_relative_to(root.resolve()):
            kept[name] = "This audio is outside the project"
    on_disk = {name for name in names if name not in kept and (root / name).exists()}
    only_copies = sorted(on_disk - restorable(root, on_disk))
    return kept | dict.fromkeys(only_copies, "Neither git nor DVC could bring this audio back from the last commit")


def _carry_along(project: Project, files: Transaction, new_ids: NewIds) -> tuple[list[str], list[str]]:
    """Change the ids wherever they are kept. Returns what was carried along, and what is left for the user to do."""
    snapshots, notes = 0, []
    for model in project.settings.models:
        if not _carry_run(project, model, files, new_ids):
            notes.append(
                f"The model {model} may go by a clip's id, so it must run again. "
                "If it reads a file of transcripts, change the id there first."
            )
    for model in model_folders(project.snapshots):
        folder = project.snapshots / model
        snapshots += _carry_snapshots(folder, files, new_ids)
        if not _carry_baselines(folder, files, new_ids):
            notes.append(f"The speed of {printable(model)} was timed on a removed clip. Run `asrsnap bench --update`.")
    carried = [plural(snapshots, "snapshot")]
    if overrides := _carry_overrides(project.root / "params.yaml", files, new_ids):
        carried.append(f"{plural(overrides, 'override')} in params.yaml")
    rewrite_rows(project.root, files, lambda rows: _with_new_ids(rows, new_ids))
    return carried, notes


def _with_new_ids(rows: list[Cells], new_ids: NewIds) -> list[Cells]:
    with_ids = ((cells, new_ids.get(row_id(cells), "")) for cells in rows)
    return [cells | {"id": new} if new else cells for cells, new in with_ids if new is not None]


def _rekeyed(by_id: Mapping[str, V], new_ids: NewIds) -> dict[str, V]:
    """The mapping under the new ids. What an earlier clip left under one of those is dropped, not inherited."""
    taken = set(new_ids.values())
    pairs = ((new_ids.get(clip, clip), value) for clip, value in by_id.items() if clip not in taken)
    return {clip: value for clip, value in pairs if clip is not None}


def _carry_snapshots(folder: Path, files: Transaction, new_ids: NewIds) -> int:
    """Returns how many were moved or deleted. Their bytes stay the same, so git shows a rename."""
    stored = read_folder(folder)
    if stored.floor_damage:
        raise AsrsnapError(f"snapshots/{folder.name}/{FLOOR}: {stored.floor_damage}. Restore or delete it first.")
    if stored.floor and (lines := _rekeyed(stored.floor.clips, new_ids)) != stored.floor.clips:
        files.write(folder / FLOOR, render_floor(replace(stored.floor, clips=lines)).encode())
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


def _carry_baselines(folder: Path, files: Transaction, new_ids: NewIds) -> bool:
    """Returns whether they all still apply. One that was timed on a removed clip does not, and is left as it is."""
    all_apply = True
    for path in sorted(folder.glob("bench.*.json")):
        baseline = parse_baseline(path.read_bytes(), f"snapshots/{folder.name}/{path.name}")
        workload = dict(sorted(_rekeyed(baseline.workload, new_ids).items()))
        if len(workload) < len(baseline.workload):
            all_apply = False
        elif workload != baseline.workload:
            files.write(path, render_baseline(replace(baseline, workload=workload)).encode())
    return all_apply


def _carry_run(project: Project, model: str, files: Transaction, new_ids: NewIds) -> bool:
    """Returns whether the model's transcripts hold under the new ids.

    They do not if it looks clips up by id, or is told the id. A renamed clip is then dropped from the last run, which
    keeps the gate red until the model has been run on it.
    """
    engine = make_engine(model, project.settings.models[model], project.root)
    goes_by_id = not engine.takes_audio or engine.takes_names
    dropped = dict.fromkeys(clip for pair in new_ids.items() for clip in pair if clip)
    path = run_path(project, model)
    with suppress(AsrsnapError):  # there is no run, or one that the gate refuses anyway
        run = parse_run(read_text(path), path.name)
        carried = replace(run, entries=_rekeyed(run.entries, dropped if goes_by_id else new_ids))
        files.write(path, render_run(carried).encode(errors="backslashreplace"))
    return not (goes_by_id and any(new_ids.values()))


def _carry_overrides(path: Path, files: Transaction, new_ids: NewIds) -> int:
    """Returns how many were renamed or deleted in `tolerance.clips`.

    Only the characters concerned are edited, so that the user's comments and layout stay and the diff is small.
    """
    text = read_text(path, path.name)
    before = _overrides(text)
    affected = [clip for level in before for clip in level if clip in new_ids]
    if not affected:
        return 0
    tolerance = _value_at(YAML(typ="safe", pure=True).compose(text), "tolerance")
    levels = [tolerance, *(value for _, value in _entries(_value_at(tolerance, "models")))]
    for start, end, new in sorted({edit for level in levels for edit in _edits_in(level, text, new_ids)}, reverse=True):
        text = text[:start] + new + text[end:]
    # Anchors and merge keys can tie one place to another, so the result is read back.
    with suppress(AsrsnapError):
        if _overrides(text) == [_rekeyed(level, new_ids) for level in before]:
            files.write(path, encode_like(path, text))
            return len(affected)
    raise AsrsnapError(
        f"params.yaml has rules for {quoted(affected[0])} that cannot be edited safely, perhaps because of an "
        "anchor. Write them out in full, or take them out, and try again."
    )


def _overrides(params: str) -> list[dict[str, Any]]:
    """The rules by clip: those for all models, and then each model's."""
    tolerance = parse_settings(params).tolerance
    return [level.clips for level in [tolerance, *tolerance.models.values()]]


def _edits_in(level: Any, text: str, new_ids: NewIds) -> Iterator[_Edit]:
    clips = _value_at(level, "clips")
    keys = [key for key, _ in _entries(clips)]
    removed = {key.value for key in keys if key.value in new_ids and new_ids[key.value] is None}
    if removed:
        yield from _deletions(clips, removed, text) if len(removed) < len(keys) else _deletions(level, {"clips"}, text)
    for key in keys:
        if new := new_ids.get(key.value):
            is_plain = not key.style and _PLAIN_KEY.fullmatch(new)
            yield key.start_mark.index, key.end_mark.index, new if is_plain else quoted(new)


def _deletions(mapping: Any, names: Collection[str], text: str) -> Iterator[_Edit]:
    """In a block, an entry goes with its lines. Between braces, it goes with one comma."""
    entries = _entries(mapping)
    starts = [key.start_mark.index for key, _ in entries]
    ends = [_end_of(value, text) for _, value in entries]
    last_kept = max((index for index, (key, _) in enumerate(entries) if key.value not in names), default=-1)
    for index, (key, _) in enumerate(entries):
        if key.value not in names:
            continue
        if not mapping.flow_style:
            line_start = text.rfind("\n", 0, starts[index]) + 1
            next_line = text.find("\n", ends[index]) + 1 or len(text)
            yield line_start, next_line, ""
        elif index < last_kept:
            yield starts[index], starts[index + 1], ""
        else:
            yield ends[index - 1] if index else starts[index], ends[index], ""


def _end_of(node: Any, text: str) -> int:
    """Where a value's last character is. The parser's own mark for a block lies past the comments that follow it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:
        last = node.value[-1]
        node = last[1] if isinstance(node, MappingNode) else last
    end: int = node.end_mark.index
    while text[end - 1].isspace():
        end -= 1
    return end


def _entries(node: Any) -> list[tuple[Any, Any]]:
    """The nodes of a mapping's keys and values. Anything else has none."""
    return list(node.value) if isinstance(node, MappingNode) else []


def _value_at(node: Any, name: str) -> Any:
    return next((value for key, value in _entries(node) if key.value == name), None)
