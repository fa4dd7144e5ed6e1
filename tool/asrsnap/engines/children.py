"""Child processes that cannot outlive this one: reading their output, calling into them, and audio files for them."""

import math
import os
import pickle
import queue
import re
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO, Any

import psutil

from asrsnap.engines.base import Request
from asrsnap.errors import AsrsnapError
from asrsnap.files import state_folder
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

OnPart = Callable[[Any], None]

PICKLE_PROTOCOL = 4  # which another environment's older Python can read
_POLL_SECONDS = 0.2
_LAST_WORDS_SECONDS = 2  # how long a pipe is waited for once its program has ended
_MOST_UNREAD = 16  # messages; a child that sends faster than they are read must wait


class Child:
    """A running program. Stopping it also stops whatever it started.

    It is outside the terminal's process group, so Ctrl-C reaches only asrsnap, which then stops it.
    Starting raises OSError if the program cannot be run.
    """

    def __init__(
        self, words: Sequence[str], *, folder: Path, variables: Mapping[str, str] | None = None, **streams: Any
    ) -> None:
        self._guard = None
        if sys.platform != "win32":
            quiet: dict[str, Any] = {"stdout": DEVNULL, "stderr": DEVNULL, "env": {"PATH": os.defpath}}
            self._guard = Popen(["/bin/sh", "-c", _GUARD], bufsize=0, stdin=PIPE, process_group=0, **quiet)
        group, variables = self._guard.pid if self._guard else None, environment() | dict(variables or {})
        streams.setdefault("stdin", DEVNULL)
        try:
            self.process: Popen[bytes] = Popen(words, cwd=folder, env=variables, process_group=group, **streams)
        except BaseException:
            self._end_guard()
            raise
        if self._guard and self._guard.stdin:
            self._guard.stdin.write(b"%d\n" % self.process.pid)

    def stop(self, *, grace: float = 0) -> None:
        """End the program, after giving it `grace` seconds to obey SIGTERM. Stopping it again does nothing."""
        with uninterrupted():
            family = []  # the program and its descendants, including those that left its group
            if self.process.poll() is None:
                with suppress(psutil.Error):
                    program = psutil.Process(self.process.pid)
                    family = [program, *program.children(recursive=True)]
            if grace and family:
                self.process.terminate()
                with suppress(TimeoutExpired):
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

    def _end_guard(self) -> None:
        guard, self._guard = self._guard, None
        if guard:
            with guard, suppress(OSError):
                os.killpg(guard.pid, signal.SIGKILL)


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
        self._reader.join(_LAST_WORDS_SECONDS)
        return printable(self._first_error.decode(errors="replace").strip().rstrip("."))

    def text(self) -> str:
        """The last few hundred characters, on one line and safe to print. Ask once the program has been stopped."""
        self._reader.join(_LAST_WORDS_SECONDS)
        line = " ".join(self._end.decode(errors="replace").split())
        return printable(f"…{line[-TAIL_CHARACTERS:]}" if len(line) > TAIL_CHARACTERS else line)


class TalkingChild(Child):
    """A child whose standard output is a series of messages. `read` takes one from the pipe, or nothing at its end."""

    def __init__(self, words: Sequence[str], *, read: Callable[[IO[bytes]], Any], **settings: Any) -> None:
        super().__init__(words, stdout=PIPE, **settings)
        self._messages: queue.Queue[Any] = queue.Queue(_MOST_UNREAD)
        self._is_closed = False
        threading.Thread(target=self._read_all, args=(read,), daemon=True).start()  # so that a wait can time out

    def receive(self, deadline: float) -> Any:
        """The next message, or None once the output or the program has ended. Raises TimeoutError."""
        while time.monotonic() < deadline:
            if has_ended := self.process.poll() is not None:
                self.stop()  # whatever it left running would hold the pipe open
            with suppress(queue.Empty):
                return self._messages.get(timeout=_LAST_WORDS_SECONDS if has_ended else _POLL_SECONDS)
            if has_ended:
                return None
        raise TimeoutError

    def close(self, *, grace: float = 0) -> None:
        """Stop it, and let go of its pipes and of what was not received."""
        self.stop(grace=grace)
        self._is_closed = True
        with suppress(queue.Empty):
            while True:
                self._messages.get_nowait()
        if self.process.stdin:
            with suppress(OSError):
                self.process.stdin.close()

    def _read_all(self, read: Callable[[IO[bytes]], Any]) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, suppress(Exception):  # a pickle that is cut short can raise anything
            while not self._is_closed and (message := read(pipe)):
                self._messages.put(message)
        self._messages.put(None)


class ProcessDied(Exception):
    """The child ended without replying. The message says how, such as "exit status 3"."""


class CallFailed(AsrsnapError):
    """The method raised an exception, which the message describes."""


class Conversation(TalkingChild):
    """A child that runs `serve` of python/host.py. What it prints to standard error goes to ours."""

    def __init__(self, words: Sequence[str], *, folder: Path, variables: Mapping[str, str] | None = None) -> None:
        super().__init__(words, read=pickle.load, folder=folder, variables=variables, stdin=PIPE)

    def call(self, method: str, *arguments: Any, timeout: float = math.inf, on_part: OnPart | None = None) -> Any:
        """What the method returns. The first call is to `__init__`. Raises CallFailed, ProcessDied or TimeoutError.

        If the method returns a generator, `on_part` is given each thing that it yields, and its return value follows.
        """
        assert self.process.stdin
        with suppress(OSError, ValueError):  # if the child is gone, there is no reply
            self.process.stdin.write(pickle.dumps((method, arguments), PICKLE_PROTOCOL))
            self.process.stdin.flush()
        deadline = time.monotonic() + timeout
        while reply := self.receive(deadline):
            kind, value = reply
            if kind == "error":
                raise CallFailed(value)
            if kind == "value":
                return value
            assert on_part
            on_part(value)
        with suppress(TimeoutExpired):
            self.process.wait(_LAST_WORDS_SECONDS)  # its output closes a moment before it has an exit status
        self.close()
        raise ProcessDied(self.ending())


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """A folder under .asrsnap/ for as long as the block lasts. Those that a killed run left are removed first."""
    parent = state_folder(root) / "scratch"
    parent.mkdir(exist_ok=True)
    for left in parent.iterdir():
        owner = left.name.partition("-")[0]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{os.getpid()}-", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder).absolute()


def audio_file(request: Request, wav: Path, *, original: bool) -> Path:
    """A file that holds just this clip: the corpus's own if that is wanted and there is one, or else `wav`.

    A segment, one channel and nudged audio have no file of their own. `wav` is written as 16 kHz mono 16-bit.
    """
    from asrsnap.audio.samples import encode  # with numpy, which the gate does without

    if original and request.path:
        return request.path.absolute()
    wav.write_bytes(encode(request.samples, "WAV"))
    return wav
