"""The most memory that a process and its descendants hold together."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_SAMPLE_SECONDS = 0.05


class PeakMemory:
    def __init__(self, pid: int) -> None:
        self.bytes = 0
        self._process = psutil.Process(pid)
        self._descendants: list[psutil.Process] = []

    @contextmanager
    def sampling(self, *, find_descendants: bool) -> Iterator[None]:
        """Take samples during the block. Looking for new descendants takes time, and would disturb a timed one."""
        is_done = threading.Event()

        def sample_until_done() -> None:
            while not is_done.wait(_SAMPLE_SECONDS):
                self._sample(find_descendants)

        sampler = threading.Thread(target=sample_until_done, daemon=True)
        sampler.start()
        try:
            yield
        finally:
            is_done.set()
            sampler.join()
        self._sample(find_descendants)

    def _sample(self, find_descendants: bool) -> None:
        if find_descendants:
            with suppress(psutil.Error):
                self._descendants = self._process.children(recursive=True)
        held = 0
        for process in [self._process, *self._descendants]:
            with suppress(psutil.Error):
                held += process.memory_info().rss
        self.bytes = max(self.bytes, held)
