"""One JSON message from a server: a whole reply, an event of a stream, or an event on a WebSocket."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from asrsnap.engines.openai.faults import Fault, Kind
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import LOOP, TRUNCATED

Message = dict[str, Any]

# The values of `finish_reason` that come with a transcript, and the flags that each stands for.
_ENDINGS: dict[str, tuple[str, ...]] = {
    "stop": (),
    "stop_sequence": (),
    "eos": (),
    "eos_token": (),
    "end_turn": (),
    "length": (TRUNCATED,),
    "repetition": (LOOP,),
}
_PASSING_ENDINGS = ("abort", "error")
_SETUP_CODES = ("model_not_found", "invalid_api_key")


def parse_message(text: str) -> Message:
    """The message, unless it reports an error."""
    try:
        message = json.loads(text)
    except (ValueError, RecursionError):
        raise Fault(f"bad reply: not JSON: {text}") from None
    if not isinstance(message, dict):
        raise Fault(f"bad reply: no transcript in {text}")
    if message.get("error") or "error" in (message.get("type"), message.get("object")):
        raise _reported_error(message)
    return message


def _reported_error(message: Message) -> Fault:
    """vLLM's error is a string beside a code, and OpenAI's is an object that holds both."""
    error = message.get("error") or message
    details = error if isinstance(error, dict) else message | {"message": error}
    kind = Kind.SETUP if details.get("code") in _SETUP_CODES else Kind.CLIP
    return Fault(f"server error: {details.get('message') or error}", kind)


def flags_of_ending(reason: object) -> tuple[str, ...]:
    """The flags for a `finish_reason`. An unknown one is a fault, since the text may be incomplete."""
    if not reason:
        return ()
    ending = str(reason).lower()
    if ending not in _ENDINGS:
        kind = Kind.PASSING if ending in _PASSING_ENDINGS else Kind.CLIP
        raise Fault(f"unfinished reply: the server ended it with `{ending}`", kind)
    return _ENDINGS[ending]


def token_count(message: Message) -> int | None:
    usage = message.get("usage") or {}
    count = usage.get("completion_tokens", usage.get("output_tokens"))
    return count if isinstance(count, int) else None


def detected_language(message: Message) -> str:
    """From `language`, or from the first of the `languages` that gpt-transcribe gives."""
    languages = message.get("languages") or [message.get("language") or ""]
    first = languages[0]
    return str(first["code"] if isinstance(first, dict) else first)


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
        raise Fault(f"bad reply: no transcript in it ({error})") from None
