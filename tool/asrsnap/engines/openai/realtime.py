"""Sending clips live to `/realtime`: down a WebSocket, in chunks, at the pace at which they were spoken."""

import asyncio
import base64
import json
import math
from abc import ABC, abstractmethod
from asyncio import sleep
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from time import perf_counter
from typing import ClassVar
from urllib.parse import parse_qsl, urlencode

import numpy as np
import soxr
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from asrsnap.audio.decoders import Samples
from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Request
from asrsnap.engines.live import Display, repeated_text
from asrsnap.engines.openai import replies
from asrsnap.engines.openai.client import CONNECT_SECONDS, SAMPLE_BYTES, Retry, ServerClient
from asrsnap.engines.openai.endpoint import Endpoint
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.replies import FaultKind, Message, ServerFault, ServerReply
from asrsnap.records.transcript import Recognition
from asrsnap.wording import cause

_COMMIT = "input_audio_buffer.commit"
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_CLOSE_SECONDS = 1
_JITTER_SECONDS = 0.02  # a wake-up that is late by less is made up for with the next chunk
# A client that loses this much time gives the server an easier task than live speech would.
_MOST_LOST_SECONDS = 2
_MOST_LOST_SHARE = 0.25


class Streamer(ServerClient):
    """Transcribes the clips of a session as one utterance after another on one connection.

    Only connecting is tried again. A connection that drops in the middle is a fault that a user would see.
    """

    async def _send(self, session: Sequence[Request], retry: Retry) -> AsyncGenerator[Recognition]:
        live = self._options.live
        assert live
        connection, greeting = await retry(self._open)
        # Only OpenAI's `session.created` holds a session.
        is_openai = "session" in greeting if live.dialect == "auto" else live.dialect == "openai"
        dialect = OpenAiDialect(self._options) if is_openai else VllmDialect(self._options)
        earlier_texts: list[str] = []
        try:
            for request in session:
                utterance = Utterance(connection, dialect, self._endpoint, earlier_texts)
                recognition = await utterance.run(request, chunk=live.chunk, timeout=self._options.timeout)
                yield recognition
                earlier_texts.append(recognition.transcript.text)
        finally:
            await _hang_up(connection)

    async def _open(self) -> tuple[ClientConnection, Message]:
        """A connection, and the server's first event."""
        base, _, written = self._endpoint.url_of("realtime").partition("?")
        query = {"intent": "transcription"} | dict(parse_qsl(written))
        try:
            connection = await self._shake_hands(f"{base}?{urlencode(query)}")
        except ServerFault as fault:
            if fault.status != HTTPStatus.FORBIDDEN or not self._options.model or "model" in query:
                raise
            # speaches answers 403 unless the query names the model. Others may refuse that, so it is tried second.
            connection = await self._shake_hands(f"{base}?{urlencode(query | {'model': self._options.model})}")
        timeout = self._options.timeout
        try:
            greeting, _ = await asyncio.wait_for(_receive_event(connection, self._endpoint), timeout)
        except BaseException as error:
            await _hang_up(connection)
            if isinstance(error, TimeoutError):
                raise ServerFault(f"Timeout: no `session.created` in {timeout:g} s", FaultKind.TIMEOUT) from None
            raise
        return connection, greeting

    async def _shake_hands(self, url: str) -> ClientConnection:
        for _ in range(replies.MAX_REDIRECTS):
            try:
                return await _ConnectOnce(
                    f"ws{url[len('http') :]}",
                    additional_headers=self._endpoint.headers_for(url),
                    proxy=None if self._endpoint.is_direct(url) else True,
                    compression=None,
                    open_timeout=min(CONNECT_SECONDS, self._options.timeout),
                    ping_timeout=self._options.timeout,
                    close_timeout=_CLOSE_SECONDS,
                    max_size=replies.MAX_REPLY_BYTES,
                )
            except InvalidStatus as error:
                status, body = error.response.status_code, error.response.body.decode(errors="replace")
                headers = {name.lower(): value for name, value in error.response.headers.raw_items()}
                if status >= HTTPStatus.BAD_REQUEST or "location" not in headers:
                    raise replies.refusal(status, body, headers) from None
                url = replies.redirect_target(url, headers["location"])
            except (OSError, WebSocketException) as error:
                raise ServerFault(cause(error), FaultKind.UNREACHABLE) from None
        raise ServerFault(f"bad redirect: {replies.MAX_REDIRECTS} in a row", FaultKind.SETUP)


class _ConnectOnce(connect):
    """Follows no redirect, since websockets would send a key in a header such as `api-key` on to another host."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


async def _hang_up(connection: ClientConnection) -> None:
    """Close the connection, even if the server has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await connection.close()
    connection.transport.abort()


async def _receive_event(connection: ClientConnection, endpoint: Endpoint) -> tuple[Message, int]:
    """The next event, and its size in bytes."""
    try:
        frame = await connection.recv(decode=False)
    except ConnectionClosed as error:
        raise ServerFault(f"dropped connection: it closed before the final text ({error})", FaultKind.PASSING) from None
    return replies.parse_message(endpoint.hide(frame.decode(errors="replace"))), len(frame)


class Dialect(ABC):
    """What is said on one connection, around the audio of one utterance after another."""

    rate: ClassVar[int]  # of the audio that the server wants
    last_event: ClassVar[Message]  # sent after an utterance's audio

    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        self._settings: Message | None = None  # as they were last sent
        self.reply = ServerReply()  # the present utterance's, so far

    @abstractmethod
    def begin(self, request: Request) -> list[Message]:
        """Start an utterance, and return the events that go before its audio."""

    @abstractmethod
    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        """Take an event into `reply`, and return whether it completes the utterance."""


class VllmDialect(Dialect):
    """A commit starts an utterance, and one with `final` ends it."""

    rate = 16_000
    last_event: ClassVar[Message] = {"type": _COMMIT, "final": True}

    def begin(self, request: Request) -> list[Message]:
        if request.language:
            complaint = "bad option: vLLM's live protocol cannot force a language. Leave `language` out"
            raise ServerFault(complaint, FaultKind.SETUP)
        self.reply = ServerReply()
        events: list[Message] = []
        if self._settings is None:
            self._settings = {"model": self._options.model} | self._options.with_extra_fields({})
            events.append({"type": "session.update", **self._settings})
        return [*events, {"type": _COMMIT}]

    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        if event.get("type") == "transcription.delta":
            self.reply.text += replies.text_in(event, "delta")
        if event.get("type") != "transcription.done":
            return False
        if not audio_has_ended:
            raise ServerFault("unfinished reply: the server ended the utterance before its audio was all sent")
        self.reply.text = self.reply.final_text(replies.text_in(event, "text"), deltas=self.reply.text)
        self.reply.read_ending(event)
        return True


class OpenAiDialect(Dialect):
    """A commit ends a turn. The text comes by item, and a server may cut one utterance into several."""

    rate = 24_000
    last_event: ClassVar[Message] = {"type": _COMMIT}

    def begin(self, request: Request) -> list[Message]:
        self.reply = ServerReply()
        self._texts: dict[str, str] = {}  # by item
        self._completed: set[str] = set()
        fields = {"model": self._options.model} | self._options.hint_fields(request)
        settings = self._options.with_extra_fields(fields)
        if settings == self._settings:
            return []
        # A setting that an update leaves out stays as it was, so the last clip's are cleared by name.
        transcription = dict.fromkeys(self._settings or ()) | settings
        self._settings = settings
        pcm = {"type": "audio/pcm", "rate": self.rate}
        audio = {"format": pcm, "transcription": transcription, "turn_detection": None}
        return [{"type": "session.update", "session": {"type": "transcription", "audio": {"input": audio}}}]

    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        kind = event.get("type")
        item = replies.text_in(event, "item_id")
        if kind == f"{_TRANSCRIPTION}.failed":
            raise ServerFault("server error: the transcription failed")
        if kind == "input_audio_buffer.committed":
            self._texts.setdefault(item, "")
        elif kind == f"{_TRANSCRIPTION}.delta":
            self._texts[item] = self._texts.get(item, "") + replies.text_in(event, "delta")
        elif kind == f"{_TRANSCRIPTION}.completed":
            last_event = replies.text_in(event, "transcript")
            self._texts[item] = self.reply.final_text(last_event, deltas=self._texts.get(item, ""))
            self._completed.add(item)
            self.reply.read_ending(event)
        else:
            return False
        self.reply.text = " ".join(text.strip() for text in self._texts.values() if text.strip())
        return audio_has_ended and len(self._completed) == len(self._texts)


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
        self.lost_seconds += max(0.0, self._elapsed() - self._due - _JITTER_SECONDS)
        self._due = math.inf

    def _elapsed(self) -> float:
        return perf_counter() - self._start - self.lost_seconds


class Utterance:
    """One clip on an open WebSocket: its audio goes out while its text comes in."""

    def __init__(self, connection: ClientConnection, dialect: Dialect, endpoint: Endpoint, earlier: list[str]) -> None:
        self._earlier = earlier  # the session's transcripts so far
        self._connection = connection
        self._dialect = dialect
        self._endpoint = endpoint
        self._display = Display()
        self._audio_has_ended = False

    async def run(self, request: Request, *, chunk: float, timeout: float) -> Recognition:
        """The clip's transcript, which must be final within `timeout` seconds of the end of its audio."""
        duration = request.seconds
        opening_events = self._dialect.begin(request)
        audio = await asyncio.to_thread(_pcm16, request.samples, self._dialect.rate)
        started = perf_counter()
        pace = Pace()
        sending = asyncio.create_task(self._send(opening_events, audio, chunk=chunk, pace=pace))
        try:
            async with asyncio.timeout(duration + timeout):
                await self._listen(pace)
        except TimeoutError:
            complaint = f"Timeout: no final text within {timeout:g} s of the audio's end (`options.timeout`)"
            raise ServerFault(complaint, FaultKind.TIMEOUT) from None
        finally:
            sending.cancel()
        if pace.lost_seconds > max(_MOST_LOST_SECONDS, _MOST_LOST_SHARE * duration):
            advice = "Lower `options.concurrency`"
            raise ServerFault(f"busy client: this machine could not send the audio in real time. {advice}")
        return self._recognition(duration, final_seconds=pace.now(), taken=perf_counter() - started)

    async def _send(self, opening_events: list[Message], audio: bytes, *, chunk: float, pace: Pace) -> None:
        bytes_per_second = self._dialect.rate * SAMPLE_BYTES
        step = round(chunk * self._dialect.rate) * SAMPLE_BYTES
        with suppress(ConnectionClosed):  # `_listen` reports it, after any error event that came first
            for event in opening_events:
                await self._connection.send(json.dumps(event))
            for start in range(0, len(audio), step):
                piece = audio[start : start + step]
                await pace.wait_until((start + len(piece)) / bytes_per_second)  # when a microphone would have it
                event = {"type": "input_audio_buffer.append", "audio": base64.b64encode(piece).decode()}
                await self._connection.send(json.dumps(event))
            self._audio_has_ended = True
            await self._connection.send(json.dumps(self._dialect.last_event))

    async def _listen(self, pace: Pace) -> None:
        size = 0
        while True:
            event, event_size = await _receive_event(self._connection, self._endpoint)
            size += event_size
            replies.check_reply_size(size)
            with replies.expecting_a_transcript():
                if self._dialect.read(event, audio_has_ended=self._audio_has_ended):
                    return
            self._show(pace.now(), replies.visible_so_far(self._dialect.reply.text))

    def _show(self, seconds: float, text: str) -> None:
        self._display.show(seconds, text)
        if text and self._dialect.reply.first_text_seconds is None:
            self._dialect.reply.first_text_seconds = seconds

    def _recognition(self, duration: float, *, final_seconds: float, taken: float) -> Recognition:
        reply = self._dialect.reply
        reply.text = self._endpoint.hide(reply.text)
        recognition = reply.recognition(seconds=taken)
        text = recognition.transcript.text
        self._show(final_seconds, text)
        timeline = replace(self._display.timeline(duration), by_clock=True, repeated=repeated_text(text, self._earlier))
        wait = max(0.0, final_seconds - duration)
        telemetry = replace(recognition.telemetry, first_text_seconds=reply.first_text_seconds, final_text_seconds=wait)
        return Recognition(replace(recognition.transcript, live=timeline), telemetry)


def _pcm16(samples: Samples, rate: int) -> bytes:
    resampled = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    return bytes(np.clip(np.rint(resampled * 32768), -32768, 32767).astype("<i2").tobytes())
