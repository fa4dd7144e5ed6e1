"""Changing many files of a project, all or nothing, whatever stops the program.

Each step is noted in a journal before it is taken, so that any later process can undo it.
"""

import errno
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, partial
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
_UNDONE = "note: an earlier command was killed while it wrote, so its changes were undone."
_LOCK = "write.lock"
_WAITING = "Another asrsnap command is writing to this project; waiting for it."


class Step(NamedTuple):
    """A file is written, or is moved away. Paths are from the project's root, which may move before the undoing."""

    path: str
    earlier: str | None  # where the file that was there is kept, if there was one
    digest: str | None = None  # of what is written; None if nothing is
    by_program: bool = False  # another program writes it, so its digest is unknown


class Transaction:
    """Only the holder of the project's write lock may have one. Every path is under the project's root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / JOURNAL_FOLDER
        self._log = self._folder / "steps.jsonl"
        self._spare_names = (f"{JOURNAL_FOLDER}/{number}" for number in count())
        self._changed: set[Path] = set()
        self._last_steps: dict[Path, Callable[[], object]] = {}
        self._held_by_dvc = private.held_by_dvc(root)
        self._prepare_once = cache(private.prepare_to_write)

    def write(self, path: Path, source: bytes | Path) -> None:
        """Write these bytes, or a copy of a file. A file that is there keeps its mode, and a link stays one."""
        self.write_all({path: source})

    def write_all(self, contents: Mapping[Path, bytes | Path]) -> None:
        """Much quicker than one `write` after another, each of which waits for the disk.

        Each file is renamed into place only once its bytes, and the way to undo that, are on the disk.
        """
        self._announce(*contents)
        staged = {path: self._root / next(self._spare_names) for path in contents}
        steps = []
        for path, source in contents.items():
            with _naming(path, unless=source):
                write_replacement(staged[path], source, of=path)
                steps.append(Step(self._name(path), self._keep(behind_link(path)), file_digest(staged[path])))
        self._note(*steps)
        replaces_a_file = any(step.earlier for step in steps)
        sync([*staged.values(), *([self._log, self._folder, self._folder.parent] if replaces_a_file else [])])
        for path in contents:
            with _naming(path):
                _move(staged[path], behind_link(path))

    def move(self, source: Path, path: Path) -> None:
        """Rename a file. It never replaces another."""
        if source.is_symlink() and not source.readlink().is_absolute() and source.parent != path.parent:
            raise OSError(errno.EINVAL, "it is a link, which would lead nowhere from another folder", str(source))
        if os.path.lexists(path):
            if not path.samefile(source):
                raise FileExistsError(errno.EEXIST, "a file of that name is there already", str(path))
            aside = self._root / next(self._spare_names)  # the names differ only by case, which this disk ignores
            self.move(source, aside)
            source = aside
        self._announce(source, path)
        self._note(Step(self._name(source), self._name(path)))
        _move(source, path)

    def delete(self, path: Path) -> None:
        """Delete a file, if it is there."""
        if os.path.lexists(path):
            aside = next(self._spare_names)
            self._announce(path)
            self._note(Step(self._name(path), aside))
            _move(path, self._root / aside)

    def finish_with(self, program: Callable[[], object], *, writes: Path) -> None:
        """Once all else is done, run another program that writes this small file."""
        self._last_steps[writes] = program

    def finish(self) -> None:
        """Wait until every change is on the disk, and take the last steps."""
        folders = {behind_link(path).parent for path in self._changed}
        sync({above for folder in folders for above in (folder, *folder.parents) if above not in self._root.parents})
        for path, program in self._last_steps.items():
            earlier = next(self._spare_names) if path.exists() else None
            if earlier:
                shutil.copy2(path, self._root / earlier)  # not a second name, since the program may write in place
            self._note(Step(self._name(path), earlier, by_program=True))
            program()
            sync([path, path.parent])
        self._remove_emptied_folders(self._steps().values())

    def discard_journal(self) -> None:
        """Make the steps final, which deleting the log does in an instant, and clear away the old files."""
        with uninterrupted():
            self._log.unlink(missing_ok=True)
            sync([self._folder])  # a log that came back after a power cut would undo the steps
            shutil.rmtree(self._folder, ignore_errors=True)

    def undo(self) -> None:
        """Take back every step, the last first, but leave any file that was changed since.

        It only renames and deletes, so it works on a full disk. If it is killed in turn, it carries on where it was.
        """
        steps, changed_since = self._steps(), []
        with uninterrupted():
            for start, step in reversed(steps.items()):
                if not _undo(self._root, step):
                    changed_since.append(printable(step.path))
                os.truncate(self._log, start)
            self._remove_emptied_folders(steps.values())
            self.discard_journal()
        if changed_since:
            print(f"These have changed since, and stay as they are:\n{listing(changed_since)}", file=sys.stderr)

    def recover(self) -> None:
        """Keep or undo the steps that a killed process left in the journal."""
        steps = list(self._steps().values())
        if _is_finished(self._root, steps):
            print(_KEPT, file=sys.stderr)
            self._remove_emptied_folders(steps)
            self.discard_journal()
            return
        if steps:
            print(_UNDONE, file=sys.stderr)
        self.undo()

    def _remove_emptied_folders(self, steps: Iterable[Step]) -> None:
        """The project's own folders, such as corpus/ and snapshots/, stay."""
        names = {name for step in steps for name in (step.path, step.earlier) if name and JOURNAL_FOLDER not in name}
        gone = [name for name in names if not os.path.lexists(self._root / name)]
        for folder in sorted({folder for name in gone for folder in Path(name).parents[:-2]}, reverse=True):
            with suppress(OSError):
                (self._root / folder).rmdir()

    def _announce(self, *paths: Path) -> None:
        """In a private project, clips.csv and the snapshots change only if they are current, and DVC then gets them."""
        root = self._root
        self._changed.update(paths)
        for name in self._held_by_dvc:
            if any(path.is_relative_to(root / name) for path in paths):
                self._prepare_once(root)
                self.finish_with(partial(private.record, root, name), writes=root / f"{name}.dvc")

    def _keep(self, path: Path) -> str | None:
        """A second name for a file that is about to be replaced, so that it is never missing from its place."""
        if not path.exists():
            return None
        kept = next(self._spare_names)
        try:
            os.link(path, self._root / kept)
        except OSError:
            shutil.copy2(path, self._root / kept)
        return kept

    def _note(self, *steps: Step) -> None:
        with self._log.open("ab") as log:
            log.writelines(json.dumps(step).encode() + b"\n" for step in steps)

    def _steps(self) -> dict[int, Step]:
        """By the byte of the log at which each starts."""
        log = self._log.read_bytes() if self._log.exists() else b""
        steps, start = {}, 0
        for line in log.split(b"\n")[:-1]:  # a last line without its end was never acted on
            with suppress(ValueError, TypeError):  # a power cut can leave a line of garbage
                step = Step(*json.loads(line))
                if not leaves_its_folder(step.path) and not leaves_its_folder(step.earlier or ""):
                    steps[start] = step
            start += len(line) + 1
        return steps

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()


@contextmanager
def transaction(root: Path) -> Iterator[Transaction]:
    """Hold the project's write lock, and keep the block's changes only if it ends without an exception."""
    with stopping_like_ctrl_c(), holding(state_folder(root) / _LOCK, lambda: print(_WAITING, file=sys.stderr)):
        files = Transaction(root)
        files.recover()
        try:
            (root / JOURNAL_FOLDER).mkdir()
            yield files
            files.finish()
        except BaseException as error:
            files.undo()
            if isinstance(error, OSError):
                place = printable(str(error.filename or "a file")).removeprefix(f"{root}{os.sep}")
                raise AsrsnapError(f"{place}: {error.strerror or error}. Nothing was changed.") from None
            raise
        files.discard_journal()


def recover(root: Path) -> None:
    """Undo the transaction of a process that was killed. One that is still at work is left to it."""
    if (root / JOURNAL_FOLDER).exists():
        with suppress(Timeout), FileLock(state_folder(root) / _LOCK).acquire(blocking=False):
            Transaction(root).recover()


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


def _is_finished(root: Path, steps: list[Step]) -> bool:
    """Whether a killed transaction had reached another program's step, and is better kept than undone.

    It is once that step's file has changed, since nothing tells the program's write from a user's edit. It is also
    once another of its files was edited: that one must stay, and its new rows need their audio.
    """
    if not steps or not steps[-1].by_program:
        return False
    written = {step.path: step.digest for step in steps if step.digest}
    if any(_digest_if_there(root / name) not in (None, digest) for name, digest in written.items()):
        return True
    path, earlier = root / steps[-1].path, steps[-1].earlier
    if not path.is_file() or not path.stat().st_size:
        return False  # the program was killed while it wrote
    return not earlier or _digest_if_there(root / earlier) not in (None, file_digest(path))


def _undo(root: Path, step: Step) -> bool:
    """False if the file has changed since. The step may have been taken in whole, in part or not at all."""
    path = behind_link(root / step.path) if step.digest or step.by_program else root / step.path
    earlier = root / step.earlier if step.earlier else None
    for target in filter(None, (path, earlier)):
        with suppress(OSError):
            partial_path(target).unlink()
    if earlier and not os.path.lexists(earlier):
        return True  # it is in its place
    found = _digest_if_there(path)
    if found != step.digest and not step.by_program:
        return found == (_digest_if_there(earlier) if earlier else None)
    if earlier:
        _move(earlier, path)
    elif found:
        path.unlink()
    return True


def _digest_if_there(path: Path) -> str | None:
    return file_digest(path) if path.is_file() else None


def _move(source: Path, target: Path) -> None:
    """Rename a file. The target is never seen half written, even if corpus/ is on another disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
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
