"""The journal of a transaction: each step is noted before it is taken, so that any later process can undo it."""

import errno
import json
import os
import shutil
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from asrsnap.files import JOURNAL_FOLDER, behind_link, file_digest, partial_path, sync
from asrsnap.records.ids import leaves_its_folder


class Action(StrEnum):
    MAKE_FOLDER = "make folder"
    MOVE = "move"  # a deletion is a move into the journal's folder
    WRITE = "write"
    FINISH = "finish"  # the last step, in which another program writes a file


class Step(NamedTuple):
    """One change to one path. Paths are relative to the project's root, which may be moved before the undoing."""

    action: Action
    path: str
    earlier: str | None = None  # where the file was before a move, or where a write put what it replaced
    digest: str | None = None  # of what a write put there; None if another program does the writing


class Journal:
    """Only the holder of the project's write lock may use it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / JOURNAL_FOLDER
        self._log = self.folder / "steps.jsonl"

    def note(self, *steps: Step) -> None:
        with self._log.open("ab") as log:
            log.writelines(json.dumps(step).encode() + b"\n" for step in steps)

    def sync(self) -> None:
        sync([self._log, self.folder, self.folder.parent])

    @property
    def has_steps(self) -> bool:
        return self._log.exists()

    @property
    def is_finished(self) -> bool:
        """Whether a killed transaction had reached its FINISH step, and is better kept than undone.

        It is once that step's file has changed, since nothing tells the program's write from a user's edit. It is also
        once another of its files was edited: that one must stay, and its new rows need their audio.
        """
        steps = [step for _, step in self._steps()]
        if not steps or steps[-1].action != Action.FINISH:
            return False
        written = {step.path: step.digest for step in steps if step.action == Action.WRITE}
        was_edited = any(file_digest(self.root / name) not in (None, digest) for name, digest in written.items())
        return was_edited or self._has_changed(steps[-1])

    def _has_changed(self, step: Step) -> bool:
        path = self.root / step.path
        if not path.is_file() or not path.stat().st_size:
            return False  # the program was killed while it wrote
        return not step.earlier or file_digest(self.root / step.earlier) not in (None, file_digest(path))

    def remove_emptied_folders(self) -> None:
        """Those that files were moved out of. The project's own folders, such as corpus/ and snapshots/, stay."""
        moved = (step.earlier for _, step in self._steps() if step.action == Action.MOVE and step.earlier)
        for folder in {Path(name).parent for name in moved if not leaves_its_folder(name)}:
            with suppress(OSError):
                while len(folder.parts) > 1:
                    (self.root / folder).rmdir()
                    folder = folder.parent

    def discard(self) -> None:
        """Make the steps final, which deleting the log does in an instant, and clear away the old files."""
        self._log.unlink(missing_ok=True)
        sync([self.folder])  # a log that came back after a power cut would undo the steps
        shutil.rmtree(self.folder, ignore_errors=True)

    def undo(self) -> list[str]:
        """Take back every step, the last first. Returns the files left alone because they were changed since.

        It only renames and deletes, so it works on a full disk. If it is killed in turn, it carries on where it was.
        """
        changed_since = []
        for start, step in reversed(self._steps()):
            if not self._undo_step(step):
                changed_since.append(step.path)
            os.truncate(self._log, start)
        self.discard()
        return changed_since

    def _steps(self) -> list[tuple[int, Step]]:
        """Each step, with the byte of the log at which it starts."""
        log = self._log.read_bytes() if self.has_steps else b""
        steps, start = [], 0
        for line in log.split(b"\n")[:-1]:  # a last line without its end was never acted on
            with suppress(ValueError, TypeError):  # a power cut can leave a line of garbage
                steps.append((start, Step(*json.loads(line))))
            start += len(line) + 1
        return steps

    def _undo_step(self, step: Step) -> bool:
        """False if the file has changed since. The step may have been taken in whole, in part or not at all."""
        if leaves_its_folder(step.path) or leaves_its_folder(step.earlier or ""):
            return False
        path = self.root / step.path
        if step.action in (Action.WRITE, Action.FINISH):
            path = behind_link(path)
        if step.action == Action.MAKE_FOLDER:
            with suppress(OSError):
                path.rmdir()
            return True
        with suppress(OSError):
            partial_path(path).unlink()
        earlier = self.root / step.earlier if step.earlier else None
        if step.action == Action.MOVE:
            assert earlier
            if os.path.lexists(path) and not os.path.lexists(earlier):
                move_file(path, earlier)
            return True
        return _undo_write(path, earlier, step.digest)


def _undo_write(path: Path, earlier: Path | None, digest: str | None) -> bool:
    if earlier and not os.path.lexists(earlier):
        return True  # it is back already
    found = _digest_if_there(path)
    if digest and found != digest:
        return found == (_digest_if_there(earlier) if earlier else None)
    if earlier:
        move_file(earlier, path)
    else:
        path.unlink(missing_ok=True)
    return True


def _digest_if_there(path: Path) -> str | None:
    return file_digest(path) if path.is_file() else None


def move_file(source: Path, target: Path) -> None:
    """Rename a file. The target is never seen half written, even if corpus/ is on another disk."""
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        partial = partial_path(target)
        shutil.copy2(source, partial, follow_symlinks=False)
        sync([partial])
        partial.replace(target)
        source.unlink()
