"""The files behind a run, and comparing them with a checkout that may not have pulled them."""

import hashlib
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from asrsnap.engines.fingerprints import DIGITS, relative_name
from asrsnap.engines.protocol import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import read_text
from asrsnap.programs import git
from asrsnap.records.footprint import is_installed
from asrsnap.records.run import ModelFiles
from asrsnap.run.cache import Cache
from asrsnap.settings.yaml import parse_yaml
from asrsnap.wording import printable

# What asrsnap, DVC and pytest keep or write, and documents. None of it is taken for an input of a model.
_NO_INPUT = re.compile(
    r"(corpus|snapshots|metrics|tests|\.dvc|\.dvc-remote|\.github)/.*|(.*/)?(__snapshots__|__pycache__)/.*"
    r"|clips\.csv|corpus\.dvc|params\.yaml|dvc\.yaml|dvc\.lock|.*\.(gitignore|gitattributes|md|log|html|xml)"
)


def model_files(engine: Engine, cache: Cache) -> ModelFiles:
    """The model's files as they are now. DVC's hashes are worked out afresh, since a .dvc file may lag behind."""
    root = engine.root
    digests = {relative_name(path, root): cache.digest(path)[:DIGITS] for path in engine.project_files()}
    outputs = [output for output in _dvc_outputs(root, digests) if (root / output).exists()]
    return ModelFiles(digests, {output: _dvc_hash(root / output, cache) for output in outputs})


def nearby_files(root: Path, cache: Cache, *, run_began: float) -> dict[str, str]:
    """The digests of the project's files that git does not ignore, any of which a function or a program may have read.

    With them the gate sees that a run is out of date even when the model's entry names no files. A file that was
    written during the run is an output, such as a log, and is left out.
    """
    try:
        listed = git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    except AsrsnapError:
        return {}  # the project is in no repository
    digests = {}
    for name in map(os.fsdecode, listed.split(b"\0")):
        path = root / name
        if _NO_INPUT.fullmatch(name) or is_installed(name):
            continue
        with suppress(OSError):
            if path.is_file() and path.stat().st_mtime < run_began:
                digests[name] = cache.digest(path)[:DIGITS]
    return digests


def has_unfetched(files: ModelFiles, root: Path) -> bool:
    """Whether some of a run's files are not here, and only such as DVC or a script would fetch."""
    absent = _absent(files, root)
    outputs = _dvc_outputs(root, absent)
    in_git = [name for name in absent if not name.startswith("../") and not outputs.keys() & _with_parents(name)]
    return bool(absent) and _are_ignored(in_git, root)


def file_changes(files: ModelFiles, root: Path, digest: Digest) -> list[str]:
    """How this checkout differs from a run's files: by content where they are here, and else by what DVC says."""
    changes = [
        f"{printable(name)} has changed"
        for name, then in files.digests.items()
        if (root / name).is_file() and not digest(root / name).startswith(then)
    ]
    for output, pointed_to in _dvc_outputs(root, _absent(files, root)).items():
        if files.dvc_hashes.get(output) != pointed_to:
            changes.append(f"{printable(output)} is not pulled, and DVC names another version of it than the run used")
    return changes


def added_files(files: ModelFiles, engine: Engine) -> list[str]:
    """The model's files in this checkout that a run did not have, in words."""
    names = {relative_name(path, engine.root) for path in engine.project_files()}
    return [f"{printable(name)} is new" for name in sorted(names - files.digests.keys())]


def _absent(files: ModelFiles, root: Path) -> list[str]:
    return [name for name in files.digests if not (root / name).is_file()]


def _with_parents(name: str) -> set[str]:
    return {name, *map(str, PurePosixPath(name).parents)}


def _are_ignored(names: list[str], root: Path) -> bool:
    if not names:
        return True
    try:
        ignored = git(root, "check-ignore", "--stdin", "-z", feed=b"\0".join(map(os.fsencode, names)))
    except AsrsnapError:
        return False  # git fails when it ignores none
    return ignored.count(b"\0") == len(names)


def _dvc_outputs(root: Path, names: Collection[str]) -> dict[str, str]:
    """The hash of each DVC output that holds one of these files, as a .dvc file or a dvc.lock gives it."""
    places = {place for name in names for place in _with_parents(name)}
    pointers = [root / pointer for place in places for pointer in (f"{place}.dvc", f"{place}/dvc.lock")]
    outputs: dict[str, str] = {}
    for pointer in filter(Path.is_file, pointers):
        outputs |= _outputs_in(pointer, root)
    return {output: md5 for output, md5 in sorted(outputs.items()) if output in places}


def _outputs_in(pointer: Path, root: Path) -> dict[str, str]:
    place = relative_name(pointer, root)
    try:
        document = parse_yaml(read_text(pointer, place), place)
        stages = document["stages"].values() if "stages" in document else [document]
        outputs = [output for stage in stages for output in stage.get("outs", ()) if "md5" in output]
        return {relative_name(pointer.parent / output["path"], root): output["md5"] for output in outputs}
    except (AsrsnapError, AttributeError, KeyError, TypeError):
        return {}  # conflicted or damaged, which DVC reports; a run does not depend on it


def _dvc_hash(path: Path, cache: Cache) -> str:
    """What `dvc add` would write for a file or a folder."""
    if path.is_file():
        return _md5(path, cache)
    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
    listed = [{"md5": _md5(files[name], cache), "relpath": name} for name in sorted(files)]
    return hashlib.md5(json.dumps(listed).encode(), usedforsecurity=False).hexdigest() + ".dir"


def _md5(path: Path, cache: Cache) -> str:
    key = f"md5 of {cache.digest(path)}"
    known = cache.get([key])
    if not known:
        with path.open("rb") as file:
            known[key] = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        cache.put(known)
    return known[key]
