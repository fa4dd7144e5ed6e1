"""The two dialects of `/v1/realtime`. They differ in the sample rate, in what a commit means and in their events."""

from abc import ABC, abstractmethod
from typing import ClassVar

from asrsnap.engines.openai.faults import Fault, Kind
from asrsnap.engines.openai.messages import Message, detected_language, flags_of_ending, text_in, token_count
from asrsnap.engines.openai.options import DialectName, ServerOptions
from asrsnap.engines.openai.payloads import hint_fields, with_extra_fields
from asrsnap.engines.openai.replies import Reply
from asrsnap.engines.protocol import Request

_COMMIT = "input_audio_buffer.commit"
_TRANSCRIPTION = "conversation.item.input_audio_transcription"


class Dialect(ABC):
    """What is said on one connection, around the audio of one utterance after another."""

    rate: ClassVar[int]  # of the audio that the server wants
    last_event: ClassVar[Message]  # sent after an utterance's audio

    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        self._settings: Message | None = None  # as they were last sent
        self.reply = Reply()  # the present utterance's, so far

    @abstractmethod
    def begin(self, request: Request) -> list[Message]:
        """Start an utterance, and return the events that go before its audio."""

    @abstractmethod
    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        """Take an event into `reply`, and return whether it completes the utterance."""

    def _read_ending(self, event: Message) -> None:
        self.reply.flags = flags_of_ending(event.get("finish_reason")) or self.reply.flags
        self.reply.tokens = token_count(event)
        self.reply.language = detected_language(event)


class VllmDialect(Dialect):
    """A commit starts an utterance, and one with `final` ends it."""

    rate = 16_000
    last_event: ClassVar[Message] = {"type": _COMMIT, "final": True}

    def begin(self, request: Request) -> list[Message]:
        if request.language:
            raise Fault("bad option: vLLM's live protocol cannot force a language. Leave `language` out", Kind.SETUP)
        self.reply = Reply()
        events: list[Message] = []
        if self._settings is None:
            self._settings = {"model": self._options.model} | with_extra_fields({}, self._options)
            events.append({"type": "session.update", **self._settings})
        return [*events, {"type": _COMMIT}]

    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        if event.get("type") == "transcription.delta":
            self.reply.text += text_in(event, "delta")
        if event.get("type") != "transcription.done":
            return False
        if not audio_has_ended:
            raise Fault("unfinished reply: the server ended the utterance before its audio was all sent")
        self.reply.text = text_in(event, "text").strip() or self.reply.text
        self._read_ending(event)
        return True


class OpenAiDialect(Dialect):
    """A commit ends a turn. The text comes by item, and a server may cut one utterance into several."""

    rate = 24_000
    last_event: ClassVar[Message] = {"type": _COMMIT}

    def __init__(self, options: ServerOptions) -> None:
        super().__init__(options)
        self._texts: dict[str, str] = {}  # by item
        self._completed: set[str] = set()

    def begin(self, request: Request) -> list[Message]:
        self.reply = Reply()
        self._texts.clear()
        self._completed.clear()
        fields = {"model": self._options.model} | hint_fields(request, self._options)
        settings = with_extra_fields(fields, self._options)
        if settings == self._settings:
            return []
        # A setting that an update leaves out stays as it was, so the last clip's are cleared by name.
        transcription = dict.fromkeys(self._settings or ()) | settings
        self._settings = settings
        audio = {
            "format": {"type": "audio/pcm", "rate": self.rate},
            "transcription": transcription,
            "turn_detection": None,
        }
        return [{"type": "session.update", "session": {"type": "transcription", "audio": {"input": audio}}}]

    def read(self, event: Message, *, audio_has_ended: bool) -> bool:
        kind = event.get("type")
        item = text_in(event, "item_id")
        if kind == f"{_TRANSCRIPTION}.failed":
            raise Fault("server error: the transcription failed")
        if kind == "input_audio_buffer.committed":
            self._texts.setdefault(item, "")
        elif kind == f"{_TRANSCRIPTION}.delta":
            self._texts[item] = self._texts.get(item, "") + text_in(event, "delta")
        elif kind == f"{_TRANSCRIPTION}.completed":
            self._texts[item] = text_in(event, "transcript").strip() or self._texts.get(item, "")
            self._completed.add(item)
            self._read_ending(event)
        else:
            return False
        self.reply.text = " ".join(text.strip() for text in self._texts.values() if text.strip())
        return audio_has_ended and len(self._completed) == len(self._texts)


def dialect_for(name: DialectName, greeting: Message, options: ServerOptions) -> Dialect:
    """The dialect of this name. A server's `session.created` shows which it speaks: only OpenAI's holds a session."""
    if name is DialectName.OPENAI or (name is DialectName.AUTO and "session" in greeting):
        return OpenAiDialect(options)
    return VllmDialect(options)
