"""Running git, DVC and other programs to their end."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError

_QUOTED_CHARACTERS = 2000  # from the end of a failed program's output

_MERGE_BASE = "..."


def environment() -> dict[str, str]:
    """The variables for another program. This Python's scripts come first on PATH, as if it were activated."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1"}


def call(words: Sequence[str], folder: Path, *, feed: bytes = b"", name: str | None = None) -> bytes:
    """The program's output. `feed` is its input, and `name` is what an error calls it."""
    try:
        done = subprocess.run(words, cwd=folder, input=feed, capture_output=True, env=environment(), check=False)
    except FileNotFoundError:
        raise AsrsnapError(f"{words[0]} is not installed, or not on PATH.") from None
    if done.returncode:
        output = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise AsrsnapError(f"`{name or words[0]}` failed: {output[-_QUOTED_CHARACTERS:]}")
    return done.stdout


def dvc(root: Path, *words: str) -> bytes:
    return call([sys.executable, "-m", "dvc", *words], root, name=f"dvc {words[0]}")


def git(root: Path, *words: str, feed: bytes = b"") -> bytes:
    return call(["git", *words], root, feed=feed, name=f"git {words[0]}")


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


def ignored(root: Path, *paths: str) -> list[str]:
    """The files under these paths that `git add` would leave out; none outside a repository."""
    if not in_repository(root):
        return []
    try:
        return git_entries(root, "ls-files", "--others", "--ignored", "--exclude-standard", "-z", "--", *paths)
    except AsrsnapError:
        return []


def git_would_take(root: Path, path: Path, *options: str) -> bool:
    """Whether a file there would be in the repository, and not ignored. It need not exist."""
    words = ["git", "check-ignore", "--quiet", *options, "--", str(path)]
    # The status is 0 if it is ignored, and 128 outside the repository.
    return subprocess.run(words, cwd=root, capture_output=True, check=False).returncode == 1


def git_entries(root: Path, *words: str) -> list[str]:
    """The entries of a listing that git makes with -z."""
    return [entry for entry in git(root, *words).decode(errors="replace").split("\0") if entry]
