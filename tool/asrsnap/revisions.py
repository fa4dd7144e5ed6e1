"""What git holds: files as they were at a revision, and those that it ignores."""

import os
from collections.abc import Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError
from asrsnap.programs import git


def in_repository(root: Path) -> bool:
    """Whether this folder is in a git repository. It starts no program."""
    return "GIT_DIR" in os.environ or any((folder / ".git").exists() for folder in (root, *root.parents))


def find_commit(root: Path, revision: str) -> str | None:
    """The commit that a revision names. `main...` is the merge base of main and HEAD."""
    if not in_repository(root):
        return None
    try:
        if revision.endswith("..."):
            return git(root, "merge-base", "--end-of-options", revision[:-3], "HEAD").decode().strip()
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
    except AsrsnapError:
        return None


def list_blobs(root: Path, commit: str, *paths: str) -> dict[str, str]:
    """Blob ids by path, relative to `root`."""
    entries = git(root, "ls-tree", "-r", "-z", commit, "--", *paths).decode(errors="replace").split("\0")
    described = (entry.split("\t", 1) for entry in entries if entry)
    return {path: about.split()[2] for about, path in described if about.split()[1] == "blob"}


def read_blobs(root: Path, blobs: Sequence[str]) -> list[bytes]:
    stream = git(root, "cat-file", "--batch", feed="".join(f"{blob}\n" for blob in blobs).encode())
    contents, at = [], 0
    for _ in blobs:
        start = stream.index(b"\n", at) + 1
        end = start + int(stream[at:start].split()[2])
        contents.append(stream[start:end])
        at = end + 1
    return contents


def read_files(root: Path, commit: str, *paths: str) -> dict[str, bytes]:
    blobs = list_blobs(root, commit, *paths)
    return dict(zip(blobs, read_blobs(root, list(blobs.values())), strict=True))


def ignored(root: Path, *paths: str) -> list[str]:
    """The files under these paths that `git add` would leave out; none outside a repository."""
    if not in_repository(root):
        return []
    try:
        listed = git(root, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *paths)
    except AsrsnapError:
        return []
    return [name for name in listed.decode(errors="replace").split("\0") if name]
