"""Reading an HTTP reply: plain JSON or a stream of events, from either route."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from asrsnap.corpus.transcripts import transcript_of
from asrsnap.engines.openai.faults import Fault, Kind
from asrsnap.engines.openai.messages import (
    Message,
    detected_language,
    expecting_a_transcript,
    flags_of_ending,
    parse_message,
    text_in,
    token_count,
)
from asrsnap.engines.openai.prefixes import opening_length, without_prefixes
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.scoring.tokens import is_unspaced

_DATA = "data:"


class Arrival(NamedTuple):
    """Some text of a reply, and when it came."""

    seconds: float
    text: str


@dataclass
class Reply:
    """What a server wrote for one clip, before Qwen's prefixes are stripped."""

    text: str = ""
    language: str = ""
    flags: tuple[str, ...] = ()
    words: list[Message] | None = None
    tokens: int | None = None
    first_text_seconds: float | None = None

    def recognition(self) -> Recognition:
        stripped = without_prefixes(self.text)
        fields = {"text": stripped.text, "language": stripped.language or self.language, "words": self.words}
        transcript = replace(transcript_of(fields), flags=self.flags)
        return Recognition(transcript, Telemetry(tokens=self.tokens, first_text_seconds=self.first_text_seconds))


def read_reply(lines: Sequence[Arrival], *, timestamps: bool) -> Reply:
    """The reply in these lines. They decide its kind, since `transformers serve` labels plain JSON as a stream."""
    with expecting_a_transcript():
        if any(line.text.startswith(_DATA) for line in lines):
            return _read_stream(lines)
        message = parse_message("\n".join(line.text for line in lines))
        reply = _read_whole(message)
        if timestamps:
            reply.words = _timed_words(message)
        return reply


def _read_whole(message: Message) -> Reply:
    if "choices" in message:
        choice = message["choices"][0]
        flags = flags_of_ending(choice.get("finish_reason"))
        _check_not_refused(choice["message"])
        text = choice["message"]["content"]
    else:
        flags = flags_of_ending(message.get("finish_reason"))
        text = message["text"]
    if not isinstance(text, str):
        raise TypeError("its text is not a string")
    return Reply(text=text, language=detected_language(message), flags=flags, tokens=token_count(message))


def _check_not_refused(answer: Message) -> None:
    if answer.get("refusal"):
        raise Fault(f"unfinished reply: the model refused: {answer['refusal']}")


def _timed_words(message: Message) -> list[Message] | None:
    """The word times, which whisper.cpp and others put inside `segments`."""
    timed_segments = [segment for segment in message.get("segments") or () if segment.get("words") is not None]
    if message.get("words") or not timed_segments:
        return message.get("words")
    return [word for segment in timed_segments for word in _whole_words(segment["words"])]


def _whole_words(pieces: list[Message]) -> list[Message]:
    """Words from whisper.cpp's tokens, where only the first token of a word starts with a space."""
    if not any(piece.get("word", "").startswith(" ") for piece in pieces):
        return pieces
    words: list[Message] = []
    for piece in pieces:
        opening = piece["word"][:1]
        if words and opening != " " and not is_unspaced(opening):
            words[-1] = words[-1] | {"word": words[-1]["word"] + piece["word"], "end": piece["end"]}
        else:
            words.append(piece)
    return words


def _read_stream(lines: Sequence[Arrival]) -> Reply:
    stream = _Stream()
    is_error_event = False
    for line in lines:
        name, _, value = line.text.partition(":")
        if name == "event":
            is_error_event = value.strip() == "error"
        if name == "error" or (name == "data" and is_error_event):
            raise Fault(f"server error: {value}")
        if name == "data" and value.strip():
            stream.add(line.seconds, value.strip())
    return stream.finish()


class _Stream:
    """Server-sent events. OpenAI sends `transcript.text.*`; vLLM sends chat chunks on both routes."""

    def __init__(self) -> None:
        self._reply = Reply()
        self._deltas: list[Arrival] = []
        self._has_ended = False

    def add(self, seconds: float, data: str) -> None:
        if data == "[DONE]":
            self._has_ended = True
            return
        message = parse_message(data)
        self._reply.tokens = token_count(message) or self._reply.tokens
        self._reply.flags += flags_of_ending(message.get("finish_reason"))
        if message.get("type") == "transcript.text.delta":
            self._deltas.append(Arrival(seconds, text_in(message, "delta")))
        elif message.get("type") == "transcript.text.done":
            self._deltas.append(Arrival(seconds, ""))
            self._reply.text = text_in(message, "text")
            self._reply.language = detected_language(message)
            self._has_ended = True
        elif message.get("choices"):
            self._add_choice(seconds, message["choices"][0])

    def _add_choice(self, seconds: float, choice: Message) -> None:
        delta = choice.get("delta") or {}
        _check_not_refused(delta)
        self._deltas.append(Arrival(seconds, text_in(delta, "content")))
        if choice.get("finish_reason"):
            self._reply.flags += flags_of_ending(choice["finish_reason"])
            self._has_ended = True

    def finish(self) -> Reply:
        if not self._has_ended:
            raise Fault("broken stream: it stopped before its last event", Kind.PASSING)
        if not self._deltas:
            raise Fault("bad reply: the stream held no transcript")
        streamed = "".join(delta.text for delta in self._deltas)
        return replace(
            self._reply,
            text=self._reply.text.strip() or streamed,
            flags=tuple(dict.fromkeys(self._reply.flags)),
            first_text_seconds=self._time_of_character(opening_length(streamed)),
        )

    def _time_of_character(self, place: int) -> float | None:
        streamed = 0
        for delta in self._deltas:
            streamed += len(delta.text)
            if streamed > place:
                return delta.seconds
        return None
