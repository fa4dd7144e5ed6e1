"""Fingerprints: hashes of the files and variables behind a model, which tell whether it has changed."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from asrsnap.engines.base import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import STATE_FOLDER, file_digest
from asrsnap.records.provenance import LoadedCode
from asrsnap.wording import plural, printable, quoted

PACKAGE = Path(__file__).parents[1]
DIGITS = 16
MAX_FILES = 100_000  # in one folder of a model
# Tools write these as they go, whether or not the model has changed.
_NEVER_CONTENT = frozenset({"__pycache__", ".git", ".DS_Store", STATE_FOLDER})


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:DIGITS]


def digest_of_files(paths: Iterable[Path], root: Path, digest: Digest, *, folders: Iterable[Path] = ()) -> str:
    """One hash of these files' names and contents. It does not depend on where `root` is.

    Files outside `root` are named from the nearest folder that holds them all, and any of `folders` that is outside.
    """
    paths = list(paths)
    outside = [folder for folder in {*folders, *(path.parent for path in paths)} if not folder.is_relative_to(root)]
    shared_depth = len(os.path.commonprefix([folder.parts for folder in outside]))  # noqa: RUF071 - of parts
    lines = []
    for path in paths:
        depth = len(root.parts) if path.is_relative_to(root) else shared_depth
        lines.append(f"{'/'.join(path.parts[depth:])} {digest(path)}")
    return short_hash("\n".join(sorted(lines)))


@cache
def own_code() -> str:
    """A hash of asrsnap's source. Its version number would miss a change made between two releases."""
    return digest_of_files(PACKAGE.rglob("*.py"), PACKAGE, file_digest)


def code_changes(code: LoadedCode, root: Path, digest: Digest) -> list[str]:
    """What is no longer as the model's process loaded it, in words."""
    if code.environment and code.environment != portable_name(Path(sys.prefix), root):
        return [f"it ran in another Python environment, {printable(code.environment)}"]
    changed = [name for name, loaded in code.files.items() if not _has_digest(root / name, loaded, digest)]
    if len(changed) > 1:
        return [f"{printable(changed[0])} and {plural(len(changed) - 1, 'other file')} have changed"]
    return [f"{printable(name)} has changed" for name in changed]


def _has_digest(path: Path, start: str, digest: Digest) -> bool:
    try:
        return digest(path).startswith(start)
    except OSError:
        return False


def relative_name(path: Path, root: Path) -> str:
    """A path from the project's root, such as ../common/words.py, which holds in another checkout too."""
    if path.drive != root.drive:
        return path.as_posix()
    return os.path.relpath(path, root).replace(os.sep, "/")


def portable_name(path: Path, root: Path) -> str:
    """A path from the project's root if it is inside; otherwise the whole path, which holds if the project moves."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def declared_weights(engine: Engine, digest: Digest) -> str:
    """The `weights` of a model that is known only by its files, and by its `variables` and its `revision`."""
    listed = [engine.root / pattern for pattern in getattr(engine.options, "files", ())]
    weights = digest_of_files(engine.project_files(), engine.root, digest, folders=filter(Path.is_dir, listed))
    if variables := getattr(engine.options, "variables", ()):
        weights = short_hash(json.dumps([weights, [os.environ.get(name) for name in variables]]))
    if engine.model.revision:
        weights += f"@{engine.model.revision}"
    return weights


def listed_files(engine: Engine, patterns: Sequence[str]) -> list[Path]:
    """The files that `options.files` names, as files, folders or globs. Hidden files count too."""
    files = []
    for pattern in patterns:
        named = engine.root / pattern
        start = Path(named.anchor) if Path(pattern).is_absolute() else engine.root
        try:
            paths = [named] if named.exists() else list(start.glob(pattern.removeprefix(Path(pattern).anchor)))
        except ValueError:  # as for `**.bin`, which from Python 3.13 on is taken for `*.bin`
            raise engine.error("options.files", f"{quoted(pattern)} is no glob. Write one like **/*.bin.") from None
        if not paths:
            raise engine.error("options.files", f"nothing matches {quoted(pattern)}.")
        if any(holds_project(path, engine.root) for path in paths if path.is_dir()):
            complaint = f"{quoted(pattern)} names a folder that holds the project, so it changes with every run."
            raise engine.error("options.files", f"{complaint} List the model's own files.")
        files += [file for path in paths for file in files_at(path, hidden=True)]
    return files


def holds_project(path: Path, root: Path) -> bool:
    """Whether this is the project's folder or one above it, whose files change with every run."""
    return root.resolve().is_relative_to(path.resolve())


def files_at(path: Path, *, hidden: bool = False) -> list[Path]:
    """The file itself, or every file under the folder, following links. Hidden ones are left out unless asked for."""
    files = list(islice(_walk(path, above=frozenset(), hidden=hidden), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        limit = f"the limit of {MAX_FILES:,} files for a model"
        raise AsrsnapError(f"{printable(str(path))} is over {limit}. Name a folder in it.")
    return files


def _walk(path: Path, above: frozenset[Path], *, hidden: bool) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:  # a link may lead back up
        for inner in sorted(path.iterdir()):
            if inner.name not in _NEVER_CONTENT and (hidden or not inner.name.startswith(".")):
                yield from _walk(inner, above | {real}, hidden=hidden)
