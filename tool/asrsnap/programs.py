"""Running other programs to their end: git, DVC and the speech synthesizers."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError

_QUOTED_CHARACTERS = 2000  # from the end of a failed program's output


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
