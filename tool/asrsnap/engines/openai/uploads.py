"""Sending whole clips over HTTP, on the transcription route or the chat route."""

import asyncio
import base64
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, suppress
from enum import Enum, auto
from functools import partial
from typing import Any

import httpx

from asrsnap.audio.samples import encode
from asrsnap.engines.base import Request
from asrsnap.engines.openai import replies
from asrsnap.engines.openai.client import CONNECT_SECONDS, Retry, ServerClient
from asrsnap.engines.openai.endpoint import Endpoint
from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.replies import Arrival, FaultKind, Message, ServerFault, ServerReply
from asrsnap.records.transcript import TRUNCATED, Recognition
from asrsnap.wording import cause

_NOT_READY_STATUSES = (429, 502, 503, 504)
# SGLang stops Qwen at 256 tokens. A few are the prefix that it strips, and a second count may differ a little.
_SGLANG_CUT_TOKENS = range(248, 261)
_NEVER_WRAP = 100_000  # bytes to a line


class Software(Enum):
    """The servers that must be asked in a way of their own."""

    VLLM = auto()
    SGLANG = auto()  # with any model but Whisper
    WHISPER_CPP = auto()
    OTHER = auto()


class Uploader(ServerClient):
    """Transcribes each clip with one POST request.

    OpenAI's SDK is not used: it does not pace its connections together, its `timeout` is for each read, and a
    redirect takes a key in any header but Authorization along. Its typed replies do not fit other servers either.
    """

    def __init__(self, endpoint: Endpoint, options: ServerOptions) -> None:
        super().__init__(endpoint, options)
        self._software = Software.OTHER if endpoint.is_openai or options.route == "chat" else None
        self._identifying = asyncio.Lock()
        self._clients: dict[bool, httpx.AsyncClient] = {}  # by whether they go direct

    async def _send(self, session: Sequence[Request], retry: Retry) -> AsyncGenerator[Recognition]:
        for request in session:
            started = time.perf_counter()
            reply = await retry(partial(self._attempt, request))
            reply.text = self._endpoint.hide(reply.text)
            yield reply.recognition(seconds=time.perf_counter() - started)

    def close(self) -> None:
        for client in self._clients.values():
            self._run(client.aclose())
        super().close()

    async def _attempt(self, request: Request) -> ServerReply:
        try:
            async with asyncio.timeout(self._options.timeout):
                software = await self._identify()
                route, body = payload(request, self._options, software)
                reply = replies.read_reply(await self._post(route, **body), timestamps=self._options.timestamps)
                if await self._was_cut_in_silence(reply, software):
                    reply.flags += (TRUNCATED,)
                return reply
        except TimeoutError:
            complaint = f"Timeout: no whole reply in {self._options.timeout:g} s (`options.timeout`)"
            raise ServerFault(complaint, FaultKind.TIMEOUT) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise ServerFault(cause(error), FaultKind.UNREACHABLE) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerFault(cause(error), FaultKind.PASSING) from None

    async def _identify(self) -> Software:
        """What the server's list of models shows it to be. One that is not ready to say is asked again next time."""
        async with self._identifying:
            if self._software is None:
                with suppress(httpx.ReadError, httpx.ReadTimeout, httpx.RemoteProtocolError, ServerFault):
                    response, lines = await self._exchange("GET", "models", timeout=CONNECT_SECONDS)
                    if response.status_code not in _NOT_READY_STATUSES:
                        self._software = _software_of(response, _text_of(lines))
            return self._software or Software.OTHER

    async def _was_cut_in_silence(self, reply: ServerReply, software: Software) -> bool:
        """Whether a reply that does not say so has as many tokens as it may have."""
        if software is Software.SGLANG and len(reply.text.encode(errors="replace")) >= _SGLANG_CUT_TOKENS.start:
            # It gives no count, and ends even a cut stream with `stop`. Its own tokenizer can count, though.
            lines = await self._post("tokenize", json={"prompt": reply.text, "add_special_tokens": False})
            with replies.expecting_a_transcript():
                return replies.parse_message(_text_of(lines))["count"] in _SGLANG_CUT_TOKENS
        return not reply.tells_ending and reply.tokens is not None and reply.tokens == self._options.max_new_tokens

    async def _post(self, route: str, **body: Any) -> list[Arrival]:
        response, lines = await self._exchange("POST", route, **body)
        if not response.is_success:
            raise replies.refusal(response.status_code, _text_of(lines), response.headers)
        return lines

    async def _exchange(self, method: str, route: str, **settings: Any) -> tuple[httpx.Response, list[Arrival]]:
        """The response and its lines. Redirects are followed here, to choose each address's headers and proxy."""
        request = self._client_for(self._endpoint.url).build_request(method, self._endpoint.url_of(route), **settings)
        started = time.perf_counter()
        for _ in range(replies.MAX_REDIRECTS):
            url = str(request.url)
            request.headers.update(self._endpoint.headers_for(url))
            response = await self._client_for(url).send(request, stream=True)
            async with aclosing(response):
                lines = [
                    Arrival(time.perf_counter() - started, self._endpoint.hide(line.decode("utf-8-sig", "replace")))
                    async for line in _lines(response)
                ]
            if response.next_request is None:
                return response, lines
            request = response.next_request
            replies.redirect_target(url, str(request.url))
            for name in self._endpoint.headers:
                request.headers.pop(name, None)
        raise ServerFault(f"bad redirect: {replies.MAX_REDIRECTS} in a row", FaultKind.SETUP)

    def _client_for(self, url: str) -> httpx.AsyncClient:
        is_direct = self._endpoint.is_direct(url)
        if is_direct not in self._clients:
            limits = httpx.Limits(max_connections=None)
            # Given a transport, httpx reads no proxy from the environment, and still reads the certificates.
            transport = httpx.AsyncHTTPTransport(limits=limits) if is_direct else None
            timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
            self._clients[is_direct] = httpx.AsyncClient(transport=transport, timeout=timeout, limits=limits)
        return self._clients[is_direct]


def _software_of(response: httpx.Response, body: str) -> Software:
    if response.headers.get("server") == "whisper.cpp":
        return Software.WHISPER_CPP
    with suppress(ServerFault), replies.expecting_a_transcript():
        model = replies.parse_message(body)["data"][0]
        if model["owned_by"] == "vllm":
            return Software.VLLM
        if model["owned_by"] == "sglang" and "whisper" not in model["id"].lower():
            return Software.SGLANG
    return Software.OTHER


def payload(request: Request, options: ServerOptions, software: Software) -> tuple[str, dict[str, Any]]:
    """The route for one clip, and its body as arguments for httpx."""
    wav = encode(request.samples, "WAV")
    fields: Message = {
        "model": options.model,
        "temperature": options.temperature,
        "stream": options.stream or None,
        "seed": request.seed if options.temperature else None,
        "max_completion_tokens": options.max_new_tokens,
    }
    if options.route == "chat":
        fields["messages"] = _messages(wav, request, options)
        return "chat/completions", {"json": options.with_extra_fields(fields)}
    fields |= options.hint_fields(request)
    if options.timestamps:
        fields |= {"response_format": "verbose_json", "timestamp_granularities": ["word"]}
    fields = options.with_extra_fields(fields)
    if software is Software.VLLM and fields.get("response_format", "json") == "json":
        # Only a stream says that it was cut. Beam search and the other formats cannot be streamed.
        fields.setdefault("stream", not fields.get("use_beam_search"))
    if software is Software.WHISPER_CPP and options.timestamps:
        fields.setdefault("max_len", _NEVER_WRAP)  # it would wrap at 60 bytes, even inside a character
    return "audio/transcriptions", {"data": _as_form(fields), "files": {"file": ("clip.wav", wav, "audio/wav")}}


def _messages(wav: bytes, request: Request, options: ServerOptions) -> list[Message]:
    data = base64.b64encode(wav).decode()
    if options.audio_part == "input_audio":
        part = {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}
    else:
        part = {"type": "audio_url", "audio_url": {"url": f"data:audio/wav;base64,{data}"}}
    messages: list[Message] = [{"role": "user", "content": [part]}]
    if request.context:
        messages.insert(0, {"role": "system", "content": request.context})
    return messages


def _as_form(fields: Message) -> Message:
    """The fields as a form holds them: a list repeats `name[]`, and anything but a string is written as JSON."""
    form: Message = {}
    for name, value in fields.items():
        if isinstance(value, list):
            form[f"{name.removesuffix('[]')}[]"] = [_as_text(item) for item in value]
        else:
            form[name] = _as_text(value)
    return form


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _text_of(lines: Sequence[Arrival]) -> str:
    return " ".join(line.text for line in lines)


async def _lines(response: httpx.Response) -> AsyncIterator[bytes]:
    """The body's lines. httpx's own also end at separators such as U+2028, which a transcript may hold."""
    unfinished: list[bytes] = []
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        replies.check_reply_size(size)
        *line_ends, rest = chunk.split(b"\n")
        for line_end in line_ends:
            yield b"".join([*unfinished, line_end])
            unfinished.clear()
        unfinished.append(rest)
    yield b"".join(unfinished)
