"""The `openai` engine: an OpenAI-compatible server, by its transcription route or its chat route."""

import base64
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import httpx
import tenacity
from pydantic import Field

from asrsnap.corpus.audio import RATE, encode
from asrsnap.engines.openai.replies import BadReply, BrokenStream, read_reply
from asrsnap.engines.protocol import Count, Digest, Engine, Failure, Identity, ListeningOptions, Outcome, Request
from asrsnap.records.transcript import Recognition
from asrsnap.settings.params import Model
from asrsnap.wording import cause, printable, quoted, shortened

MAX_REPLY_BYTES = 64 * 2**20
MAX_WAIT_SECONDS = 120  # whatever Retry-After asks for
_WORTH_RETRYING = {408, 409, 429, 500, 502, 503, 504}


class ServerOptions(ListeningOptions):
    model: str | None = None
    route: Literal["transcriptions", "chat"] = "transcriptions"
    stream: bool = False
    temperature: Annotated[float, Field(ge=0)] = 0.0
    max_new_tokens: Count | None = None
    max_seconds: Annotated[float, Field(gt=0)] | None = None  # some servers drop the rest of a longer clip in silence
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    timeout: Annotated[float, Field(gt=0)] = 120
    retries: Annotated[int, Field(ge=0, le=20)] = 3
    key_variable: str = "OPENAI_API_KEY"

    operational = frozenset({"concurrency", "timeout", "retries", "key_variable"})


class _Refused(Exception):
    def __init__(self, response: httpx.Response, body: str) -> None:
        super().__init__(f"HTTP {response.status_code}: {body}")
        self.status, self.retry_after = response.status_code, response.headers.get("retry-after", "")


class ServerEngine(Engine):
    options_type = ServerOptions
    options: ServerOptions

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        url = urlsplit(model.source)
        if url.username or url.password or url.query:
            raise self.error("source", f"the URL would be committed; put the key in ${self.options.key_variable}.")
        if url.scheme not in ("http", "https") or not url.netloc:
            raise self.error("source", f"found {quoted(model.source)}. Give a base URL like http://localhost:8000/v1.")
        if self.options.timestamps and (self.options.route == "chat" or self.options.stream):
            raise self.error("options.timestamps", "only the transcription route gives them, and not when streaming.")
        if self.options.language and self.options.route == "chat":
            raise self.error("options.language", "the chat route has no way to force a language. Leave it out.")
        self._base = model.source.rstrip("/") + ("" if url.path.strip("/") else "/v1")
        self.batch_size = 4 * self.options.concurrency
        self._answered = False

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        """Nothing shows which weights a server has, so only a declared revision lets its results be cached."""
        return Identity(f"{self.options.model or 'server'}@{self.model.revision}" if self.model.revision else None)

    def load(self) -> None:
        self._key = os.environ.get(self.options.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise self.error("options.key_variable", f"${self.options.key_variable} holds characters that no key has.")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = httpx.Client(
            headers=headers, timeout=self.options.timeout, limits=httpx.Limits(max_connections=None)
        )
        self._threads = ThreadPoolExecutor(self.options.concurrency)

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return list(self._threads.map(self._one, requests))

    def close(self) -> None:
        if hasattr(self, "_threads"):
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._client.close()

    def _one(self, request: Request) -> Outcome:
        if self.options.max_seconds and len(request.samples) > self.options.max_seconds * RATE:
            return Failure(f"too long: the clip is over `options.max_seconds` ({self.options.max_seconds:g} s)")
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(self.options.retries + 1),
            retry=tenacity.retry_if_exception(_is_passing),
            wait=_wait,
            reraise=True,
        )
        started = time.perf_counter()
        try:
            reply = retrying(self._send, request)
        except (httpx.HTTPError, _Refused, BadReply) as error:
            reason = str(error) if isinstance(error, _Refused | BadReply) else cause(error)
            reason = printable(shortened(" ".join(self._without_key(reason).split()), 300))
            hopeless = isinstance(error, httpx.ConnectError) or getattr(error, "status", 0) in (401, 403, 404)
            if hopeless and not self._answered:
                advice = f"Check the URL, `options.model` and ${self.options.key_variable}."
                raise self.error("source", f"{self._base} cannot be used ({reason}). {advice}") from None
            return Failure(reason)
        self._answered = True
        transcript = reply.transcript
        transcript = replace(
            transcript,
            text=self._without_key(transcript.text),
            language="" if request.language else transcript.language,
            words=transcript.words if self.options.timestamps else None,
        )
        return Recognition(transcript, replace(reply.telemetry, seconds=time.perf_counter() - started))

    def _without_key(self, text: str) -> str:
        """Servers quote a rejected key back. A placeholder such as EMPTY is left alone: it may be a word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _send(self, request: Request) -> Recognition:
        started = time.perf_counter()
        with self._client.stream(
            "POST", **self._chat(request) if self.options.route == "chat" else self._form(request)
        ) as response:
            lines = self._lines(response, started)
            if not response.is_success:
                raise _Refused(response, " ".join(line for _, line in lines))
            return read_reply(lines)

    def _lines(self, response: httpx.Response, started: float) -> Iterator[tuple[float, str]]:
        """Each line with the seconds until it came. httpx times each read; a reply that trickles needs a deadline."""
        pending, size = b"", 0
        for chunk in response.iter_bytes():
            elapsed, size = time.perf_counter() - started, size + len(chunk)
            if elapsed > self.options.timeout:
                raise httpx.ReadTimeout(f"the reply took over {self.options.timeout:g} s")
            if size > MAX_REPLY_BYTES:
                raise BadReply(f"bad reply: over the limit of {MAX_REPLY_BYTES // 2**20} MB")
            *lines, pending = (pending + chunk).split(b"\n")
            yield from ((elapsed, line.decode(errors="replace")) for line in lines)
        yield time.perf_counter() - started, pending.decode(errors="replace")

    def _shared(self, request: Request) -> dict[str, Any]:
        options = self.options
        fields = {
            "model": options.model,
            "stream": options.stream or None,
            "seed": request.seed if options.temperature else None,
            "max_completion_tokens": options.max_new_tokens,
        }
        return {"temperature": options.temperature} | {key: value for key, value in fields.items() if value is not None}

    def _form(self, request: Request) -> dict[str, Any]:
        fields = self._shared(request) | {
            k: v for k, v in (("language", request.language), ("prompt", request.context)) if v
        }
        if self.options.timestamps:
            fields |= {"response_format": "verbose_json", "timestamp_granularities[]": "word"}
        audio = ("clip.wav", encode(request.samples, "WAV"), "audio/wav")
        return {"url": f"{self._base}/audio/transcriptions", "data": fields, "files": {"file": audio}}

    def _chat(self, request: Request) -> dict[str, Any]:
        url = f"data:audio/wav;base64,{base64.b64encode(encode(request.samples, 'WAV')).decode()}"
        messages: list[dict[str, Any]] = [{"role": "system", "content": request.context}] if request.context else []
        messages.append({"role": "user", "content": [{"type": "audio_url", "audio_url": {"url": url}}]})
        return {"url": f"{self._base}/chat/completions", "json": self._shared(request) | {"messages": messages}}


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, httpx.TransportError | BrokenStream) or getattr(error, "status", 0) in _WORTH_RETRYING


def _wait(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", "")
    try:
        seconds = float(asked) if asked[:1].isdecimal() else parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        seconds = (tenacity.wait_exponential(0.25) + tenacity.wait_random(0, 0.25))(state)
    return min(max(seconds, 0), MAX_WAIT_SECONDS)
