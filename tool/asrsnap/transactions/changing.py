"""A transaction: writes, moves and deletions that all happen, or are all undone.

Each takes effect at once, so the code that follows it, and any program that it starts, sees the new files.
An error or a signal undoes them on the way out. After SIGKILL, the next command does: see `recover`.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from asrsnap.errors import AsrsnapError
from asrsnap.files import state_folder
from asrsnap.signals import stopping_like_ctrl_c, uninterrupted
from asrsnap.transactions.journal import Action, Journal, Step, file_digest, move_file
from asrsnap.wording import listing, printable


class Transaction:
    """Every path is under the project's root. Folders are made as they are needed, and removed once emptied."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._numbers = count()
        self._left_folders: set[Path] = set()

    def write(self, path: Path, data: bytes) -> None:
        with _naming(path):
            staged = self._spare_path()
            staged.write_bytes(data)
            self._put(staged, path)

    def copy(self, source: Path, path: Path) -> None:
        """Write a copy of a file of any size, from anywhere."""
        with _naming(path, unless=source):
            staged = self._spare_path()
            shutil.copyfile(source, staged)
            self._put(staged, path)

    def move(self, source: Path, path: Path) -> None:
        """Rename a file. It never replaces another."""
        if os.path.lexists(path):
            if not path.samefile(source):
                raise FileExistsError(errno.EEXIST, "a file of that name is there already", str(path))
            source = self._set_aside(source)  # the names differ only by case, which this disk ignores
        self._make_folder(path.parent)
        self._move(source, path)

    def delete(self, path: Path) -> None:
        """Delete a file, if it is there."""
        if os.path.lexists(path):
            self._set_aside(path)

    def protect(self, path: Path) -> None:
        """Note a small file, there or not, that another program is about to write. Undoing puts it back."""
        earlier = None
        if path.exists():
            copy = self._spare_path()
            shutil.copy2(path, copy)
            earlier = self._name(copy)
        self._journal.note(Step(Action.WRITE, self._name(path), earlier))

    def remove_emptied_folders(self) -> None:
        """The project's own folders, such as corpus/ and snapshots/, stay."""
        for folder in self._left_folders:
            with suppress(OSError):
                while folder.parent != self._journal.root and folder != self._journal.root:
                    folder.rmdir()
                    folder = folder.parent

    def _put(self, staged: Path, path: Path) -> None:
        self._make_folder(path.parent)
        earlier = self._name(self._keep(path)) if os.path.lexists(path) else None
        self._journal.note(Step(Action.WRITE, self._name(path), earlier, file_digest(staged)))
        move_file(staged, path)

    def _keep(self, path: Path) -> Path:
        """A second name for a file that is about to be replaced, so that it is never missing from its place."""
        kept = self._spare_path()
        try:
            os.link(path, kept, follow_symlinks=False)
        except (OSError, NotImplementedError):
            shutil.copy2(path, kept, follow_symlinks=False)
        return kept

    def _set_aside(self, path: Path) -> Path:
        aside = self._spare_path()
        self._move(path, aside)
        return aside

    def _move(self, source: Path, path: Path) -> None:
        self._journal.note(Step(Action.MOVE, self._name(path), earlier=self._name(source)))
        move_file(source, path)
        self._left_folders.add(source.parent)

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            self._journal.note(Step(Action.MAKE_FOLDER, self._name(folder)))
            folder.mkdir()

    def _spare_path(self) -> Path:
        return self._journal.folder / str(next(self._numbers))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._journal.root).as_posix()


@contextmanager
def transaction(root: Path) -> Iterator[Transaction]:
    """Hold the project's write lock, and keep the block's changes only if it ends without an exception."""
    journal = Journal(root)
    with stopping_like_ctrl_c(), _write_lock(root):
        _undo_abandoned(journal)
        try:
            journal.folder.mkdir()
            changes = Transaction(journal)
            yield changes
            changes.remove_emptied_folders()
        except BaseException as error:
            with uninterrupted():
                journal.undo()
            if isinstance(error, OSError):
                place = printable(str(error.filename or "a file")).removeprefix(f"{root}{os.sep}")
                raise AsrsnapError(f"{place}: {error.strerror or error}. Nothing was changed.") from None
            raise
        with uninterrupted():
            journal.discard()


def recover(root: Path) -> None:
    """Undo the transaction of a process that was killed. One that is still at work is left to it."""
    with suppress(Timeout), _write_lock(root).acquire(blocking=False):
        _undo_abandoned(Journal(root))


def _write_lock(root: Path) -> FileLock:
    return FileLock(state_folder(root) / "write.lock")


def _undo_abandoned(journal: Journal) -> None:
    was_writing = journal.has_steps
    with uninterrupted():
        changed_since = journal.undo()
    if was_writing:
        print("note: an earlier command was killed while it wrote, so its changes were undone.", file=sys.stderr)
    if changed_since:
        names = listing([printable(name) for name in changed_since])
        print(f"These have changed since, and stay as they are:\n{names}", file=sys.stderr)


@contextmanager
def _naming(path: Path, unless: Path | None = None) -> Iterator[None]:
    """Have an error name the file that the user knows, and not its stand-in in the journal's folder."""
    try:
        yield
    except OSError as error:
        is_about_source = error.filename == str(unless) and error.filename2 is None
        if not is_about_source:
            error.filename = str(path)
        raise
