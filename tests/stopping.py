"""Stopping a function at each of its writes in turn, to show that it changes a project all or nothing."""

import errno
import os
import random
import shutil
import sys
from contextlib import suppress
from enum import Enum
from pathlib import Path
from tempfile import TemporaryDirectory

from asrsnap.files import JOURNAL_FOLDER, STATE_FOLDER
from asrsnap.project import find_project

NEEDS_SPACE = {"open", "os.mkdir", "os.link", "os.symlink"}
WRITES = NEEDS_SPACE | {"os.rename", "os.remove", "os.rmdir", "os.truncate"}


class Stop(Enum):
    CTRL_C = "that one write is interrupted"
    FULL_DISK = "from then on, whatever needs space fails"
    KILL = "from then on, nothing reaches the disk"


class Killed(BaseException):
    pass


class Watcher:
    """Counts the writes under a folder, as Python's audit events report them, and stops them from one on."""

    active = None

    def __init__(self, root, stop=None, at=None):
        self.root, self.stop, self.at = str(root), stop, at
        self.writes = 0

    def __enter__(self):
        Watcher.active = self
        return self

    def __exit__(self, *_):
        Watcher.active = None

    def see(self, event, path):
        is_outside = Path(path).is_absolute() and not path.startswith(self.root)
        if is_outside or path.endswith(".lock") or "__pycache__" in path:
            return
        number = self.writes
        self.writes += 1
        if self.stop is None or number < self.at:
            return
        if self.stop == Stop.KILL:
            raise Killed
        if self.stop == Stop.CTRL_C and number == self.at:
            raise KeyboardInterrupt
        needs_space = event in NEEDS_SPACE and not Path(path).is_dir()
        if self.stop == Stop.FULL_DISK and needs_space:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)


def audit(event, arguments):
    if not Watcher.active or event not in WRITES or isinstance(arguments[0], int):
        return
    if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
        Watcher.active.see(event, os.fsdecode(arguments[0]))


sys.addaudithook(audit)


def contents(root):
    """Every file's bytes and every folder of the user's, by name."""
    paths = {path.relative_to(root): path for path in root.rglob("*")}
    return {
        name.as_posix(): path.read_bytes() if path.is_file() else None
        for name, path in paths.items()
        if not {STATE_FOLDER, ".git", ".dvc", ".pytest_cache", "__pycache__"} & set(name.parts)
    }


def check_all_or_nothing(root, action, stop, most=None, seed=0):
    """Stop `action()` at each write, or at a seeded sample of `most`, starting from the same files every time.

    The project must be as it was or as the action leaves it: at once, or for a kill after the next command.
    After that the action must succeed. Writes made by another process are not seen.
    """
    with TemporaryDirectory() as scratch:
        pristine = shutil.copytree(root, Path(scratch, "pristine"), symlinks=True)
        before = contents(root)
        with Watcher(root) as whole:
            action()
        after = contents(root)
        assert after != before, "the action changes nothing"
        moments = range(whole.writes)
        for at in random.Random(seed).sample(moments, min(most or len(moments), len(moments))):
            shutil.rmtree(root)
            shutil.copytree(pristine, root, symlinks=True)
            with suppress(Exception, KeyboardInterrupt, Killed), Watcher(root, stop, at):
                action()
            if stop != Stop.KILL:
                assert contents(root) in (before, after), f"{stop} at write {at} left a mixture"
            find_project(root)
            assert contents(root) in (before, after), f"{stop} at write {at} was not undone"
            assert not (root / JOURNAL_FOLDER).exists()
            if contents(root) == before:
                action()
                assert contents(root) == after, f"after {stop} at write {at}, a second try did something else"
