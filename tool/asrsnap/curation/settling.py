"""Merging branches: git's driver for clips.csv, and `asrsnap settle` for the files that are generated."""

import io
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML

from asrsnap.corpus.tracking import uses_dvc
from asrsnap.curation.merging import merge_keys, merge_manifests
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode, read_text, rewrite_text, write_text
from asrsnap.programs import dvc, git
from asrsnap.project import Project
from asrsnap.settings.yaml import parse_yaml
from asrsnap.wording import listing, printable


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


def settle(project: Project, *, repro: bool, say: Callable[[str], None]) -> None:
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
