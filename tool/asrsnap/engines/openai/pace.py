"""The clock by which audio is sent, and by which a live server's words are timed."""

import math
from asyncio import sleep
from time import perf_counter

_JITTER_SECONDS = 0.02  # a wake-up that is late by less is made up for with the next chunk


class Pace:
    """Seconds since an utterance began. The clock stands still while this machine is late with a chunk.

    A busy client would otherwise count its own lateness as the server's delay.
    """

    def __init__(self) -> None:
        self._start = perf_counter()
        self._due = math.inf  # the time that is being waited for
        self.lost_seconds = 0.0  # for which the clock has stood still

    def now(self) -> float:
        return min(self._elapsed(), self._due + _JITTER_SECONDS)

    async def wait_until(self, seconds: float) -> None:
        # It may be past that time already, if the server was slow to take the last chunk. That counts against it.
        self._due = max(seconds, self._elapsed())
        await sleep(self._due - self._elapsed())
        lost = max(0.0, self._elapsed() - self._due - _JITTER_SECONDS)
        self.lost_seconds += lost
        self._due = math.inf

    def _elapsed(self) -> float:
        return perf_counter() - self._start - self.lost_seconds
