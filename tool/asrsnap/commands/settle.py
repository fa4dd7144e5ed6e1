"""Merging branches: git's driver for clips.csv, and `asrsnap settle` for the files that are generated."""

import io
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import click
from ruamel.yaml import YAML

from asrsnap.commands.corpus_edits import Cells
from asrsnap.commands.shared import FILE, GATE_FAILED, here, say
from asrsnap.corpus.manifest import clips_of, parse_manifest, row_id
from asrsnap.corpus.table import Row, Table, render_table
from asrsnap.corpus.tracking import uses_dvc
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode, read_text, rewrite_text, write_text
from asrsnap.programs import dvc, git
from asrsnap.project import Project
from asrsnap.settings import parse_yaml
from asrsnap.wording import listing, printable

V = TypeVar("V")


@click.command()
@click.option("--no-repro", is_flag=True, help="Run no model; metrics/ stays this branch's until the next `dvc repro`.")
def settle(no_repro: bool) -> None:
    """After a merge, resolve dvc.lock, metrics/, clips.csv and corpus.dvc."""

    settle_merge(here(), repro=not no_repro, say=say)
    click.echo("Settled. Run `pytest`, then `git commit` and `dvc push`.")


@click.command("merge-clips", hidden=True)
@click.argument("paths", nargs=3, type=FILE)
def merge_clips(paths: tuple[Path, Path, Path]) -> None:
    """git's merge driver for clips.csv: BASE OURS THEIRS."""

    try:
        drive_merge(*paths)
    except AsrsnapError as error:
        say(str(error))
        sys.exit(GATE_FAILED)


class _Versions(NamedTuple):
    """The texts of a file in conflict. A side that does not have the file is empty."""

    base: str
    ours: str
    theirs: str


def drive_merge(base: Path, ours: Path, theirs: Path) -> None:
    """Act as git's merge driver, whose result replaces `ours`. What needs a person gets git's usual markers."""
    try:
        texts = [read_text(path, "clips.csv") for path in (base, ours, theirs)]
        rewrite_text(ours, merge_manifests(*texts))
    except AsrsnapError:
        with suppress(AsrsnapError):  # git's status is the number of conflicts
            git(Path.cwd(), "merge-file", "-L", "ours", "-L", "base", "-L", "theirs", str(ours), str(base), str(theirs))
        raise


def settle_merge(project: Project, *, repro: bool, say: Callable[[str], None]) -> None:
    root = project.root
    for name in _unmerged(root):
        if name in ("clips.csv", "corpus.dvc", "dvc.lock") or _is_metrics(project, name):
            _settle_file(root, name)
            say(f"Settled {name}.")
    if repro and uses_dvc(root):
        _check_out_corpus(root)
        say("Running dvc repro.")
        dvc(root, "repro", "asrsnap-report")
        git(root, "add", "--", "dvc.lock", "metrics")
    left = [printable(name) for name in _unmerged(root)]
    if left:
        raise AsrsnapError(
            f"These still conflict:\n{listing(left)}\n`pytest --snapshot-update` rewrites a conflicted snapshot."
        )


def _is_metrics(project: Project, name: str) -> bool:
    return name.startswith("metrics/") and Path(name).stem in project.settings.models


def _settle_file(root: Path, name: str) -> None:
    versions = _Versions(base=_staged(root, 1, name), ours=_staged(root, 2, name), theirs=_staged(root, 3, name))
    is_done = name in ("clips.csv", "corpus.dvc") and _is_resolved(read_text(root / name), versions.ours)
    if not is_done:
        rewrite_text(root / name, _merged(root, name, versions))
    git(root, "add", "--", name)


def _merged(root: Path, name: str, versions: _Versions) -> str:
    match name:
        case "clips.csv":
            return merge_manifests(*versions)
        case "corpus.dvc":
            return _merge_corpus(root, versions)
        case "dvc.lock":
            return _merge_lock(versions)
        case _:
            return versions.ours or versions.theirs  # metrics, which the next run writes again


def _is_resolved(now: str, ours: str) -> bool:
    """Whether a person has resolved the file, and only not added it. A failed driver leaves ours, with no markers."""
    return "<<<<<<<" not in now and now.splitlines() != ours.splitlines()


def _check_out_corpus(root: Path) -> None:
    if not (root / "corpus.dvc").exists():
        return
    try:
        dvc(root, "checkout", "corpus.dvc")
    except AsrsnapError:
        dvc(root, "pull", "corpus.dvc")


def _unmerged(root: Path) -> list[str]:
    entries = git(root, "ls-files", "--unmerged", "-z").decode(errors="replace").split("\0")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries if entry))


def _staged(root: Path, stage: int, name: str) -> str:
    try:
        data = git(root, "show", f":{stage}:./{name}")
    except AsrsnapError:
        return ""
    return decode(data, name)


def _merge_corpus(root: Path, versions: _Versions) -> str:
    texts = {"ancestor": versions.base, "our": versions.ours, "their": versions.theirs}
    with tempfile.TemporaryDirectory(dir=root) as folder:  # not in .asrsnap: DVC refuses a file that git ignores
        paths = {side: Path(folder, f"{side}.dvc") for side in texts}
        for side, text in texts.items():
            write_text(paths[side], text)
        dvc(root, "git-hook", "merge-driver", *(f"--{side}={path}" for side, path in paths.items()))
        return read_text(paths["our"])


def _merge_lock(versions: _Versions) -> str:
    """It is merged by stage, so that the user's other stages keep what either branch recorded."""
    base, ours, theirs = (parse_yaml(text, "dvc.lock") or {} for text in versions)
    stages = merge_keys(base.get("stages", {}), ours.get("stages", {}), theirs.get("stages", {})).values
    merged = io.StringIO()
    YAML().dump(theirs | ours | {"stages": stages}, merged)
    return merged.getvalue()


@dataclass(frozen=True)
class Merged(Generic[V]):
    values: dict[str, V]
    conflicts: list[str]  # the keys that both sides changed differently; `values` has ours


def merge_keys(base: Mapping[str, V], ours: Mapping[str, V], theirs: Mapping[str, V]) -> Merged[V]:
    merged: Merged[V] = Merged({}, [])
    for key in {**ours, **theirs}:
        we_changed = ours.get(key) != base.get(key)
        they_changed = theirs.get(key) != base.get(key)
        if we_changed and they_changed and ours.get(key) != theirs.get(key):
            merged.conflicts.append(key)
        winner = ours if we_changed else theirs
        if key in winner:
            merged.values[key] = winner[key]
    return merged


def merge_manifests(base: str, ours: str, theirs: str) -> str:
    """The text of the merged file. A side that has no such file is empty."""
    base_table, our_table, their_table = tables = [_checked_table(text) for text in (base, ours, theirs)]
    rows = _merge_rows(_rows_by_id(base_table), _rows_by_id(our_table), _rows_by_id(their_table))
    kept_columns = merge_keys(*(dict.fromkeys(table.columns, True) for table in tables)).values
    columns = dict.fromkeys([*kept_columns, *(column for cells in rows for column in cells)])
    merged = replace(our_table, columns=list(columns), rows=[Row(line, cells) for line, cells in enumerate(rows, 2)])
    clips_of(merged)  # two additions may collide by case
    return render_table(merged)


def _checked_table(text: str) -> Table:
    table = parse_manifest(text) if text.strip() else Table([])
    clips_of(table)
    return table


def _rows_by_id(table: Table) -> dict[str, Cells]:
    return {row_id(row.cells): row.cells for row in table.rows}


def _merge_rows(base: dict[str, Cells], ours: dict[str, Cells], theirs: dict[str, Cells]) -> list[Cells]:
    rows = merge_keys(base, ours, theirs)
    problems = []
    for clip in rows.conflicts:
        if clip in ours and clip in theirs:
            cells = merge_keys(base.get(clip, {}), ours[clip], theirs[clip])
            rows.values[clip] = cells.values
            problems += [f"{clip}: both sides changed {column}" for column in cells.conflicts]
        else:
            problems.append(f"{clip}: removed on one side and edited on the other")
    if problems:
        raise AsrsnapError(f"clips.csv needs a person to choose:\n{listing([printable(one) for one in problems])}")
    return list(rows.values.values())
