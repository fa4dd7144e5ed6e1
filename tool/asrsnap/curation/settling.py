"""Merging branches: git's driver for clips.csv, and `asrsnap settle` for what is generated."""

import io
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML

from asrsnap.curation.merging import merge_keys, merge_manifests
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode, read_text, rewrite_text, write_text
from asrsnap.programs import dvc, git
from asrsnap.project import Project
from asrsnap.settings.yaml import parse_yaml
from asrsnap.wording import listing


def drive_merge(base: Path, ours: Path, theirs: Path) -> None:
    """As git's merge driver: the result replaces `ours`. What needs a person gets git's usual markers."""
    try:
        rewrite_text(ours, merge_manifests(*(read_text(path, "clips.csv") for path in (base, ours, theirs))))
    except AsrsnapError:
        with suppress(AsrsnapError):
            git(Path.cwd(), "merge-file", "-L", "ours", "-L", "base", "-L", "theirs", str(ours), str(base), str(theirs))
        raise


def settle(project: Project, *, repro: bool, say: Callable[[str], None]) -> None:
    root = project.root
    mergers: dict[str, Callable[..., str]] = {
        "clips.csv": merge_manifests,
        "corpus.dvc": lambda *texts: _merge_corpus(root, *texts),
        "dvc.lock": _merge_lock,
    }
    for name in _unmerged(root):
        ours = name.startswith("metrics/") and Path(name).stem in project.settings.models
        if name in mergers or ours:
            texts = [_staged(root, stage, name) for stage in (1, 2, 3)]
            if not (name in ("clips.csv", "corpus.dvc") and _is_resolved(read_text(root / name), texts[1])):
                rewrite_text(root / name, mergers[name](*texts) if name in mergers else texts[1] or texts[2])
            git(root, "add", "--", name)
            say(f"Settled {name}.")
    if repro:
        if (root / "corpus.dvc").exists():
            try:
                dvc(root, "checkout", "corpus.dvc")
            except AsrsnapError:
                dvc(root, "pull", "corpus.dvc")
        say("Running dvc repro.")
        dvc(root, "repro", "asrsnap-report")
        git(root, "add", "--", "dvc.lock", "metrics")
    if left := _unmerged(root):
        raise AsrsnapError(
            f"These still conflict:\n{listing(left)}\n`pytest --snapshot-update` rewrites a conflicted snapshot."
        )


def _is_resolved(now: str, ours: str) -> bool:
    """By a person, who has only not added it yet. A driver that failed leaves our side, with no markers."""
    return "<<<<<<<" not in now and now.splitlines() != ours.splitlines()


def _unmerged(root: Path) -> list[str]:
    entries = git(root, "ls-files", "--unmerged", "-z").decode(errors="replace").split("\0")
    return list(dict.fromkeys(entry.partition("\t")[2] for entry in entries if entry))


def _staged(root: Path, stage: int, name: str) -> str:
    """Empty if that side does not have the file."""
    try:
        data = git(root, "show", f":{stage}:./{name}")
    except AsrsnapError:
        return ""
    return decode(data, name)


def _merge_corpus(root: Path, base: str, ours: str, theirs: str) -> str:
    with tempfile.TemporaryDirectory(dir=root) as folder:  # DVC refuses a .dvc file that git ignores
        paths = {side: Path(folder, f"{side}.dvc") for side in ("ancestor", "our", "their")}
        for path, text in zip(paths.values(), (base, ours, theirs), strict=True):
            write_text(path, text)
        dvc(root, "git-hook", "merge-driver", *(f"--{side}={path}" for side, path in paths.items()))
        return read_text(paths["our"])


def _merge_lock(*texts: str) -> str:
    """By stage, so that the user's other stages keep what either branch recorded."""
    documents = [parse_yaml(text, "dvc.lock") or {} for text in texts]
    stages, _ = merge_keys(*(document.get("stages", {}) for document in documents))
    merged = io.StringIO()
    YAML().dump(documents[2] | documents[1] | {"stages": stages}, merged)
    return merged.getvalue()
