"""Whisper's own window-by-window decoding, which long audio and word times need."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers.models.whisper.tokenization_whisper import _combine_tokens_into_words

from asrsnap.engines.protocol import Request
from asrsnap.engines.transformers.whisper.model import WINDOW_SAMPLES, Whisper
from asrsnap.records.transcript import TRUNCATED, Recognition, Telemetry, Transcript, Word

Segment = dict[str, Any]  # as `generate` returns it


def decode_sequentially(whisper: Whisper, request: Request) -> Recognition:
    is_long = len(request.samples) > WINDOW_SAMPLES
    uncut = {"truncation": False, "padding": "longest"} if is_long else {}
    inputs = whisper.features([request.samples], return_attention_mask=True, **uncut)
    (language,) = whisper.languages([request], input_features=inputs["input_features"])
    settings = whisper.generate_settings(request.context, [language]) | {"return_timestamps": True}
    output = whisper.model.generate(
        **inputs, **settings, return_segments=True, return_token_timestamps=whisper.options.timestamps or None
    )
    segments = output["segments"][0]

    end = whisper.prompts.end
    tokens = [token for segment in segments for token in segment["tokens"].tolist() if token < end]
    every_window_ended = all(end in _window_of(segment) for segment in segments)
    transcript = Transcript(
        text=whisper.prompts.text_of(tokens),
        language=whisper.reported_language(request, language),
        flags=() if every_window_ended else (TRUNCATED,),
        words=_words(whisper, segments, language) if whisper.options.timestamps else None,
    )
    return Recognition(transcript, Telemetry(tokens=len(tokens)))


def _window_of(segment: Segment) -> list[int]:
    """All the tokens generated for the window in which a segment lies."""
    result = segment["result"]
    sequence = result if torch.is_tensor(result) else result["sequences"]
    tokens: list[int] = sequence.tolist()
    return tokens


def _words(whisper: Whisper, segments: Sequence[Segment], language: str) -> tuple[Word, ...]:
    tokens, starts, ends = [], [], []
    for segment in segments:
        # A token's time is where it ends. The segment opens with a timestamp token, where its first word starts.
        times = [round(time, 2) for time in segment["token_timestamps"].tolist()]
        for place, token in enumerate(segment["tokens"].tolist()):
            if token < whisper.prompts.end:
                tokens.append(token)
                starts.append(times[max(0, place - 1)])
                ends.append(times[place])
    if not tokens:
        return ()
    name = whisper.prompts.english_name(language)
    texts, _, token_places = _combine_tokens_into_words(whisper.processor.tokenizer, tokens, name)
    return tuple(
        Word(text.strip(), starts[places[0]], ends[places[-1]])
        for text, places in zip(texts, token_places, strict=True)
    )
