"""Telling whether the files and variables behind a model have changed."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from asrsnap.engines.protocol import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.wording import printable, quoted

DIGITS = 16
MAX_FILES = 100_000  # in one folder of a model


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGITS]


def digest_of_files(paths: Iterable[Path], root: Path, digest: Digest) -> str:
    """One hash of these files' names and contents. It does not depend on where `root` is."""
    lines = []
    for path in paths:
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        lines.append(f"{name} {digest(path)}")
    return short_hash("\n".join(sorted(lines)))


def relative_name(path: Path, root: Path) -> str:
    """A path from the project's root, such as ../common/words.py, which holds in another checkout too."""
    if path.drive != root.drive:
        return path.as_posix()
    return os.path.relpath(path, root).replace(os.sep, "/")


def portable_name(path: Path, root: Path) -> str:
    """A path from the project's root if it is inside; otherwise the whole path, which holds if the project moves."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def declared_weights(engine: Engine, files: Iterable[Path], variables: Sequence[str], digest: Digest) -> str:
    """The `weights` of a model that is known only by these files and variables, and by its `revision`."""
    weights = digest_of_files(files, engine.root, digest)
    if variables:
        weights = short_hash(json.dumps([weights, [os.environ.get(name) for name in variables]]))
    if engine.model.revision:
        weights += f"@{engine.model.revision}"
    return weights


def listed_files(engine: Engine, patterns: Sequence[str]) -> list[Path]:
    """The files that `options.files` names, as files, folders or globs."""
    files = []
    for pattern in patterns:
        paths = matching(pattern, engine.root)
        if not paths:
            raise engine.error("options.files", f"nothing matches {quoted(pattern)}.")
        files += [file for path in paths for file in files_at(path)]
    return files


def matching(pattern: str, root: Path) -> list[Path]:
    """The path of this name, if there is one; otherwise those that it matches as a glob."""
    path = root / pattern
    if path.exists():
        return [path]
    if Path(pattern).is_absolute():
        return list(Path(path.anchor).glob(str(path.relative_to(path.anchor))))
    return list(root.glob(pattern))


def holds_project(path: Path, root: Path) -> bool:
    """Whether this is the project's folder or one above it, whose files change with every run."""
    return root.resolve().is_relative_to(path.resolve())


def files_at(path: Path) -> list[Path]:
    """The file itself, or the files in the folder."""
    if path.is_dir():
        return files_in(path)
    return [path] if path.is_file() else []


def files_in(folder: Path) -> list[Path]:
    """Every file under a folder, following links, except hidden files and Python's caches."""
    files = []
    for file in _walk(folder, above=frozenset()):
        files.append(file)
        if len(files) > MAX_FILES:
            raise AsrsnapError(
                f"{printable(str(folder))} is over the limit of {MAX_FILES:,} files for a model. Name a folder in it."
            )
    return files


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:
        return  # a link that leads back up
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _walk(path, above | {real})
        elif path.is_file():
            yield path
