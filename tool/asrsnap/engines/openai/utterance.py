"""One clip on an open WebSocket: its audio goes out while its text comes in."""

import asyncio
import base64
import json
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import soxr
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from asrsnap.corpus.audio import RATE, Samples
from asrsnap.engines.live import Display
from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.dialects import Dialect
from asrsnap.engines.openai.faults import Fault, Kind, check_reply_size
from asrsnap.engines.openai.messages import Message, expecting_a_transcript, parse_message
from asrsnap.engines.openai.pace import Pace
from asrsnap.engines.openai.prefixes import visible_so_far
from asrsnap.engines.protocol import Request
from asrsnap.records.transcript import Recognition

_SAMPLE_BYTES = 2
# A client that loses this much time gives the server an easier task than live speech would.
_MOST_LOST_SECONDS = 2
_MOST_LOST_SHARE = 0.25


class Received(NamedTuple):
    message: Message
    size: int


async def receive_event(connection: ClientConnection, credentials: Credentials) -> Received:
    try:
        frame = await connection.recv(decode=False)
    except ConnectionClosed as error:
        raise Fault(f"dropped connection: it closed before the final text ({error})", Kind.PASSING) from None
    return Received(parse_message(credentials.hide(frame.decode(errors="replace"))), len(frame))


class Utterance:
    def __init__(self, connection: ClientConnection, dialect: Dialect, credentials: Credentials) -> None:
        self._connection = connection
        self._dialect = dialect
        self._credentials = credentials
        self._display = Display()
        self._audio_has_ended = False
        self._first_text_seconds: float | None = None

    async def run(self, request: Request, *, chunk: float, timeout: float) -> Recognition:
        """The clip's transcript, which must be final within `timeout` seconds of the end of its audio."""
        duration = len(request.samples) / RATE
        opening_events = self._dialect.begin(request)
        audio = await asyncio.to_thread(_pcm16, request.samples, self._dialect.rate)
        started = time.perf_counter()
        pace = Pace()
        sending = asyncio.create_task(self._send(opening_events, audio, chunk=chunk, pace=pace))
        try:
            async with asyncio.timeout(duration + timeout):
                await self._listen(pace)
        except TimeoutError:
            complaint = f"Timeout: no final text within {timeout:g} s of the audio's end (`options.timeout`)"
            raise Fault(complaint, Kind.TIMEOUT) from None
        finally:
            sending.cancel()
        if pace.lost_seconds > max(_MOST_LOST_SECONDS, _MOST_LOST_SHARE * duration):
            raise Fault("busy client: this machine could not send the audio in real time. Lower `options.concurrency`")
        return self._recognition(duration, final_seconds=pace.now(), taken=time.perf_counter() - started)

    async def _send(self, opening_events: list[Message], audio: bytes, *, chunk: float, pace: Pace) -> None:
        bytes_per_second = self._dialect.rate * _SAMPLE_BYTES
        step = round(chunk * self._dialect.rate) * _SAMPLE_BYTES
        try:
            for event in opening_events:
                await self._connection.send(json.dumps(event))
            for start in range(0, len(audio), step):
                piece = audio[start : start + step]
                await pace.wait_until((start + len(piece)) / bytes_per_second)  # when a microphone would have it
                event = {"type": "input_audio_buffer.append", "audio": base64.b64encode(piece).decode()}
                await self._connection.send(json.dumps(event))
            self._audio_has_ended = True
            await self._connection.send(json.dumps(self._dialect.last_event))
        except ConnectionClosed:
            return  # `_listen` reports it, after any error event that came first

    async def _listen(self, pace: Pace) -> None:
        size = 0
        is_complete = False
        while not is_complete:
            event = await receive_event(self._connection, self._credentials)
            seconds = pace.now()
            size += event.size
            check_reply_size(size)
            with expecting_a_transcript():
                is_complete = self._dialect.read(event.message, audio_has_ended=self._audio_has_ended)
            if not is_complete:
                self._show(seconds, visible_so_far(self._dialect.reply.text))

    def _show(self, seconds: float, text: str) -> None:
        self._display.show(seconds, text)
        if text and self._first_text_seconds is None:
            self._first_text_seconds = seconds

    def _recognition(self, duration: float, *, final_seconds: float, taken: float) -> Recognition:
        reply = self._dialect.reply
        reply.text = self._credentials.hide(reply.text)
        with expecting_a_transcript():
            recognition = reply.recognition()
        self._show(final_seconds, recognition.transcript.text)
        timeline = replace(self._display.timeline(duration), by_clock=True)
        telemetry = replace(
            recognition.telemetry,
            seconds=taken,
            first_text_seconds=self._first_text_seconds,
            final_text_seconds=max(0.0, final_seconds - duration),
        )
        return Recognition(replace(recognition.transcript, live=timeline), telemetry)


def _pcm16(samples: Samples, rate: int) -> bytes:
    resampled = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    return bytes(np.clip(np.rint(resampled * 32768), -32768, 32767).astype("<i2").tobytes())
