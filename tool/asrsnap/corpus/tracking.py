"""corpus.dvc: what DVC says that corpus/ holds."""

import os
from pathlib import Path
from typing import Any

from asrsnap.files import read_text
from asrsnap.settings.params import parse_yaml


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
