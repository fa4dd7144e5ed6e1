"""Sending clips to a server, several at a time: trying again, slowing down, and noticing that it has gone down."""

import asyncio
import operator
import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Failure, Outcome, Request
from asrsnap.engines.openai.endpoint import Endpoint
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.replies import MAX_WAIT_SECONDS, FaultKind, ServerFault
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted

CONNECT_SECONDS = 10
SAMPLE_BYTES = 2
_WAV_HEADER_BYTES = 44
_OPENAI_MEGABYTES = 25
_FIRST_WAIT_SECONDS = 0.25
_SHORTEST_GAP_SECONDS = 0.1  # between two requests, after a 429
_LONGEST_GAP_SECONDS = 8
_GAP_AFTER_AN_ANSWER = 0.75  # of what it was
_PROBE = Request("probe", np.zeros(RATE // 2, np.float32))  # half a second of silence

Result = TypeVar("Result")
Retry = Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]  # calls an attempt until it succeeds or is given up


class Throttle:
    """The pace that all connections share. A 429 doubles the gap between requests, and each answer narrows it."""

    def __init__(self) -> None:
        self._gap = 0.0
        self._next_turn = 0.0
        self._last_slowed = 0.0
        self._limited_since: float | None = None  # the first 429 after the last answer
        self._queue = asyncio.Lock()

    async def take_turn(self) -> float:
        """Wait until a request may go, and give that time."""
        async with self._queue:
            while (now := time.monotonic()) < self._next_turn:
                await asyncio.sleep(self._next_turn - now)
            self._next_turn = now + self._gap
            return now

    def slow_down(self, fault: ServerFault, *, sent: float) -> None:
        now = time.monotonic()
        if sent >= self._last_slowed:  # requests that were refused together count once
            self._gap = min(max(2 * self._gap, _SHORTEST_GAP_SECONDS), _LONGEST_GAP_SECONDS)
            self._last_slowed = now
        self._next_turn = max(self._next_turn, now + (fault.retry_after or self._gap))
        self._limited_since = self._limited_since or now

    @property
    def is_hopeless(self) -> bool:
        """Whether nothing has got through for so long that waiting is unlikely to help."""
        return self._limited_since is not None and time.monotonic() - self._limited_since >= MAX_WAIT_SECONDS

    def speed_up(self) -> None:
        self._gap *= _GAP_AFTER_AN_ANSWER
        self._limited_since = None


class ServerClient(ABC):
    """It may be called from several threads at once, and keeps to `concurrency` across them."""

    def __init__(self, endpoint: Endpoint, options: ServerOptions) -> None:
        self._endpoint = endpoint
        self._options = options
        self._limits = [(options.max_seconds, "`options.max_seconds`")] if options.max_seconds else []
        if megabytes := options.max_megabytes or (_OPENAI_MEGABYTES if endpoint.is_openai and not options.live else 0):
            seconds = (megabytes * 2**20 - _WAV_HEADER_BYTES) / SAMPLE_BYTES / RATE
            self._limits.append((seconds, f"`options.max_megabytes` ({megabytes:g} MB)"))
        self._connections = asyncio.Semaphore(options.concurrency)
        self._throttle = Throttle()
        self._probing = asyncio.Lock()
        self._failures = 0  # in a row
        self.has_answered = False
        self.fatal: ServerFault | None = None  # why nothing more is sent
        # The event loop has a thread of its own, so that the engine can be called from any other, even from a loop.
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @abstractmethod
    def _send(self, session: Sequence[Request], retry: Retry) -> AsyncGenerator[Recognition]:
        """A recognition for each clip in turn. It raises `ServerFault` at the first clip that fails."""

    def transcribe(self, requests: Sequence[Request]) -> list[Outcome]:
        return self._run(self._transcribe_batch(requests))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())

    def _run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    async def _transcribe_batch(self, requests: Sequence[Request]) -> list[Outcome]:
        sessions: list[list[Request]] = []  # each shares a connection
        for request in requests:
            if not sessions or request.follows != sessions[-1][-1].id:
                sessions.append([])
            sessions[-1].append(request)
        by_session = await asyncio.gather(*map(self._transcribe_session, sessions))
        return [outcome for outcomes in by_session for outcome in outcomes]

    async def _transcribe_session(self, session: list[Request]) -> list[Outcome]:
        refusal = self._refusal(session)
        if refusal:
            return [refusal] * len(session)
        outcomes: list[Outcome] = []
        async with self._connections:
            try:
                async with aclosing(self._send(session, self._retry)) as recognitions:
                    async for recognition in recognitions:
                        self.has_answered = True
                        self._failures = 0
                        self._throttle.speed_up()
                        # A language that was forced comes back as an echo, and is no evidence of detection.
                        language = "" if session[len(outcomes)].language else recognition.transcript.language
                        transcript = replace(recognition.transcript, language=language)
                        outcomes.append(replace(recognition, transcript=transcript))
            except ServerFault as fault:
                if fault.kind is not FaultKind.CLIP:
                    self._failures += 1
                if fault.kind in (FaultKind.SETUP, FaultKind.UNREACHABLE) and not self.has_answered:
                    self.fatal = self.fatal or fault
                outcomes.append(Failure(self._endpoint.safe_message(str(fault))))
        # On a fresh connection the rest would be heard without their predecessors, which is another test.
        failed_clip = session[len(outcomes) - 1].id
        left_out = Failure(f"session ended: {quoted(failed_clip)} failed earlier on the same connection")
        return outcomes + [left_out] * (len(session) - len(outcomes))

    def _refusal(self, session: list[Request]) -> Failure | None:
        """Why these clips are not sent at all, if they are not."""
        if session[0].follows:
            return Failure(f"session ended: {quoted(session[0].follows)}, earlier in the session, could not be sent")
        for request in session:
            for most_seconds, limit in self._limits:
                if request.seconds > most_seconds:
                    which = "the clip" if len(session) == 1 else f"{quoted(request.id)}, in this session,"
                    return Failure(f"too long: {which} is over the {most_seconds:g} s that {limit} allows. Split it")
        return None

    async def _retry(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """The result of `attempt`, tried again after a fault that may pass. A rate limit uses up no tries."""
        retried = 0
        while True:
            await self._check_server()
            sent = await self._throttle.take_turn()
            try:
                return await attempt()
            except ServerFault as fault:
                if fault.kind is FaultKind.RATE_LIMIT and self._options.retries:
                    self._throttle.slow_down(fault, sent=sent)
                    if self._throttle.is_hopeless:
                        raise
                    continue
                if fault.kind in (FaultKind.CLIP, FaultKind.SETUP) or retried == self._options.retries:
                    raise
                if fault.kind is FaultKind.TIMEOUT:  # it counts at once, since all of a clip's tries would take minutes
                    self._failures += 1
                backoff = min(_FIRST_WAIT_SECONDS * (2**retried + random.random()), MAX_WAIT_SECONDS)
                await asyncio.sleep(backoff if fault.retry_after is None else fault.retry_after)
                retried += 1

    async def _check_server(self) -> None:
        """Failures in a row may be the clips' own fault, so a probe that any working server answers decides."""
        async with self._probing:
            if self._options.max_failures and self._failures >= self._options.max_failures and not self.fatal:
                try:
                    async for _ in self._send([_PROBE], retry=operator.call):  # tried once
                        pass
                except ServerFault as fault:
                    is_only_busy = fault.kind is FaultKind.RATE_LIMIT and not self._throttle.is_hopeless
                    if fault.kind is not FaultKind.CLIP and not is_only_busy:
                        self.fatal = fault
                self._failures = 0
        if self.fatal:
            raise ServerFault(f"server down: {self.fatal}")
