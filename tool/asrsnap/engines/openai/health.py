"""Trying a request again, and telling a clip that fails from a server that has gone down."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

import tenacity

from asrsnap.engines.openai.faults import Fault, Kind

CONNECT_SECONDS = 10
MAX_WAIT_SECONDS = 120  # whatever Retry-After asks for
_BACKING_OFF = tenacity.wait_exponential(0.25, max=MAX_WAIT_SECONDS) + tenacity.wait_random(0, 0.25)

Given = TypeVar("Given")
Result = TypeVar("Result")


class Health:
    """What the requests so far say about a server.

    Several failures in a row may be the clips' own fault, so a probe decides: a request that any working server
    answers. Once that has failed too, nothing more is sent.
    """

    def __init__(
        self,
        *,
        retries: int = 0,
        max_failures: int | None = None,
        probe: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._retries = retries
        self._max_failures = max_failures
        self._probe = probe
        self._failures = 0  # in a row
        self._probing = asyncio.Lock()
        self.has_answered = False
        self.fatal: Fault | None = None  # why nothing more is sent

    async def retry(self, attempt: Callable[[Given], Awaitable[Result]], given: Given) -> Result:
        """The result of `attempt(given)`, which is tried again after a fault that may pass."""
        retrying = tenacity.AsyncRetrying(
            stop=tenacity.stop_after_attempt(self._retries + 1),
            retry=tenacity.retry_if_exception(_is_worth_retrying),
            wait=_seconds_to_wait,
            before_sleep=self._count_timeout,
            reraise=True,
        )

        async def checked_attempt() -> Result:
            await self._check()
            return await attempt(given)

        return await retrying(checked_attempt)

    def note_answer(self) -> None:
        self.has_answered = True
        self._failures = 0

    def note_failure(self, fault: Fault) -> None:
        """Take note that a clip has failed for good."""
        if fault.kind is not Kind.CLIP:
            self._failures += 1
        if fault.kind in (Kind.SETUP, Kind.UNREACHABLE) and not self.has_answered:
            self.fatal = self.fatal or fault

    def _count_timeout(self, state: tenacity.RetryCallState) -> None:
        """A time-out counts at once, since waiting for all of a clip's tries would take minutes."""
        if _fault_of(state).kind is Kind.TIMEOUT:
            self._failures += 1

    async def _check(self) -> None:
        async with self._probing:
            is_suspect = self._max_failures is not None and self._failures >= self._max_failures
            if self._probe and is_suspect and not self.fatal:
                try:
                    await self._probe()
                except Fault as fault:
                    if fault.kind is not Kind.CLIP:
                        self.fatal = fault
                self._failures = 0
        if self.fatal:
            raise Fault(f"server down: {self.fatal}")


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.is_worth_retrying


def _fault_of(state: tenacity.RetryCallState) -> Fault:
    assert state.outcome
    fault = state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    asked = seconds_asked_for(_fault_of(state))
    return _BACKING_OFF(state) if asked is None else asked


def seconds_asked_for(fault: Fault) -> float | None:
    """The wait that Retry-After asks for, as seconds or as a date; None if it asks for none."""
    asked = fault.retry_after
    try:
        seconds = float(asked) if asked[:1].isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), MAX_WAIT_SECONDS)
