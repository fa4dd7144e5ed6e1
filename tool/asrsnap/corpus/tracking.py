"""corpus.dvc: what DVC says that corpus/ holds."""

import json
import os
from pathlib import Path
from typing import Any

from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import dvc
from asrsnap.settings.yaml import parse_yaml
from asrsnap.wording import listing, printable


def _tracked(root: Path) -> dict[str, Any]:
    path = root / "corpus.dvc"
    document = parse_yaml(read_text(path, path.name), path.name) if path.is_file() else None
    outs = document.get("outs") if isinstance(document, dict) else None
    return outs[0] if isinstance(outs, list) and outs and isinstance(outs[0], dict) else {}


def corpus_hash(root: Path) -> str | None:
    return _tracked(root).get("md5")


def tracking_gap(root: Path) -> tuple[int, int]:
    """How many more files, and bytes, the folder has than corpus.dvc says. It reads no audio."""
    tracked = _tracked(root)
    files = size = 0
    folders = [str(root / "corpus")] if (root / "corpus").is_dir() else []
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_dir():
                folders.append(entry.path)
            elif entry.is_file():
                files, size = files + 1, size + entry.stat().st_size
    return files - tracked.get("nfiles", 0), size - tracked.get("size", 0)


def require_pulled(root: Path) -> list[str]:
    """`dvc add` makes corpus.dvc match the disk, which would drop or revert whatever has not been pulled.

    Gives the files that it would take in.
    """
    if not _tracked(root).get("nfiles"):
        return [path.relative_to(root).as_posix() for path in (root / "corpus").rglob("*") if path.is_file()]
    status = json.loads(dvc(root, "data", "status", "--granular", "--json", "corpus")).get("uncommitted", {})
    differing = [name for kind in ("deleted", "modified", "unknown") for name in status.get(kind, [])]
    files = [name for name in differing if not name.endswith(("/", os.sep))]
    if files or (differing and tracking_gap(root)[0] < 0):
        raise AsrsnapError(
            f"corpus/ is not what corpus.dvc describes:\n{listing(list(map(printable, files or differing)))}\n"
            "Run `dvc pull` first; or, if you changed it yourself, `dvc add corpus`."
        )
    return [Path(name).as_posix() for name in status.get("added", [])]
