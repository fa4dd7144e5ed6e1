"""Sending whole clips over HTTP."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import httpx

from asrsnap.corpus.audio import RATE
from asrsnap.engines.openai.credentials import Credentials
from asrsnap.engines.openai.faults import Fault, Kind, check_reply_size, refusal
from asrsnap.engines.openai.health import CONNECT_SECONDS, Health
from asrsnap.engines.openai.messages import expecting_a_transcript
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.payloads import build_request
from asrsnap.engines.openai.replies import Arrival, Reply, read_reply
from asrsnap.engines.protocol import Request
from asrsnap.records.transcript import Recognition
from asrsnap.wording import cause

_OPENAI_HOST = "api.openai.com"
_OPENAI_MEGABYTES = 25
_WAV_HEADER_BYTES = 44
_SAMPLE_BYTES = 2


class Uploader:
    """Transcribes each clip with one POST request."""

    def __init__(self, base_url: str, options: ServerOptions, credentials: Credentials) -> None:
        self._options = options
        self._credentials = credentials
        is_openai = urlsplit(base_url).hostname == _OPENAI_HOST
        self._max_megabytes = options.max_megabytes or (_OPENAI_MEGABYTES if is_openai else None)
        self._client = httpx.AsyncClient(
            base_url=base_url,
            headers=credentials.headers,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
        )

    async def transcribe(self, session: Sequence[Request], health: Health) -> AsyncGenerator[Recognition]:
        for request in session:
            self._check_size(request)
            started = time.perf_counter()
            reply = await health.retry(self._post, request)
            reply.text = self._credentials.hide(reply.text)
            with expecting_a_transcript():
                recognition = reply.recognition()
            telemetry = replace(recognition.telemetry, seconds=time.perf_counter() - started)
            yield replace(recognition, telemetry=telemetry)

    async def close(self) -> None:
        await self._client.aclose()

    def _check_size(self, request: Request) -> None:
        megabytes = (_WAV_HEADER_BYTES + _SAMPLE_BYTES * len(request.samples)) / 2**20
        if self._max_megabytes and megabytes > self._max_megabytes:
            longest = self._max_megabytes * 2**20 / _SAMPLE_BYTES / RATE
            raise Fault(
                f"too large: the clip is {megabytes:.1f} MB as WAV, and the server takes {self._max_megabytes:g} MB "
                f"(`options.max_megabytes`). Split it into clips of under {longest:.0f} s"
            )

    async def _post(self, request: Request) -> Reply:
        try:
            async with asyncio.timeout(self._options.timeout):
                response, lines = await self._exchange(build_request(self._client, request, self._options))
        except TimeoutError:
            complaint = f"Timeout: no whole reply in {self._options.timeout:g} s (`options.timeout`)"
            raise Fault(complaint, Kind.TIMEOUT) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Fault(cause(error), Kind.UNREACHABLE) from None
        except httpx.HTTPError as error:
            raise Fault(cause(error), Kind.PASSING) from None
        if not response.is_success:
            body = " ".join(line.text for line in lines)
            raise refusal(response.status_code, body, response.headers.get("retry-after", ""))
        return read_reply(lines, timestamps=self._options.timestamps)

    async def _exchange(self, request: httpx.Request) -> tuple[httpx.Response, list[Arrival]]:
        started = time.perf_counter()
        response = await self._client.send(request, stream=True)
        try:
            lines = [
                Arrival(time.perf_counter() - started, self._credentials.hide(line.decode("utf-8-sig", "replace")))
                async for line in _lines(response)
            ]
        finally:
            await response.aclose()
        return response, lines


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """The body's lines. httpx's own also end at separators such as U+2028, which a transcript may hold."""
    unfinished: list[bytes] = []
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        check_reply_size(size)
        *line_ends, rest = chunk.split(b"\n")
        for line_end in line_ends:
            yield b"".join([*unfinished, line_end])
            unfinished.clear()
        unfinished.append(rest)
    yield b"".join(unfinished)
