"""The project as a git revision has it, in a temporary folder, so that its models can be timed beside today's."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from asrsnap.engines.base import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import STATE_FOLDER, read_text
from asrsnap.programs import call, dvc, git, git_entries
from asrsnap.settings import Model, parse_settings
from asrsnap.snapshots.store import read_revision

_SUBMODULE_MODE = "160000"
_NEVER_LENT = (STATE_FOLDER, "__pycache__")
_NOT_THE_MODELS = ("corpus.dvc", "clips.csv.dvc", "snapshots.dvc")


@dataclass(frozen=True)
class Checkout:
    label: str  # the revision, as the user wrote it
    commit: str
    root: Path  # of the project
    models: dict[str, Model]
    lent: list[Path]  # links to today's files, where neither git nor DVC holds any

    def lent_to(self, engine: Engine) -> list[str]:
        """The names of those that this model is known to read."""
        files = {Path(os.path.normpath(file)) for file in engine.project_files()}
        used = [link for link in self.lent if any(file.is_relative_to(link) for file in files)]
        return [os.path.relpath(link, self.root) for link in used]

    def had_other_weights(self, engine: Engine, digest: Digest) -> bool:
        """Whether the revision's snapshots were made by another model than the one that has been put together here."""
        stored = read_revision(self.root, self.commit, engine.name).get(engine.name)
        recorded = stored.provenance if stored else None
        if not recorded:
            return False
        found = engine.provenance(digest, online=True)
        was_rebuilt = any(recorded.libraries.get(name) != found.libraries.get(name) for name in engine.own_programs())
        return was_rebuilt or recorded.weights != found.weights


@contextmanager
def checked_out(root: Path, commit: str, label: str) -> Iterator[Checkout]:
    """The whole repository is checked out, since a model's code may lie outside the project's folder."""
    top = Path(os.fsdecode(git(root, "rev-parse", "--show-toplevel").rstrip(b"\r\n"))).resolve()
    scratch = tempfile.TemporaryDirectory(prefix="asrsnap-")
    old_top = Path(scratch.name).resolve() / top.name
    try:
        # A hook of DVC's would check out the revision's corpus.
        without_hooks = ["git", "-c", f"core.hooksPath={os.devnull}"]
        call([*without_hooks, "worktree", "add", "--detach", str(old_top), commit], top, name="git worktree")
        old_root = old_top / root.relative_to(top)
        place = f"params.yaml at {label}"
        models = parse_settings(read_text(old_root / "params.yaml", place), place, is_history=True).models
        _fetch_changed_outputs(top, old_top, commit)
        yield Checkout(label, commit, old_root, models, lent=_lend_untracked(top, old_top))
    finally:
        scratch.cleanup()  # it removes the links, and follows none
        with suppress(AsrsnapError):
            git(top, "worktree", "remove", "--force", str(old_top))


def _fetch_changed_outputs(top: Path, old_top: Path, commit: str) -> None:
    """Get what DVC held then and holds otherwise now, such as weights. Today's would make a slower model pass."""
    changed = git_entries(top, "diff", "--name-only", "--no-renames", "--diff-filter=MD", "-z", commit, "--", "*.dvc")
    for pointer in changed:
        if Path(pointer).name not in _NOT_THE_MODELS:
            output = pointer.removesuffix(".dvc")
            dvc(top, "get", "--rev", commit, "--out", str(old_top / output), "--", str(top), output)


def _lend_untracked(top: Path, old_top: Path) -> list[Path]:
    """Link to what git does not hold, such as an environment or a build. Returns the links that DVC does not cover."""
    tracked = git_entries(top, "ls-files", "--stage", "-z")
    submodules = [entry.partition("\t")[2] for entry in tracked if entry.startswith(_SUBMODULE_MODE)]
    lent = []
    for name in [*git_entries(top, "ls-files", "--others", "--directory", "-z"), *submodules]:
        link = old_top / name
        with suppress(OSError):
            link.rmdir()  # git leaves a submodule's folder empty
        if link.name not in _NEVER_LENT and link.parent.is_dir() and not os.path.lexists(link):
            link.symlink_to(top / name, target_is_directory=(top / name).is_dir())
            if not link.with_name(f"{link.name}.dvc").exists():
                lent.append(link)
    return lent
