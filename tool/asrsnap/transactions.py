"""Changing many files of a project, all or nothing, whatever stops the program.

Each step is noted in a journal before it is taken, so that any later process can undo it.
"""

import errno
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from asrsnap import private
from asrsnap.errors import AsrsnapError
from asrsnap.files import JOURNAL_FOLDER, behind_link, file_digest, partial_path, state_folder, sync, write_replacement
from asrsnap.records.ids import leaves_its_folder
from asrsnap.signals import stopping_like_ctrl_c, uninterrupted
from asrsnap.wording import listing, printable

_KEPT = "note: an earlier command was killed in its last step. Its changes stay; `dvc status` shows if DVC has them."
_WAITING = "Another asrsnap command is writing to this project; waiting for it."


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
        if any(_digest_if_there(self.root / name) not in (None, digest) for name, digest in written.items()):
            return True
        path, earlier = self.root / steps[-1].path, steps[-1].earlier
        if not path.is_file() or not path.stat().st_size:
            return False  # the program was killed while it wrote
        return not earlier or _digest_if_there(self.root / earlier) not in (None, file_digest(path))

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
        copy = partial_path(target)
        shutil.copy2(source, copy, follow_symlinks=False)
        sync([copy])
        copy.replace(target)
        source.unlink()


class Transaction:
    """Every path is under the project's root. Folders are made as they are needed, and removed once emptied."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._numbers = count()
        self._changed_folders: set[Path] = set()
        self._last_steps: dict[Path, Callable[[], object]] = {}
        self._held_by_dvc = private.held_by_dvc(journal.root)
        self._has_checked = False

    def write(self, path: Path, source: bytes | Path) -> None:
        """Write these bytes, or a copy of a file. A file that is there keeps its mode, and a link stays one."""
        self.write_all({path: source})

    def write_all(self, contents: Mapping[Path, bytes | Path]) -> None:
        """Much quicker than one `write` after another, each of which waits for the disk.

        Each file is renamed into place only once its bytes, and the way to undo that, are on the disk.
        """
        self._track(*contents)
        staged = {path: self._spare_path() for path in contents}
        targets = {path: behind_link(path) for path in contents}
        steps = []
        for path, source in contents.items():
            with _naming(path, unless=source):
                write_replacement(staged[path], source, of=path)
                self._make_folder(path.parent)
                earlier = self._name(self._keep(targets[path])) if targets[path].exists() else None
            steps.append(Step(Action.WRITE, self._name(path), earlier, file_digest(staged[path])))
        self._journal.note(*steps)
        sync(staged.values())
        if any(step.earlier for step in steps):
            self._journal.sync()
        for path, target in targets.items():
            with _naming(path):
                move_file(staged[path], target)
            self._changed_folders.add(target.parent)

    def move(self, source: Path, path: Path) -> None:
        """Rename a file. It never replaces another."""
        self._track(source, path)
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
        self._track(path)
        if os.path.lexists(path):
            self._set_aside(path)

    def finish_with(self, program: Callable[[], object], *, writes: Path) -> None:
        """Once all else is done, run another program that writes this small file."""
        self._last_steps[writes] = program

    def finish(self) -> None:
        """Wait until every change is on the disk, and take the last steps."""
        sync(self._changed_folders)
        for path, program in self._last_steps.items():
            self._run(program, path)
        self._journal.remove_emptied_folders()

    def _track(self, *paths: Path) -> None:
        """In a private project, clips.csv and the snapshots change only if they are current, and DVC then gets them."""
        root = self._journal.root
        for name in self._held_by_dvc:
            if any(path.is_relative_to(root / name) for path in paths):
                if not self._has_checked:
                    private.require_current(root)
                    private.make_writable(root)
                    self._has_checked = True
                self.finish_with(partial(private.record, root, name), writes=root / f"{name}.dvc")

    def _run(self, program: Callable[[], object], path: Path) -> None:
        earlier = None
        if path.exists():
            copy = self._spare_path()
            shutil.copy2(path, copy)  # not a second name, since the program may write in place
            earlier = self._name(copy)
        self._journal.note(Step(Action.FINISH, self._name(path), earlier))
        program()
        sync([path, path.parent])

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
def _naming(path: Path, unless: Path | bytes | None = None) -> Iterator[None]:
    """Have an error name the file that the user knows, and not its stand-in in the journal's folder."""
    try:
        yield
    except OSError as error:
        is_about_source = isinstance(unless, Path) and error.filename == str(unless) and error.filename2 is None
        if not is_about_source:
            error.filename = str(path)
        raise
