"""What git holds: files as they were at a revision, and those that it ignores."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.programs import git

_MERGE_BASE = "..."


def in_repository(root: Path) -> bool:
    """Whether this folder is in a git repository. It starts no program."""
    return "GIT_DIR" in os.environ or any((folder / ".git").exists() for folder in (root, *root.parents))


def find_commit(root: Path, revision: str) -> str | None:
    """The commit that a revision names, if any. `main...` is the merge base of main and HEAD."""
    if not in_repository(root):
        return None
    if revision.endswith(_MERGE_BASE):
        words = ["merge-base", "--end-of-options", revision.removesuffix(_MERGE_BASE), "HEAD"]
    else:
        words = ["rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    try:
        return git(root, *words).decode().strip()
    except AsrsnapError:
        return None


def list_blobs(root: Path, commit: str, *paths: str) -> dict[str, str]:
    """The blob id of each file under these paths, by its path from `root`."""
    blobs = {}
    for entry in _entries(git(root, "ls-tree", "-r", "-z", commit, "--", *paths)):
        about, _, path = entry.partition("\t")
        _, kind, blob = about.split()
        if kind == "blob":
            blobs[path] = blob
    return blobs


def read_blobs(root: Path, blobs: Sequence[str]) -> list[bytes]:
    """Their contents, in the same order, from one call of git."""
    request = "".join(f"{blob}\n" for blob in blobs).encode()
    reply = io.BytesIO(git(root, "cat-file", "--batch", "--buffer", feed=request))
    contents = []
    for blob in blobs:
        size = reply.readline().split()[-1]
        if not size.isdigit():
            raise AsrsnapError(f"git does not have the object {blob}. Fetch the history first.")
        contents.append(reply.read(int(size)))
        reply.readline()
    return contents


def read_files(root: Path, commit: str, *paths: str) -> dict[str, bytes]:
    """The files under these paths, by path from `root`."""
    blobs = list_blobs(root, commit, *paths)
    return dict(zip(blobs, read_blobs(root, list(blobs.values())), strict=True))


def ignored(root: Path, *paths: str) -> list[str]:
    """The files under these paths that `git add` would leave out; none outside a repository."""
    if not in_repository(root):
        return []
    try:
        return _entries(git(root, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *paths))
    except AsrsnapError:
        return []


def _entries(output: bytes) -> list[str]:
    """The entries of a listing made with -z."""
    return [entry for entry in output.decode(errors="replace").split("\0") if entry]
