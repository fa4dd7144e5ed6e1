"""The options of the `openai` engine."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, StringConstraints

from asrsnap.engines.base import ADDED, Count, ListeningOptions, Request, Seconds
from asrsnap.engines.live import LiveOptions
from asrsnap.languages import WHISPER_CODES

HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")]

# These take `languages` in place of `language`, and give no word times.
_MODELS_WITH_LANGUAGES = ("gpt-transcribe", "gpt-live-transcribe")
# Where asrsnap's code for a language is not the one that a server wants.
_ISO_639_1_CODES = {"fil": "tl"}


class ServerLiveOptions(LiveOptions):
    dialect: Literal["auto", "vllm", "openai"] = "auto"
    session: Annotated[int, Field(ge=1, le=100)] = 1  # clips to a connection


class ServerOptions(ListeningOptions):
    model: str | None = None
    route: Literal["transcriptions", "chat"] = "transcriptions"
    audio_part: Annotated[Literal["audio_url", "input_audio"], ADDED] = "audio_url"  # on the chat route
    stream: bool = False
    live: Annotated[ServerLiveOptions | None, ADDED] = None
    temperature: Annotated[float, Field(ge=0)] = 0.0
    max_new_tokens: Count | None = None
    fields: Annotated[dict[str, JsonValue], ADDED] = Field(default_factory=dict)
    headers: Annotated[dict[HeaderName, str], ADDED] = Field(default_factory=dict)
    key_variable: str | None = None  # unset, only OpenAI itself is sent a key

    max_seconds: Seconds | None = None  # some servers drop the rest of a longer clip in silence
    max_megabytes: Annotated[float, Field(gt=0)] | None = None
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    timeout: Seconds = 120
    retries: Annotated[int, Field(ge=0, le=20)] = 3
    max_failures: Count | None = 4  # in a row, before the server is suspected of being down

    launch: Annotated[str | None, ADDED] = None
    files: Annotated[list[str], ADDED] = Field(default_factory=list)  # that the launched server reads
    variables: Annotated[list[str], ADDED] = Field(default_factory=list)
    ignore: Annotated[list[str], ADDED] = Field(default_factory=list)  # words of `launch` that are not fingerprinted
    load_timeout: Seconds = 1800

    operational = frozenset(
        {"key_variable", "max_megabytes", "concurrency", "timeout", "retries", "max_failures", "load_timeout"}
    )

    @property
    def takes_languages(self) -> bool:
        return (self.model or "").rpartition("/")[2].startswith(_MODELS_WITH_LANGUAGES)

    def hint_fields(self, request: Request) -> dict[str, Any]:
        """The fields that carry the forced language and the context."""
        fields: dict[str, Any] = {}
        if request.language and self.takes_languages:
            fields["languages"] = [_ISO_639_1_CODES.get(request.language, request.language)]
        elif request.language:
            fields["language"] = WHISPER_CODES.get(request.language, request.language)
        if request.context:
            fields["prompt"] = request.context
        return fields

    def with_extra_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields with the user's own laid over them, and without any that is null."""
        return {name: value for name, value in (fields | self.fields).items() if value is not None}

    def conflicts(self) -> Iterator[tuple[str, str]]:
        """The options that could have no effect beside the others, each with the reason."""
        if self.timestamps and (self.route == "chat" or self.stream):
            yield "timestamps", "only the transcription route gives them, and not when streaming."
        if self.timestamps and self.takes_languages:
            yield "timestamps", f"{self.model} gives no word times."
        if self.language and self.route == "chat":
            yield "language", "the chat route has no way to force a language. Leave it out."
        if self.audio_part == "input_audio" and self.route != "chat":
            yield "audio_part", "only the chat route has message parts. Add `route: chat`."
        changed = self.model_dump(exclude_defaults=True)
        for name in ("route", "stream", "timestamps", "temperature", "max_new_tokens", "max_megabytes"):
            if self.live and name in changed:
                yield name, "a live connection has no such setting. Leave it out."
        for name in ("files", "variables", "ignore"):
            if self.launch is None and name in changed:
                yield name, "this describes a server that asrsnap starts. Add `launch`, or declare a `revision`."
