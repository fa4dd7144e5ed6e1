"""Sending a batch of clips to a server, several at a time."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol

import numpy as np

from asrsnap.corpus.audio import RATE
from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.faults import Fault
from asrsnap.engines.openai.health import Health
from asrsnap.engines.openai.loop import BackgroundLoop
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.streaming import Streamer
from asrsnap.engines.openai.uploads import Uploader
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted

_PROBE = Request("probe", np.zeros(RATE // 2, np.float32))  # half a second of silence


class Transport(Protocol):
    """A way to get clips to a server."""

    def transcribe(self, session: Sequence[Request], health: Health) -> AsyncGenerator[Recognition]:
        """A recognition for each clip in turn. It raises `Fault` at the first clip that fails."""

    async def close(self) -> None: ...


class Client:
    """It may be called from several threads at once, and keeps to `concurrency` across them."""

    def __init__(self, base_url: str, options: ServerOptions, credentials: Credentials) -> None:
        self._options = options
        self._credentials = credentials
        transport_type = Streamer if options.live else Uploader
        self._transport: Transport = transport_type(base_url, options, credentials)
        self._connections = asyncio.Semaphore(options.concurrency)
        self.health = Health(retries=options.retries, max_failures=options.max_failures, probe=self._probe)
        self._loop = BackgroundLoop()

    def transcribe(self, requests: Sequence[Request]) -> list[Outcome]:
        return self._loop.run(self._transcribe_batch(requests))

    def close(self) -> None:
        self._loop.run(self._transport.close())
        self._loop.close()

    async def _transcribe_batch(self, requests: Sequence[Request]) -> list[Outcome]:
        by_session = await asyncio.gather(*map(self._transcribe_session, _sessions_of(requests)))
        return [outcome for outcomes in by_session for outcome in outcomes]

    async def _transcribe_session(self, session: list[Request]) -> list[Outcome]:
        refusal = self._refusal(session)
        if refusal:
            return [refusal] * len(session)
        outcomes: list[Outcome] = []
        async with self._connections:
            try:
                await self._send(session, into=outcomes)
            except Fault as fault:
                self.health.note_failure(fault)
                outcomes.append(Failure(self._credentials.safe_message(str(fault))))
        # On a fresh connection the rest would be heard without their predecessors, which is another test.
        failed_clip = session[len(outcomes) - 1].id
        left_out = Failure(f"session ended: {quoted(failed_clip)} failed earlier on the same connection")
        return outcomes + [left_out] * (len(session) - len(outcomes))

    async def _send(self, session: list[Request], *, into: list[Outcome]) -> None:
        async with aclosing(self._transport.transcribe(session, self.health)) as recognitions:
            async for recognition in recognitions:
                self.health.note_answer()
                into.append(_without_forced_language(recognition, session[len(into)]))

    def _refusal(self, session: list[Request]) -> Failure | None:
        """Why these clips are not sent at all, if they are not."""
        if session[0].follows:
            return Failure(f"session ended: {quoted(session[0].follows)}, earlier in the session, could not be sent")
        most_seconds = self._options.max_seconds
        for request in session:
            if most_seconds and len(request.samples) > most_seconds * RATE:
                which = "the clip" if len(session) == 1 else f"{quoted(request.id)}, in this session,"
                return Failure(f"too long: {which} is over `options.max_seconds` ({most_seconds:g} s)")
        return None

    async def _probe(self) -> None:
        async for _ in self._transport.transcribe([_PROBE], Health()):
            pass


def _sessions_of(requests: Sequence[Request]) -> list[list[Request]]:
    """The requests in runs that share a connection."""
    sessions: list[list[Request]] = []
    for request in requests:
        if sessions and request.follows and request.follows == sessions[-1][-1].id:
            sessions[-1].append(request)
        else:
            sessions.append([request])
    return sessions


def _without_forced_language(recognition: Recognition, request: Request) -> Recognition:
    """A language that was forced comes back as an echo, and is no evidence of detection."""
    if not request.language:
        return recognition
    return replace(recognition, transcript=replace(recognition.transcript, language=""))
