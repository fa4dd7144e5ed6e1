"""What is sent for one clip over HTTP, on either route."""

import base64
import json
from typing import Any

import httpx

from asrsnap.corpus.audio import encode
from asrsnap.engines.openai.options import AudioPart, Route, ServerOptions
from asrsnap.engines.protocol import Request

Fields = dict[str, Any]

# Where asrsnap's code for a language is not the one that a server wants.
_ISO_639_1_CODES = {"fil": "tl"}
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}


def build_request(client: httpx.AsyncClient, request: Request, options: ServerOptions) -> httpx.Request:
    wav = encode(request.samples, "WAV")
    if options.route is Route.CHAT:
        fields = _decoding_fields(request, options) | {"messages": _messages(wav, request, options)}
        return client.build_request("POST", "chat/completions", json=with_extra_fields(fields, options))
    fields = _decoding_fields(request, options) | hint_fields(request, options)
    if options.timestamps:
        fields |= {"response_format": "verbose_json", "timestamp_granularities": ["word"]}
    form = _as_form(with_extra_fields(fields, options))
    files = {"file": ("clip.wav", wav, "audio/wav")}
    return client.build_request("POST", "audio/transcriptions", data=form, files=files)


def hint_fields(request: Request, options: ServerOptions) -> Fields:
    """The fields that carry the forced language and the context."""
    fields: Fields = {}
    if request.language and options.takes_languages:
        fields["languages"] = [_ISO_639_1_CODES.get(request.language, request.language)]
    elif request.language:
        fields["language"] = _WHISPER_CODES.get(request.language, request.language)
    if request.context:
        fields["prompt"] = request.context
    return fields


def with_extra_fields(fields: Fields, options: ServerOptions) -> Fields:
    """The fields with the user's own laid over them, and without any that is null."""
    return {name: value for name, value in (fields | options.fields).items() if value is not None}


def _decoding_fields(request: Request, options: ServerOptions) -> Fields:
    return {
        "model": options.model,
        "temperature": options.temperature,
        "stream": options.stream or None,
        "seed": request.seed if options.temperature else None,
        "max_completion_tokens": options.max_new_tokens,
    }


def _messages(wav: bytes, request: Request, options: ServerOptions) -> list[Fields]:
    data = base64.b64encode(wav).decode()
    if options.audio_part is AudioPart.INPUT_AUDIO:
        part = {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}
    else:
        part = {"type": "audio_url", "audio_url": {"url": f"data:audio/wav;base64,{data}"}}
    messages: list[Fields] = [{"role": "user", "content": [part]}]
    if request.context:
        messages.insert(0, {"role": "system", "content": request.context})
    return messages


def _as_form(fields: Fields) -> Fields:
    """The fields as a form holds them: a list repeats `name[]`, and anything but a string is written as JSON."""
    form: Fields = {}
    for name, value in fields.items():
        if isinstance(value, list):
            form[f"{name.removesuffix('[]')}[]"] = [_as_text(item) for item in value]
        else:
            form[name] = _as_text(value)
    return form


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
