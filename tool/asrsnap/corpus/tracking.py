"""corpus.dvc: what DVC says that corpus/ holds, and which audio git or DVC could bring back."""

import hashlib
import json
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from asrsnap.errors import AsrsnapError
from asrsnap.files import decode, files_in, read_text
from asrsnap.programs import dvc, find_commit, git, git_would_take
from asrsnap.revisions import cached_blobs, hash_of_blob, list_blobs, read_files
from asrsnap.settings import parse_yaml
from asrsnap.transactions import Transaction
from asrsnap.wording import listing, printable


def uses_dvc(root: Path) -> bool:
    """Whether the audio belongs in DVC. After `init --no-dvc` it is kept in git, and neither file is ours."""
    if (root / "corpus.dvc").exists():
        return True
    pipeline = root / "dvc.yaml"
    return pipeline.is_file() and "asrsnap run" in read_text(pipeline, pipeline.name)


def corpus_hash(root: Path) -> str | None:
    return _tracked(root).get("md5")


def tracking_gap(root: Path) -> tuple[int, int]:
    """How many more files, and how many more bytes, corpus/ holds than corpus.dvc says. It reads no audio."""
    sizes, tracked = [], _tracked(root)
    for name in files_in(root, "corpus"):
        with suppress(FileNotFoundError):  # a link to nothing
            sizes.append(os.stat(f"{root}/{name}").st_size)  # noqa: PTH116  # pathlib is slow for 100,000 files
    return len(sizes) - tracked.get("nfiles", 0), sum(sizes) - tracked.get("size", 0)


def require_pulled(root: Path, *, may_lack: Collection[str] = ()) -> list[str]:
    """The files in corpus/ that corpus.dvc does not have yet. Paths here are from the project's root.

    It is an error if corpus/ lacks a tracked file, or has another version of one: `dvc add` makes corpus.dvc match
    the disk, and so would drop or revert whatever has not been pulled.
    """
    if not _tracked(root).get("nfiles"):
        return files_in(root, "corpus")
    status = json.loads(dvc(root, "data", "status", "--granular", "--json", "corpus")).get("uncommitted", {})
    differing = [
        name.replace(os.sep, "/") for kind in ("deleted", "modified", "unknown") for name in status.get(kind, [])
    ]
    files = [name for name in differing if not name.endswith("/")]
    unexpected = [name for name in files if name not in may_lack]
    # With its cache gone too, DVC can name only the folder.
    lacks_unnamed_files = bool(differing) and tracking_gap(root)[0] + len(files) < 0
    if unexpected or lacks_unnamed_files:
        names = [printable(name) for name in unexpected or differing]
        raise AsrsnapError(
            f"corpus/ is not what corpus.dvc describes:\n{listing(names)}\n"
            "Run `dvc pull` first; or, if you changed it yourself, `dvc add corpus`."
        )
    return [Path(name).as_posix() for name in status.get("added", [])]


def ignore_corpus(root: Path, files: Transaction) -> None:
    """Add the line that `dvc add` would add to .gitignore. Written here, it can be told from a user's edit."""
    path = root / ".gitignore"
    old = path.read_bytes() if path.exists() else b""
    if b"/corpus" not in old.splitlines() and git_would_take(root, root / "corpus", "--no-index"):
        line_end = b"\r\n" if b"\r\n" in old else b"\n"
        files.write(path, b"".join(line + line_end for line in [*old.splitlines(), b"/corpus"]))


def restorable(root: Path, names: Collection[str]) -> set[str]:
    """Those of these files that a checkout of the last commit would bring back as they are, from git or DVC's cache."""
    commit = find_commit(root, "HEAD") if names else None
    if not commit:
        return set()
    blobs = list_blobs(root, commit, "corpus")
    in_git = [name for name in names if name in blobs]
    now = git(root, "hash-object", "--", *in_git).decode().split() if in_git else []
    found = {name for name, blob in zip(in_git, now, strict=True) if blob == blobs[name]}
    pointer = read_files(root, commit, "corpus.dvc").get("corpus.dvc", b"")
    folder_hash = _entry_in(decode(pointer, "corpus.dvc")).get("md5")
    cached = (cached_blobs(root, "corpus", folder_hash) if folder_hash else None) or {}  # the remote is not asked
    for name in (set(names) - found) & cached.keys():
        copy = Path(cached[name])
        if copy.is_file() and file_md5(root / name) == hash_of_blob(cached[name]) == file_md5(copy):
            found.add(name)
    return found


def file_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def _tracked(root: Path) -> dict[str, Any]:
    """The folder's entry in corpus.dvc, which is empty if there is none."""
    path = root / "corpus.dvc"
    return _entry_in(read_text(path, path.name)) if path.is_file() else {}


def _entry_in(pointer: str) -> dict[str, Any]:
    match parse_yaml(pointer, "corpus.dvc"):
        case {"outs": [dict() as entry, *_]}:
            return entry
        case _:
            return {}
