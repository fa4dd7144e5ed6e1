"""Telling whether the files behind a model have changed."""

import hashlib
from pathlib import Path

from asrsnap.engines.protocol import Digest


def digest_of_files(paths: list[Path], root: Path, digest: Digest) -> str:
    listed = sorted(
        f"{p.relative_to(root).as_posix() if p.is_relative_to(root) else p.name} {digest(p)}" for p in paths
    )
    return hashlib.sha256("\n".join(listed).encode(errors="replace")).hexdigest()[:16]


def files_in(folder: Path) -> list[Path]:
    def is_content(path: Path) -> bool:
        return not any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(folder).parts)

    return [path for path in folder.rglob("*") if is_content(path) and path.is_file()]
