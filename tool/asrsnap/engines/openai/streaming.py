"""Sending clips live: down a WebSocket, in chunks, at the pace at which they were spoken."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import replace

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException

from asrsnap.engines.live import repeated_text
from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.dialects import Dialect, dialect_for
from asrsnap.engines.openai.faults import MAX_REPLY_BYTES, Fault, Kind, refusal
from asrsnap.engines.openai.health import CONNECT_SECONDS, Health
from asrsnap.engines.openai.options import ServerLiveOptions, ServerOptions
from asrsnap.engines.openai.utterance import Utterance, receive_event
from asrsnap.engines.protocol import Request
from asrsnap.records.transcript import Recognition
from asrsnap.wording import cause

_CLOSE_SECONDS = 1


class Streamer:
    """Transcribes the clips of a session as one utterance after another on one connection.

    Only connecting is tried again. A connection that drops in the middle is a fault that a user would see.
    """

    def __init__(self, base_url: str, options: ServerOptions, credentials: Credentials) -> None:
        assert options.live
        self._url = f"ws{base_url.removeprefix('http')}/realtime?intent=transcription"
        self._options = options
        self._live: ServerLiveOptions = options.live
        self._credentials = credentials

    async def transcribe(self, session: Sequence[Request], health: Health) -> AsyncGenerator[Recognition]:
        connection, dialect = await health.retry(self._open, self._url)
        earlier_texts: list[str] = []
        try:
            for request in session:
                utterance = Utterance(connection, dialect, self._credentials)
                recognition = await utterance.run(request, chunk=self._live.chunk, timeout=self._options.timeout)
                yield _noting_repeats(recognition, earlier_texts)
                earlier_texts.append(recognition.transcript.text)
        finally:
            await _hang_up(connection)

    async def close(self) -> None:
        """Each connection has been closed with its session."""

    async def _open(self, url: str) -> tuple[ClientConnection, Dialect]:
        connection = await self._connect(url)
        try:
            async with asyncio.timeout(self._options.timeout):
                greeting = await receive_event(connection, self._credentials)
        except TimeoutError:
            await _hang_up(connection)
            raise Fault(f"Timeout: no `session.created` in {self._options.timeout:g} s", Kind.TIMEOUT) from None
        except BaseException:
            await _hang_up(connection)
            raise
        return connection, dialect_for(self._live.dialect, greeting.message, self._options)

    async def _connect(self, url: str) -> ClientConnection:
        try:
            return await connect(
                url,
                additional_headers=self._credentials.headers,
                compression=None,
                open_timeout=min(CONNECT_SECONDS, self._options.timeout),
                ping_timeout=self._options.timeout,
                close_timeout=_CLOSE_SECONDS,
                max_size=MAX_REPLY_BYTES,
            )
        except InvalidStatus as error:
            response = error.response
            retry_after = "".join(response.headers.get_all("retry-after")[:1])
            raise refusal(response.status_code, response.body.decode(errors="replace"), retry_after) from None
        except (OSError, WebSocketException) as error:
            raise Fault(cause(error), Kind.UNREACHABLE) from None


async def _hang_up(connection: ClientConnection) -> None:
    """Close the connection, even if the server has stopped reading."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await connection.close()
    connection.transport.abort()


def _noting_repeats(recognition: Recognition, earlier_texts: Sequence[str]) -> Recognition:
    transcript = recognition.transcript
    assert transcript.live
    timeline = replace(transcript.live, repeated=repeated_text(transcript.text, earlier_texts))
    return replace(recognition, transcript=replace(transcript, live=timeline))
