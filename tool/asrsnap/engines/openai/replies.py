"""Reading what a server answers: a refusal, plain JSON, or a stream of events."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from http import HTTPStatus
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import urljoin

from asrsnap.corpus.services import transcript_of
from asrsnap.engines.openai.endpoint import origin_of
from asrsnap.errors import AsrsnapError
from asrsnap.languages import reported_language
from asrsnap.records.transcript import EMPTY_LAST_EVENT, LOOP, QWEN_PREFIX, TRUNCATED, Recognition, Telemetry
from asrsnap.scoring.tokens import is_unspaced

Message = dict[str, Any]  # a whole reply, an event of a stream, or an event on a WebSocket

MAX_REPLY_BYTES = 64 * 2**20
MAX_REDIRECTS = 10
MAX_WAIT_SECONDS = 120  # whatever Retry-After asks for

# The values of `finish_reason` that come with a transcript, and the flags that each stands for.
_ENDINGS: dict[str, tuple[str, ...]] = {"length": (TRUNCATED,), "repetition": (LOOP,)}
_WHOLE_ENDINGS = ("stop", "stop_sequence", "eos", "eos_token", "end_turn")
_PASSING_ENDINGS = ("abort", "error")
_SETUP_CODES = ("model_not_found", "invalid_api_key")

# Qwen3-ASR's `language English<asr_text>`, which vLLM leaves in front of each piece of a long clip.
_MARK = "<asr_text>"
_PREFIX = re.compile(rf"(?:language (\w{{1,30}})\s{{0,4}})?{_MARK}")
_UNFINISHED_PREFIX = re.compile(r"language(?: \w*\s?(?:<[a-z_]*)?)?\Z")
_LONGEST_PREFIX = 60  # characters
_NO_SPEECH = "None"


class FaultKind(Enum):
    CLIP = auto()  # this clip would fail again, and another may not
    SETUP = auto()  # the URL, the model's name or the key is wrong
    PASSING = auto()  # another try may work
    RATE_LIMIT = auto()  # the server is up, and wants fewer requests
    UNREACHABLE = auto()  # no connection could be made
    TIMEOUT = auto()


@dataclass(eq=False)
class ServerFault(Exception):
    """A request that gave no transcript."""

    reason: str  # starts with a short label and a colon, by which `bench` counts
    kind: FaultKind = FaultKind.CLIP
    status: int | None = None
    retry_after: float | None = None  # seconds

    def __str__(self) -> str:
        return self.reason


def refusal(status: int, body: str, headers: Mapping[str, str]) -> ServerFault:
    """The fault for an HTTP status other than success. Those that OpenAI's SDK tries again may pass."""
    kind = FaultKind.CLIP
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        body = "the clip is more than this server takes. Split it, or raise the server's limit"
    elif status == HTTPStatus.TOO_MANY_REQUESTS:
        kind = FaultKind.SETUP if "insufficient_quota" in body else FaultKind.RATE_LIMIT  # waiting brings no credit
    elif status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
        kind = FaultKind.SETUP
    elif status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT) or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        kind = FaultKind.PASSING
    return ServerFault(f"HTTP {status}: {body}", kind, status, _seconds_asked_for(headers))


def _seconds_asked_for(headers: Mapping[str, str]) -> float | None:
    """OpenAI's `retry-after-ms` is the more exact, so it goes before Retry-After, which is seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]*)?", headers.get(name, "")):
            return min(float(headers[name]) / per_second, MAX_WAIT_SECONDS)
    try:
        seconds = parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0), MAX_WAIT_SECONDS)


def redirect_target(url: str, location: str) -> str:
    """Where a redirect leads, as an HTTP URL. It may not take the audio off an encrypted connection."""
    try:
        target = urljoin(url, re.sub("^ws(s?):", r"http\1:", location))
        if origin_of(target)[0] in ("https", origin_of(url)[0]):
            return target
    except ValueError:
        pass
    raise ServerFault(f"bad redirect: {location} is not a safe address", FaultKind.SETUP)


def check_reply_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise ServerFault(f"bad reply: over the limit of {MAX_REPLY_BYTES // 2**20} MB")


class Arrival(NamedTuple):
    """Some text of a reply, and when it came."""

    seconds: float
    text: str


@dataclass
class ServerReply:
    """What a server wrote for one clip, before Qwen's prefixes are stripped."""

    text: str = ""
    language: str = ""
    flags: tuple[str, ...] = ()
    tells_ending: bool = False  # it had a `finish_reason`
    words: list[Message] | None = None
    segments: list[Message] = field(default_factory=list)  # they may have speakers, or the words
    keeps_times: bool = False
    tokens: int | None = None
    first_text_seconds: float | None = None
    repairs: set[str] = field(default_factory=set)

    def final_text(self, last_event: str, *, deltas: str) -> str:
        """The text of a stream's last event, or that of its deltas if the server left the last event empty."""
        if _MARK in deltas:
            self.repairs.add(QWEN_PREFIX)
        if without_prefixes(last_event)[0]:
            return last_event
        if without_prefixes(deltas)[0]:
            self.repairs.add(EMPTY_LAST_EVENT)
        return deltas or last_event

    def recognition(self, seconds: float = 0) -> Recognition:
        if _MARK in self.text:
            self.repairs.add(QWEN_PREFIX)
        with expecting_a_transcript():
            transcript = transcript_of({"text": self.text, "words": self.words, "segments": self.segments})
        text, language = without_prefixes(transcript.text)
        transcript = replace(
            transcript,
            text=text,
            language=reported_language(language or self.language),
            flags=tuple(dict.fromkeys(self.flags)),
            words=transcript.words if self.keeps_times else None,
            repairs=tuple(sorted(self.repairs)),
        )
        telemetry = Telemetry(seconds=seconds, tokens=self.tokens, first_text_seconds=self.first_text_seconds)
        return Recognition(transcript, telemetry)

    def read_ending(self, message: Message) -> None:
        """Take in what a message says beside the text: why it ended, how many tokens it took, and its language."""
        reason = str(message.get("finish_reason") or "").lower()
        if reason and reason not in (*_WHOLE_ENDINGS, *_ENDINGS):  # the text may be incomplete
            kind = FaultKind.PASSING if reason in _PASSING_ENDINGS else FaultKind.CLIP
            raise ServerFault(f"unfinished reply: the server ended it with `{reason}`", kind)
        self.flags += _ENDINGS.get(reason, ())
        self.tells_ending |= bool(reason)
        usage = message.get("usage") or {}
        count = usage.get("completion_tokens", usage.get("output_tokens"))
        if isinstance(count, int):
            self.tokens = count
        language = (message.get("languages") or [message.get("language") or self.language])[0]
        self.language = str(language["code"] if isinstance(language, dict) else language)


def parse_message(text: str) -> Message:
    """The message, unless it reports an error."""
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        raise ServerFault(f"bad reply: not JSON: {text}") from None
    if not isinstance(message, dict):
        raise ServerFault(f"bad reply: no transcript in {text}")
    if message.get("error") or "error" in (message.get("type"), message.get("object")):
        raise _reported_error(message)
    return message


def _reported_error(message: Message) -> ServerFault:
    """vLLM's error is a string beside a code, and OpenAI's is an object that holds both."""
    error = message.get("error") or message
    details = error if isinstance(error, dict) else message | {"message": error}
    kind = FaultKind.SETUP if details.get("code") in _SETUP_CODES else FaultKind.CLIP
    return ServerFault(f"server error: {details.get('message') or error}", kind)


def text_in(message: Message, key: str) -> str:
    """The string under this key, where null stands for an empty one."""
    text = message.get(key) or ""
    if not isinstance(text, str):
        raise TypeError(f'"{key}" is not a string')
    return text


@contextmanager
def expecting_a_transcript() -> Iterator[None]:
    """Turn the error of reading a message of the wrong shape into a fault."""
    try:
        yield
    except (AsrsnapError, KeyError, IndexError, TypeError, AttributeError) as error:
        raise ServerFault(f"bad reply: no transcript in it ({error})") from None


def read_reply(lines: Sequence[Arrival], *, timestamps: bool) -> ServerReply:
    """The reply in these lines. They decide its kind, since `transformers serve` labels plain JSON as a stream."""
    with expecting_a_transcript():
        if any(line.text.startswith("data:") for line in lines):
            return _read_stream(lines)
        message = parse_message("\n".join(line.text for line in lines))
        reply = ServerReply(words=message.get("words"), segments=message.get("segments") or [], keeps_times=timestamps)
        reply.read_ending(message)
        if "choices" in message:
            choice = message["choices"][0]
            reply.read_ending(choice)
            _check_not_refused(choice["message"])
            reply.text = choice["message"]["content"]
        else:
            reply.text = message["text"]
        if not isinstance(reply.text, str):
            raise TypeError("its text is not a string")
        return reply


def _check_not_refused(answer: Message) -> None:
    if answer.get("refusal"):
        raise ServerFault(f"unfinished reply: the model refused: {answer['refusal']}")


def _read_stream(lines: Sequence[Arrival]) -> ServerReply:
    """Server-sent events. OpenAI sends `transcript.text.*`; vLLM sends chat chunks on both routes."""
    reply = ServerReply()
    deltas: list[Arrival] = []
    last_event: str | None = None  # chat chunks have none
    has_ended = False
    for seconds, data in _event_data(lines):
        if data == "[DONE]":
            has_ended = True
            continue
        message = parse_message(data)
        reply.read_ending(message)
        if message.get("type") == "transcript.text.delta":
            deltas.append(Arrival(seconds, text_in(message, "delta")))
        elif message.get("type") == "transcript.text.segment":
            reply.segments.append(message)
        elif message.get("type") == "transcript.text.done":
            deltas.append(Arrival(seconds, ""))
            last_event = text_in(message, "text")
            has_ended = True
        elif message.get("choices"):
            choice = message["choices"][0]
            reply.read_ending(choice)
            delta = choice.get("delta") or {}
            _check_not_refused(delta)
            deltas.append(Arrival(seconds, text_in(delta, "content")))
            # vLLM finishes each piece of a long clip, so text after one `finish_reason` needs another.
            has_ended = bool(choice.get("finish_reason")) or (has_ended and not deltas[-1].text)
    if not has_ended:
        raise ServerFault("broken stream: it stopped before its last event", FaultKind.PASSING)
    if not deltas:
        raise ServerFault("bad reply: the stream held no transcript")
    streamed = "".join(delta.text for delta in deltas)
    reply.text = streamed if last_event is None else reply.final_text(last_event, deltas=streamed)
    so_far = zip(deltas, accumulate(delta.text for delta in deltas), strict=True)
    reply.first_text_seconds = next((delta.seconds for delta, text in so_far if visible_so_far(text)), None)
    return reply


def _event_data(lines: Sequence[Arrival]) -> Iterator[Arrival]:
    is_error_event = False
    for line in lines:
        name, _, value = line.text.partition(":")
        if name == "event":
            is_error_event = value.strip() == "error"
        if name == "error" or (name == "data" and is_error_event):
            raise ServerFault(f"server error: {value}")
        if name == "data" and value.strip():
            yield Arrival(line.seconds, value.strip())


def without_prefixes(text: str) -> tuple[str, str]:
    """The text without Qwen's prefixes, and the first language that one of them names."""
    if _MARK not in text:
        return text.strip(), ""
    parts = _PREFIX.split(text)
    pieces = [piece.strip() for piece in parts[::2] if piece.strip()]
    joined = "".join(piece if is_unspaced(piece[0]) else f" {piece}" for piece in pieces)
    languages = [language for language in parts[1::2] if language not in (None, _NO_SPEECH)]
    return joined.lstrip(), languages[0] if languages else ""


def visible_so_far(text: str) -> str:
    """What a user would see of a text that is still coming, and that may stop in the middle of a prefix."""
    unfinished = _UNFINISHED_PREFIX.search(text, max(0, len(text) - _LONGEST_PREFIX))
    if unfinished:
        before = text[: unfinished.start()]
        if _MARK in before or not before.strip():
            text = before
    return without_prefixes(text)[0]
