"""One start of the user's program, and what it prints."""

import os
import queue
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from asrsnap.engines.children import Child, Tail
from asrsnap.engines.protocol import ClipError, NoAnswer
from asrsnap.records.transcript import Recognition, Transcript

_POLL_SECONDS = 0.2
_CHUNK_BYTES = 2**16
# Python holds back what it prints to a pipe, and would lose it in a crash.
_VARIABLES = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class Program:
    """It is stopped at the end of the `with` block. Reading raises ClipError if it hangs, fails or prints too much."""

    def __init__(self, words: Sequence[str], folder: Path, *, timeout: float, max_bytes: int) -> None:
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._child = Child(words, folder=folder, variables=_VARIABLES, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._errors = Tail(self._child.process.stderr)
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self.restart_clock()

    def restart_clock(self) -> None:
        """Give it the whole timeout again."""
        self._deadline = time.monotonic() + self._timeout

    def text(self) -> str:
        """All of its standard output, once it has ended well."""
        return _decoded(b"".join(self._output()))

    def lines(self) -> Iterator[str]:
        """Each line of its standard output, as it comes."""
        line = bytearray()
        for chunk in self._output():
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield _decoded(line + end)
                line.clear()
            line += rest
        yield _decoded(line)

    def with_errors(self, complaint: str) -> str:
        """A complaint about the program, with the end of its standard error. It stops the program."""
        self._child.stop()
        errors = self._errors.text().rstrip(".")
        return f"{complaint}. Its standard error ends: {errors}" if errors else complaint

    def silence(self, doubt: str) -> Recognition:
        """The result of a program that ended well and printed nothing, with what it had to say about that."""
        doubt = self.with_errors(doubt)
        error = self._errors.first_error()
        return Recognition(Transcript(""), doubt=doubt, remark=error or self._errors.text(), gave_up=bool(error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.stop()

    def _output(self) -> Iterator[bytes]:
        size = 0
        for chunk in iter(self._next_chunk, b""):
            size += len(chunk)
            if size > self._max_bytes:
                raise ClipError(f"the program printed over the limit of {self._max_bytes // 2**20} MB")
            yield chunk
        try:
            status = self._child.process.wait(max(_POLL_SECONDS, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise self._timed_out() from None
        if status:
            raise ClipError(self.with_errors(f"the program ended with {self._child.ending()}"))

    def _next_chunk(self) -> bytes:
        """Some more of the output; nothing at its end."""
        while True:
            if self._child.process.poll() is not None:
                self._child.stop()  # whatever it left running would hold the pipe open
            if time.monotonic() > self._deadline:
                raise self._timed_out()
            with suppress(queue.Empty):
                return self._chunks.get(timeout=_POLL_SECONDS)

    def _read(self) -> None:
        pipe = self._child.process.stdout
        assert pipe
        size = 0
        with pipe:
            while size <= self._max_bytes:
                chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
                self._chunks.put(chunk)
                if not chunk:
                    return
                size += len(chunk)

    def _timed_out(self) -> NoAnswer:
        complaint = f"no answer in {self._timeout:g} s. Raise `options.timeout` if it is only slow"
        return NoAnswer(self.with_errors(complaint))


def _decoded(output: bytes | bytearray) -> str:
    """A byte that is not UTF-8 is kept as a lone surrogate: it does no harm in a log line, and fails a transcript."""
    return output.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")
