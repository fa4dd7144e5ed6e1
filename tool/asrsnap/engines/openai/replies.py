"""Reading a server's reply: plain JSON or a stream of events, from either route."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from asrsnap.corpus.transcripts import transcript_of
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition, Telemetry

_QWEN_PREFIX = re.compile(r"\s*language (\w+)\s*<asr_text>")


class BadReply(Exception):
    pass


class BrokenStream(BadReply):
    pass


def read_reply(lines: Iterable[tuple[float, str]]) -> Recognition:
    """The body decides which kind it is, since `transformers serve` labels plain JSON as a stream."""
    arrived = list(lines)
    events = [(seconds, line[5:].strip()) for seconds, line in arrived if line.startswith("data:")]
    try:
        if events:
            reply, first = _join(events)
        else:
            reply, first = _whole(_parse("\n".join(line for _, line in arrived))), None
        if isinstance(reply.get("text"), str) and (prefix := _QWEN_PREFIX.match(reply["text"])):
            reply |= {"text": reply["text"][prefix.end() :], "language": prefix[1].replace("None", "")}
        transcript = transcript_of(reply)
    except (AsrsnapError, KeyError, IndexError, TypeError, AttributeError) as error:
        raise BadReply(f"bad reply: no transcript in it ({error})") from None
    telemetry = Telemetry(tokens=reply.get("tokens"), first_text_seconds=first)
    return Recognition(replace(transcript, text=transcript.text.strip()), telemetry)


def _parse(text: str) -> dict[str, Any]:
    try:
        message: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError):
        raise BadReply(f"bad reply: not JSON: {text}") from None
    if message.get("error"):
        raise BadReply(f"server error: {message['error']}")
    return message


def _tokens(message: dict[str, Any]) -> int | None:
    usage = message.get("usage") or {}
    count = usage.get("completion_tokens", usage.get("output_tokens"))
    return count if isinstance(count, int) else None


def _whole(message: dict[str, Any]) -> dict[str, Any]:
    if "choices" in message:
        choice = message["choices"][0]
        text, reason = choice["message"]["content"], choice.get("finish_reason")
    else:
        text, reason = message["text"], message.get("finish_reason")
    return message | {"text": text, "truncated": reason == "length", "tokens": _tokens(message)}


def _join(events: list[tuple[float, str]]) -> tuple[dict[str, Any], float | None]:
    """OpenAI streams `transcript.text.*` events; vLLM streams chat chunks on both routes."""
    parts: list[tuple[float, str]] = []
    reply: dict[str, Any] = {}
    finished = False
    for seconds, data in events:
        if data == "[DONE]":
            finished = True
            continue
        message = _parse(data)
        reply["tokens"] = _tokens(message) or reply.get("tokens")
        if message.get("type") == "transcript.text.delta":
            parts.append((seconds, message["delta"]))
        elif message.get("type") == "transcript.text.done":
            finished, reply["text"] = True, message["text"]
        for choice in message.get("choices", [])[:1]:
            parts.append((seconds, choice.get("delta", {}).get("content") or ""))
            if reason := choice.get("finish_reason"):
                finished, reply["truncated"] = True, reply.get("truncated") or reason == "length"
    if not finished:
        raise BrokenStream("broken stream: it stopped before its last event")
    if not parts and "text" not in reply:
        raise BadReply("bad reply: the stream held no transcript")
    text = "".join(part for _, part in parts)
    return {"text": text} | reply, _first_text(parts, text)


def _first_text(parts: list[tuple[float, str]], text: str) -> float | None:
    """Qwen's language prefix comes first, and is not text that a user sees."""
    to_skip = prefix.end() if (prefix := _QWEN_PREFIX.match(text)) else 0
    for seconds, part in parts:
        to_skip -= len(part)
        if to_skip < 0:
            return seconds
    return None
