"""What is sent to a server, and which settings are refused before anything is."""

import json
import re
from dataclasses import replace

import httpx
import pytest

from asrsnap.engines.openai.options import ServerOptions
from asrsnap.engines.openai.uploads import Software, payload
from asrsnap.errors import AsrsnapError
from http_server import CLIP, engine_for

URL = "http://127.0.0.1:8000/v1"  # never connected to


def body_for(request, software=Software.OTHER, **options):
    _, body = payload(request, ServerOptions(**options), software)
    return httpx.Request("POST", URL, **body).read()


def form_for(request, **options):
    """The text fields of the form, as (name, value)."""
    body = body_for(request, **options).decode(errors="replace")
    return re.findall(r'name="([^"]+)"\r\n\r\n(.*?)\r\n', body)


@pytest.mark.parametrize(
    ("model", "language", "field"),
    [
        ("whisper-1", "fr", ("language", "fr")),
        ("whisper-1", "fil", ("language", "tl")),
        ("whisper-1", "jv", ("language", "jw")),
        ("gpt-transcribe", "fil", ("languages[]", "tl")),
        ("gpt-transcribe", "jv", ("languages[]", "jv")),
    ],
)
def test_a_language_goes_in_the_field_and_the_code_that_the_model_wants(model, language, field):
    form = form_for(replace(CLIP, language=language), model=model)
    assert [one for one in form if one[0].startswith("language")] == [field]


def test_extra_fields_add_replace_and_remove():
    fields = {"temperature": None, "model": "other", "keywords": ["Noé", "depot"], "vad": True, "chunking": {"ms": 5}}
    assert form_for(CLIP, model="m", fields=fields) == [
        ("model", "other"),
        ("keywords[]", "Noé"),
        ("keywords[]", "depot"),
        ("vad", "true"),
        ("chunking", '{"ms": 5}'),
    ]
    assert json.loads(body_for(CLIP, route="chat", fields={"top_k": 1}))["top_k"] == 1


@pytest.mark.parametrize(
    ("options", "is_streamed"),
    [
        ({}, True),
        ({"timestamps": True}, False),
        ({"fields": {"use_beam_search": True}}, False),
        ({"fields": {"stream": False}}, False),
    ],
)
def test_vllm_is_asked_for_a_stream_wherever_it_gives_one(options, is_streamed):
    assert (("stream", "true") in form_for(CLIP, software=Software.VLLM, **options)) is is_streamed


def test_the_chat_route_carries_the_audio_in_either_part():
    system, user = json.loads(body_for(replace(CLIP, context="Noé"), route="chat"))["messages"]
    assert system == {"role": "system", "content": "Noé"}
    assert user["content"][0]["audio_url"]["url"].startswith("data:audio/wav;base64,UklGR")
    (user,) = json.loads(body_for(CLIP, route="chat", audio_part="input_audio"))["messages"]
    audio = user["content"][0]["input_audio"]
    assert audio["format"] == "wav"
    assert audio["data"][:5] == "UklGR"


@pytest.mark.parametrize(
    ("url", "options", "complaint"),
    [
        ("localhost:8000", {}, "source: found"),
        ("http://localhost:port", {}, "source: found"),
        ("ws://localhost:8000", {}, "source: found"),
        ("http://me:secret@localhost", {}, "would be committed"),
        ("http://localhost/v1?model=m&api_key=secret", {}, "would be committed"),
        ("http://localhost/v1?secret", {}, "would be committed"),
        ("http://localhost:{port}", {}, "both here and in `options.launch`"),
        (URL, {"timestamps": True, "stream": True}, "timestamps: only the transcription route"),
        (URL, {"timestamps": True, "model": "gpt-transcribe"}, "gives no word times"),
        (URL, {"language": "en", "route": "chat"}, "no way to force a language"),
        (URL, {"audio_part": "input_audio"}, "route: chat"),
        (URL, {"live": {}, "route": "chat"}, "route: a live connection"),
        (URL, {"live": {"chunks": 1}}, 'Did you mean "chunk"'),
        (URL, {"files": ["weights"]}, "Add `launch`"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(url, options, complaint):
    with pytest.raises(AsrsnapError, match=re.escape(complaint)):
        engine_for(url, **options)


def test_the_record_of_the_defaults_is_the_first_releases():
    assert ServerOptions().recorded() == {
        "timestamps": False,
        "language": None,
        "context": "{context}",
        "seed": 0,
        "runs": 1,
        "model": None,
        "route": "transcriptions",
        "stream": False,
        "temperature": 0.0,
        "max_new_tokens": None,
        "max_seconds": None,
    }
