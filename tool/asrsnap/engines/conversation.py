"""Calling the methods of an object that lives in a child process. `serve`, in python/host.py, is the other end."""

import math
import pickle
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from asrsnap.engines.children import Child

PICKLE_PROTOCOL = 4  # which another environment's older Python can read
_POLL_SECONDS = 0.2
_MOST_UNREAD = 16  # replies; a child that sends faster than they are read must wait
_END = object()  # follows the last reply


class ProcessDied(Exception):
    """The child ended without replying. The message says how, such as "exit status 3"."""


class CallFailed(Exception):
    """The method raised an exception, which the message describes."""


class Conversation:
    """What the child prints to standard error goes to ours. Once a wait has failed, the child is stopped."""

    def __init__(self, words: Sequence[str], *, folder: Path, variables: Mapping[str, str] | None = None) -> None:
        self._child = Child(words, folder=folder, variables=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._replies: queue.Queue[Any] = queue.Queue(_MOST_UNREAD)
        threading.Thread(target=self._read_replies, daemon=True).start()

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def call(
        self, method: str, *arguments: Any, timeout: float = math.inf, on_part: Callable[[Any], None] | None = None
    ) -> Any:
        """What the method returns. The first call is to `__init__`. Raises CallFailed, ProcessDied or TimeoutError.

        If the method returns a generator, `on_part` is given each thing that it yields, and its return value follows.
        """
        self._send((method, arguments))
        deadline = time.monotonic() + timeout
        kind, value = self._receive(deadline)
        while kind == "part":
            assert on_part
            on_part(value)
            kind, value = self._receive(deadline)
        if kind == "error":
            raise CallFailed(value)
        return value

    def _send(self, message: Any) -> None:
        """Send a message. If the child is gone, the next `_receive` says so."""
        inbox = self._child.process.stdin
        assert inbox
        data = pickle.dumps(message, PICKLE_PROTOCOL)
        with suppress(OSError, ValueError):
            inbox.write(data)
            inbox.flush()

    def _receive(self, deadline: float) -> Any:
        """The next reply. Raises TimeoutError or ProcessDied."""
        try:
            reply = self._next_reply(deadline)
        except TimeoutError:
            self.close()
            raise
        if reply is _END:
            self._replies.put(_END)
            with suppress(subprocess.TimeoutExpired):
                self._child.process.wait(2)  # its output closes a moment before it has an exit status
            self.close()
            raise ProcessDied(self._child.ending())
        return reply

    def close(self, *, grace: float = 0) -> None:
        self._child.stop(grace=grace)
        assert self._child.process.stdin
        with suppress(OSError):
            self._child.process.stdin.close()

    def _next_reply(self, deadline: float) -> Any:
        while time.monotonic() < deadline:
            # The child is watched as well as the pipe, which a process that it forked may hold open.
            had_ended = self._child.process.poll() is not None
            with suppress(queue.Empty):
                return self._replies.get(timeout=min(_POLL_SECONDS, max(0, deadline - time.monotonic())))
            if had_ended:
                return _END
        raise TimeoutError

    def _read_replies(self) -> None:
        outbox = self._child.process.stdout
        assert outbox
        with outbox, suppress(Exception):  # the end of the pipe, or a pickle cut short, which can raise anything
            while True:
                self._replies.put(pickle.load(outbox))
        self._replies.put(_END)
