"""Merging branches: git's driver for clips.csv, and `asrsnap settle` for the files that are generated."""

import codecs
import io
import re
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import click
from ruamel.yaml import YAML

from asrsnap.commands.shared import FILE, GATE_FAILED, here, say
from asrsnap.corpus.manifest import clips_of, parse_manifest, row_id
from asrsnap.corpus.table import Cells, Table, TableRow, render_table
from asrsnap.corpus.tracking import uses_dvc
from asrsnap.errors import AsrsnapError, SyncError
from asrsnap.files import decode, files_in, read_text, rewrite_text, write_text
from asrsnap.private import held_by_dvc, push_command, require_current
from asrsnap.programs import dvc, git, git_entries
from asrsnap.records.snapshot import FLOOR
from asrsnap.revisions import fetch_blobs, read_blobs
from asrsnap.settings import parse_yaml
from asrsnap.snapshots.store import FileChanges, write_changes
from asrsnap.transactions import transaction
from asrsnap.wording import listing, printable

V = TypeVar("V")

_MARKER = re.compile(rb"^<<<<<<< ", re.MULTILINE)


class _Versions(NamedTuple):
    """The texts of a file in conflict. A side that does not have the file is empty."""

    base: str
    ours: str
    theirs: str


@click.command("merge-clips", hidden=True)
@click.argument("paths", nargs=3, type=FILE)
def merge_clips(paths: tuple[Path, Path, Path]) -> None:
    """git's merge driver for clips.csv: BASE OURS THEIRS. The result replaces OURS."""
    merged, is_settled = _merge_contents("clips.csv", [path.read_bytes() for path in paths])
    paths[1].write_bytes(merged)  # it is git's temporary file
    sys.exit(0 if is_settled else GATE_FAILED)


@click.command("merge-corpus", hidden=True)
@click.argument("paths", nargs=3, type=FILE)
@click.argument("name", type=click.Path(path_type=Path))
def merge_corpus(paths: tuple[Path, Path, Path], name: Path) -> None:
    """git's merge driver for corpus.dvc: BASE OURS THEIRS NAME. The result replaces OURS.

    git starts a driver at the top of the repository. There DVC's own misses a project in a subfolder, and keeps ours.
    """
    versions = _Versions(*map(read_text, paths))
    paths[1].write_bytes(_merge_corpus(name.parent.resolve(), versions).encode())


@click.command()
@click.option("--no-repro", is_flag=True, help="Run no model; metrics/ stays this branch's until the next `dvc repro`.")
def settle(no_repro: bool) -> None:
    """After a merge, resolve dvc.lock, metrics/, clips.csv, corpus.dvc, noise floors and private snapshots."""
    project = here()
    root = project.root
    for name in _unmerged(root):
        is_metrics = name.startswith("metrics/") and Path(name).stem in project.settings.models
        if is_metrics or _is_floor(name) or name in ("clips.csv", "corpus.dvc", "dvc.lock"):
            _settle_file(root, name)
            _say_settled(name)
    left = _settle_private_files(root) if held_by_dvc(root) else []
    if not no_repro and uses_dvc(root) and "clips.csv" not in left:
        if (root / "corpus.dvc").exists():
            _check_out(root, "corpus.dvc")
        say("Running dvc repro.")
        dvc(root, "repro", "asrsnap-report")
        git(root, "add", "--", "dvc.lock", "metrics")
    names = [printable(name) for name in [*left, *_unmerged(root)]]
    if names:
        then = "run `asrsnap settle` again" if left else "`git add` them"
        advice = f"`pytest --snapshot-update` rewrites a conflicted snapshot. Once they are resolved, {then}."
        raise AsrsnapError(f"These still conflict:\n{listing(names)}\n{advice}")
    click.echo(
        "Settled. Run `pytest`, then `git commit`" + (f" and `{push_command(root)}`." if uses_dvc(root) else ".")
    )


def _is_floor(name: str) -> bool:
    return PurePosixPath(name).match(f"snapshots/*/{FLOOR}")


def _say_settled(name: str) -> None:
    if _is_floor(name):
        advice = "`asrsnap stability MODEL --record` takes in the other branch's clips."
        say(f"Settled {name} as this branch has it. {advice}")
    else:
        say(f"Settled {name}.")


def _settle_file(root: Path, name: str) -> None:
    versions = _staged(root, name)
    if name == "dvc.lock":
        rewrite_text(root / name, _merge_lock(versions))
    elif name.startswith("metrics/") or _is_floor(name):
        rewrite_text(root / name, versions.ours or versions.theirs)  # either can be measured again
    elif not _is_resolved(root / name, versions):
        rewrite_text(root / name, merge_manifests(*versions) if name == "clips.csv" else _merge_corpus(root, versions))
    git(root, "add", "--", name)


def _settle_private_files(root: Path) -> list[str]:
    """Merge what the pointers describe, as git would have merged the files. Returns those that need a person.

    Their pointer stays unmerged in git, so that the merge cannot be committed before they are resolved.
    """
    pointers = {name: f"{name}.dvc" for name in held_by_dvc(root)}
    unmerged = {name: _staged(root, pointer) for name, pointer in pointers.items() if pointer in _unmerged(root)}
    to_merge = {name: one for name, one in unmerged.items() if not _is_resolved(root / pointers[name], one)}
    changes: FileChanges = {}
    for name, versions in to_merge.items():
        changes |= _their_changes(root, name, versions)
    for name, versions in to_merge.items():
        rewrite_text(root / pointers[name], versions.ours)
    try:
        require_current(root)
    except SyncError:
        _check_out(root, *pointers.values())  # DVC refuses to replace a file of which it has no copy
    with transaction(root) as files:
        write_changes(files, changes)
    left = []
    for name in unmerged:
        marked = [path for path in files_in(root, name) if _MARKER.search((root / path).read_bytes())]
        if not marked:
            git(root, "add", "--", pointers[name])
            _say_settled(name)
        left += marked
    return left


def _their_changes(root: Path, name: str, pointers: _Versions) -> FileChanges:
    """What turns our version of a file or folder into the merged one."""
    sides = [fetch_blobs(root, name, one.encode(), "of the merge") if one else {} for one in pointers]
    merged, conflicts = merge_keys(*sides)
    _, ours, theirs = sides
    changes: FileChanges = {root / path: None for path in ours if path not in merged}
    for path in merged.keys() | set(conflicts):
        if path in conflicts and path in ours and _is_floor(path):
            _say_settled(path)
        elif path in conflicts and path in ours and path in theirs:
            contents = [read_blobs(root, [side[path]])[0] if path in side else b"" for side in sides]
            changes[root / path], _ = _merge_contents(path, contents)
        # What one side removed and the other changed stays, and the gate fails it if its clip is gone.
        elif (blob := merged.get(path) or theirs[path]) != ours.get(path):
            [changes[root / path]] = read_blobs(root, [blob])
    return changes


def _merge_contents(name: str, contents: list[bytes]) -> tuple[bytes, bool]:
    """The merged file, and whether it was merged by its rows. If not, it has git's markers around any conflict."""
    if name == "clips.csv":
        mark = codecs.BOM_UTF8 if contents[1].startswith(codecs.BOM_UTF8) else b""
        try:
            return mark + merge_manifests(*(decode(data, name) for data in contents)).encode(), True
        except AsrsnapError as error:
            say(str(error))
    with tempfile.TemporaryDirectory() as folder:
        for side, data in zip(_Versions._fields, contents, strict=True):
            Path(folder, side).write_bytes(data)
        with suppress(AsrsnapError):  # git's status is the number of conflicts
            git(Path(folder), "merge-file", "ours", "base", "theirs")
        return Path(folder, "ours").read_bytes(), False


def _is_resolved(path: Path, versions: _Versions) -> bool:
    """Whether a person has resolved the file, and only not added it. A failed driver leaves ours, with no markers."""
    now = read_text(path)
    return "<<<<<<<" not in now and now.splitlines() != versions.ours.splitlines()


def _check_out(root: Path, *pointers: str) -> None:
    try:
        dvc(root, "checkout", *pointers)
    except AsrsnapError:
        dvc(root, "pull", *pointers)


def _unmerged(root: Path) -> list[str]:
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in git_entries(root, "ls-files", "--unmerged", "-z")))


def _staged(root: Path, name: str) -> _Versions:
    contents = dict.fromkeys([1, 2, 3], b"")  # by git's number for each side
    for stage in contents:
        with suppress(AsrsnapError):
            contents[stage] = git(root, "show", f":{stage}:./{name}")
    return _Versions(*(decode(data, name) for data in contents.values()))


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
    stages, _ = merge_keys(base.get("stages", {}), ours.get("stages", {}), theirs.get("stages", {}))
    merged = io.StringIO()
    YAML().dump(theirs | ours | {"stages": stages}, merged)
    return merged.getvalue()


def merge_keys(base: Mapping[str, V], ours: Mapping[str, V], theirs: Mapping[str, V]) -> tuple[dict[str, V], list[str]]:
    """The merged values, and the keys that both sides changed differently. For those, the value is ours."""
    merged, conflicts = {}, []
    for key in {**ours, **theirs}:
        we_changed = ours.get(key) != base.get(key)
        if we_changed and theirs.get(key) not in (base.get(key), ours.get(key)):
            conflicts.append(key)
        winner = ours if we_changed else theirs
        if key in winner:
            merged[key] = winner[key]
    return merged, conflicts


def merge_manifests(base: str, ours: str, theirs: str) -> str:
    """The text of the merged file. A side that has no such file is empty."""
    tables = [_checked_table(text) for text in (base, ours, theirs)]
    rows = _merge_rows(*({row_id(row.cells): row.cells for row in table.rows} for table in tables))
    kept_columns, _ = merge_keys(*(dict.fromkeys(table.columns, True) for table in tables))
    columns = dict.fromkeys([*kept_columns, *(column for cells in rows for column in cells)])
    merged = replace(
        tables[1], columns=list(columns), rows=[TableRow(line, cells) for line, cells in enumerate(rows, 2)]
    )
    clips_of(merged)  # two additions may collide by case
    return render_table(merged)


def _checked_table(text: str) -> Table:
    table = parse_manifest(text) if text.strip() else Table([])
    clips_of(table)
    return table


def _merge_rows(base: dict[str, Cells], ours: dict[str, Cells], theirs: dict[str, Cells]) -> list[Cells]:
    rows, conflicts = merge_keys(base, ours, theirs)
    problems = []
    for clip in conflicts:
        if clip in ours and clip in theirs:
            rows[clip], columns = merge_keys(base.get(clip, {}), ours[clip], theirs[clip])
            problems += [f"{clip}: both sides changed {column}" for column in columns]
        else:
            problems.append(f"{clip}: removed on one side and edited on the other")
    if problems:
        raise AsrsnapError(f"clips.csv needs a person to choose:\n{listing([printable(one) for one in problems])}")
    return list(rows.values())
