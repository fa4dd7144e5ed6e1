"""Setting up git and DVC for a project."""

import shlex
import sys
from pathlib import Path

from asrsnap.corpus.tracking import ignore_corpus
from asrsnap.errors import AsrsnapError
from asrsnap.programs import dvc, git
from asrsnap.transactions.changing import Transaction

_MERGE_DRIVERS = {
    "dvc": "-m dvc git-hook merge-driver --ancestor %O --our %A --their %B",
    "asrsnap-clips": "-m asrsnap merge-clips %O %A %B",
}


def top_of_repository(root: Path) -> Path:
    try:
        return Path(git(root, "rev-parse", "--show-toplevel").decode().strip()).resolve()
    except AsrsnapError:
        raise AsrsnapError("This folder is not in a git repository. Run `git init` first.") from None


def configure_merge_drivers(root: Path) -> None:
    """git never clones its configuration, which is why a colleague runs `init` too."""
    configured = git(root, "config", "--list", "--name-only").decode().split()
    python = shlex.quote(Path(sys.executable).as_posix())
    for name, arguments in _MERGE_DRIVERS.items():
        if f"merge.{name}.driver" not in configured:
            git(root, "config", f"merge.{name}.driver", f"{python} {arguments}")


def start_dvc(root: Path, top: Path) -> bool:
    """Run `dvc init`, unless this folder is in a DVC repository already. Returns whether it ran."""
    folders = [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]
    if any((folder / ".dvc").is_dir() for folder in folders):
        return False
    dvc(root, "init", *([] if root == top else ["--subdir"]))
    return True


def track_corpus(root: Path, files: Transaction) -> None:
    """Put corpus/ under DVC. Audio that git has kept until now leaves git's index, and stays on the disk."""
    ignore_corpus(root, files)
    files.finish_with(lambda: _move_to_dvc(root), writes=root / "corpus.dvc")


def _move_to_dvc(root: Path) -> None:
    in_git = git(root, "ls-files", "-z", "--stage", "--full-name", "--", "corpus")
    if in_git:
        git(root, "rm", "-r", "--cached", "--force", "--quiet", "--", "corpus")
    try:
        dvc(root, "add", "corpus")
    except BaseException:
        git(top_of_repository(root), "update-index", "-z", "--index-info", feed=in_git)
        raise
