"""Running other programs: git, DVC and the speech synthesizers."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from asrsnap.errors import AsrsnapError


def call(words: Sequence[str], folder: Path, *, feed: bytes = b"", name: str | None = None) -> bytes:
    """The program's output. This environment's scripts come first on its PATH, as if it were activated."""
    name = name or words[0]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    env = {**os.environ, "PATH": path, "DVC_NO_ANALYTICS": "1"}
    try:
        done = subprocess.run(words, cwd=folder, input=feed, capture_output=True, env=env, check=False)
    except FileNotFoundError:
        raise AsrsnapError(f"{words[0]} is not installed, or not on PATH.") from None
    if done.returncode:
        raise AsrsnapError(f"`{name}` failed: {(done.stderr or done.stdout).decode(errors='replace').strip()[-2000:]}")
    return done.stdout


def dvc(root: Path, *words: str) -> bytes:
    return call([sys.executable, "-m", "dvc", *words], root, name=f"dvc {words[0]}")


def git(root: Path, *words: str, feed: bytes = b"") -> bytes:
    return call(["git", *words], root, feed=feed, name=f"git {words[0]}")
