"""Starting a program that cannot outlive this process, however this process ends."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import psutil

from asrsnap.programs import environment
from asrsnap.signals import uninterrupted
from asrsnap.wording import printable

TAIL_BYTES = 4096
TAIL_CHARACTERS = 400
_ERROR_LINE = re.compile(rb"^error\b.*(?=\n)", re.IGNORECASE | re.MULTILINE)

# The guard leads the child's process group, and reads a pipe that only this process holds. The system closes the pipe
# when this process ends, even by SIGKILL, and the guard then ends the group. It is told the child's id as well,
# since a program such as `timeout` starts a group of its own. No text of the user's reaches this script.
_GUARD = """
trap '' HUP INT TERM
read child
read never
kill -s TERM -- ${child:+-$child $child} 0
sleep 2
kill -s KILL -- ${child:+-$child $child} 0
"""

Stream = int | IO[bytes] | None


class Child:
    """A running program. Stopping it also stops whatever it started.

    It is outside the terminal's process group, so Ctrl-C reaches only asrsnap, which then stops it.
    Starting raises OSError if the program cannot be run.
    """

    def __init__(
        self,
        words: Sequence[str],
        *,
        folder: Path,
        variables: Mapping[str, str] | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
    ) -> None:
        self._guard = _start_guard()
        try:
            self.process = subprocess.Popen(
                words,
                cwd=folder,
                env=environment() | dict(variables or {}),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                process_group=self._guard.pid if self._guard else None,
            )
        except BaseException:
            self._end_guard()
            raise
        if self._guard and self._guard.stdin:
            self._guard.stdin.write(b"%d\n" % self.process.pid)

    def stop(self, *, grace: float = 0) -> None:
        """End the program, after giving it `grace` seconds to obey SIGTERM. Stopping it again does nothing."""
        with uninterrupted():
            family = self._family()
            if grace and family:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(grace)
            for member in family:
                with suppress(psutil.Error):
                    member.kill()
            self._end_guard()
            self.process.wait()

    def ending(self) -> str:
        """How the program ended, such as "exit status 3" or "signal SIGSEGV"."""
        status = self.process.wait()
        if -status in set(signal.Signals):
            return f"signal {signal.Signals(-status).name}"
        return f"exit status {status}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _family(self) -> list[psutil.Process]:
        """The program and its descendants, including those that left its group. None once it has ended."""
        if self.process.poll() is not None:
            return []
        try:
            program = psutil.Process(self.process.pid)
            return [program, *program.children(recursive=True)]
        except psutil.Error:
            return []

    def _end_guard(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            with guard, suppress(OSError):
                os.killpg(guard.pid, signal.SIGKILL)


def _start_guard() -> "subprocess.Popen[bytes] | None":
    if sys.platform == "win32":
        return None
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        env={"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        process_group=0,
    )


class Tail:
    """The end of what a program writes to a pipe. It keeps reading, so that the program never blocks."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        assert pipe
        self._end = b""
        self._first_error = b""
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            for data in iter(lambda: os.read(pipe.fileno(), 2**16), b""):
                found = not self._first_error and _ERROR_LINE.search(self._end + data)
                if found:
                    self._first_error = found[0][:TAIL_CHARACTERS]
                self._end = (self._end + data)[-TAIL_BYTES:]

    def first_error(self) -> str:
        """The first line that begins with "error", which a page of usage may have pushed out of the end."""
        self._reader.join(timeout=2)
        return printable(self._first_error.decode(errors="replace").strip().rstrip("."))

    def text(self) -> str:
        """The last few hundred characters, on one line and safe to print. Ask once the program has been stopped."""
        self._reader.join(timeout=2)
        line = " ".join(self._end.decode(errors="replace").split())
        if len(line) > TAIL_CHARACTERS:
            line = "…" + line[-TAIL_CHARACTERS:]
        return printable(line)
