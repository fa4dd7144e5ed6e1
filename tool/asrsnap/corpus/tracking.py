"""corpus.dvc: what DVC says that corpus/ holds."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import dvc
from asrsnap.settings.yaml import parse_yaml
from asrsnap.wording import listing, printable


class Gap(NamedTuple):
    """How much more corpus/ holds than corpus.dvc says."""

    files: int
    size: int  # in bytes


def uses_dvc(root: Path) -> bool:
    """Whether the audio belongs in DVC. After `init --no-dvc` it is kept in git, and neither file is ours."""
    if (root / "corpus.dvc").exists():
        return True
    pipeline = root / "dvc.yaml"
    return pipeline.is_file() and "asrsnap run" in read_text(pipeline, pipeline.name)


def corpus_hash(root: Path) -> str | None:
    return _tracked(root).get("md5")


def tracking_gap(root: Path) -> Gap:
    """It goes by sizes alone, and reads no audio."""
    files = size = 0
    folders = [str(root / "corpus")] if (root / "corpus").is_dir() else []
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_dir():
                folders.append(entry.path)
            elif entry.is_file():
                files += 1
                size += entry.stat().st_size
    tracked = _tracked(root)
    return Gap(files - tracked.get("nfiles", 0), size - tracked.get("size", 0))


def require_pulled(root: Path, *, may_lack: Collection[str] = ()) -> list[str]:
    """The files in corpus/ that corpus.dvc does not have yet. Paths here are from the project's root.

    It is an error if corpus/ lacks a tracked file, or has another version of one: `dvc add` makes corpus.dvc match
    the disk, and so would drop or revert whatever has not been pulled.
    """
    if not _tracked(root).get("nfiles"):
        return [path.relative_to(root).as_posix() for path in (root / "corpus").rglob("*") if path.is_file()]
    status = json.loads(dvc(root, "data", "status", "--granular", "--json", "corpus")).get("uncommitted", {})
    differing = [
        name.replace(os.sep, "/") for kind in ("deleted", "modified", "unknown") for name in status.get(kind, [])
    ]
    files = [name for name in differing if not name.endswith("/")]
    unexpected = [name for name in files if name not in may_lack]
    # With its cache gone too, DVC can name only the folder.
    lacks_unnamed_files = bool(differing) and tracking_gap(root).files + len(files) < 0
    if unexpected or lacks_unnamed_files:
        names = [printable(name) for name in unexpected or differing]
        raise AsrsnapError(
            f"corpus/ is not what corpus.dvc describes:\n{listing(names)}\n"
            "Run `dvc pull` first; or, if you changed it yourself, `dvc add corpus`."
        )
    return [Path(name).as_posix() for name in status.get("added", [])]


def _tracked(root: Path) -> dict[str, Any]:
    """The folder's entry in corpus.dvc, which is empty if there is none."""
    path = root / "corpus.dvc"
    if not path.is_file():
        return {}
    match parse_yaml(read_text(path, path.name), path.name):
        case {"outs": [dict() as entry, *_]}:
            return entry
        case _:
            return {}
