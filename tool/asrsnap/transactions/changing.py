"""A transaction: writes, moves and deletions that all happen, or are all undone.

Each but `finish_with` takes effect at once, so the code that follows it sees the new files.
An error or a signal undoes them on the way out. After SIGKILL, the next command does: see `recover`.
"""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from asrsnap.errors import AsrsnapError
from asrsnap.files import behind_link, file_digest, state_folder, sync, write_replacement
from asrsnap.signals import stopping_like_ctrl_c, uninterrupted
from asrsnap.transactions.journal import Action, Journal, Step, move_file
from asrsnap.wording import listing, printable

_KEPT = "note: an earlier command was killed in its last step. Its changes stay; `dvc status` shows if DVC has them."
_WAITING = "Another asrsnap command is writing to this project; waiting for it."


class Transaction:
    """Every path is under the project's root. Folders are made as they are needed, and removed once emptied."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._numbers = count()
        self._changed_folders: set[Path] = set()
        self._last_step: tuple[Callable[[], object], Path] | None = None

    def write(self, path: Path, data: bytes) -> None:
        """A file that is there keeps its mode, and a link stays one: its target is written."""
        self.write_all({path: data})

    def write_all(self, contents: Mapping[Path, bytes]) -> None:
        """Much quicker than one `write` after another, each of which waits for the disk."""
        staged = {path: self._spare_path() for path in contents}
        for path, data in contents.items():
            with _naming(path):
                write_replacement(staged[path], data, of=path)
        self._put(staged)

    def copy(self, source: Path, path: Path) -> None:
        """Write a copy of a file of any size, from anywhere."""
        staged = self._spare_path()
        with _naming(path, unless=source):
            shutil.copyfile(source, staged)
        self._put({path: staged})

    def move(self, source: Path, path: Path) -> None:
        """Rename a file. It never replaces another."""
        if source.is_symlink() and not source.readlink().is_absolute() and source.parent != path.parent:
            raise OSError(errno.EINVAL, "it is a link, which would lead nowhere from another folder", str(source))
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

    def finish_with(self, program: Callable[[], object], *, writes: Path) -> None:
        """Once all else is done, run another program that writes this small file."""
        self._last_step = program, writes

    def finish(self) -> None:
        """Wait until every change is on the disk, and take the last step."""
        sync(self._changed_folders)
        if self._last_step:
            self._run(*self._last_step)
        self._journal.remove_emptied_folders()

    def _run(self, program: Callable[[], object], path: Path) -> None:
        earlier = None
        if path.exists():
            copy = self._spare_path()
            shutil.copy2(path, copy)  # not a second name, since the program may write in place
            earlier = self._name(copy)
        self._journal.note(Step(Action.FINISH, self._name(path), earlier))
        program()
        sync([path, path.parent])

    def _put(self, staged: Mapping[Path, Path]) -> None:
        """Rename each staged file to its path, once its bytes and the way to undo that are on the disk."""
        targets = {path: behind_link(path) for path in staged}
        steps = []
        for path, target in targets.items():
            with _naming(path):
                self._make_folder(path.parent)
                earlier = self._name(self._keep(target)) if target.exists() else None
            steps.append(Step(Action.WRITE, self._name(path), earlier, file_digest(staged[path])))
        self._journal.note(*steps)
        sync(staged.values())
        if any(step.earlier for step in steps):
            self._journal.sync()
        for path, target in targets.items():
            with _naming(path):
                move_file(staged[path], target)
            self._changed_folders.add(target.parent)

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
        self._changed_folders |= {source.parent, path.parent}

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            self._journal.note(Step(Action.MAKE_FOLDER, self._name(folder)))
            folder.mkdir()
            self._changed_folders.add(folder.parent)

    def _spare_path(self) -> Path:
        return self._journal.folder / str(next(self._numbers))

    def _name(self, path: Path) -> str:
        return path.relative_to(self._journal.root).as_posix()


@contextmanager
def transaction(root: Path) -> Iterator[Transaction]:
    """Hold the project's write lock, and keep the block's changes only if it ends without an exception."""
    journal = Journal(root)
    with stopping_like_ctrl_c(), holding(_write_lock(root), lambda: print(_WAITING, file=sys.stderr)):
        _undo_abandoned(journal)
        try:
            journal.folder.mkdir()
            changes = Transaction(journal)
            yield changes
            changes.finish()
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
    with suppress(Timeout), FileLock(_write_lock(root)).acquire(blocking=False):
        _undo_abandoned(Journal(root))


@contextmanager
def holding(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold a lock. If that means waiting, say so first, since a silent wait looks like a hang."""
    lock = FileLock(path)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        held = lock.acquire()
    with held:
        yield


def _write_lock(root: Path) -> Path:
    return state_folder(root) / "write.lock"


def _undo_abandoned(journal: Journal) -> None:
    if journal.is_finished:
        journal.remove_emptied_folders()
        journal.discard()
        print(_KEPT, file=sys.stderr)
        return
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
