"""Checking in one teacher-forced pass that Qwen3-ASR would write a known text."""

from collections.abc import Mapping
from typing import Any

import torch
from qwen_asr.inference import utils

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.margins import SAFE_MARGIN, smallest_lead
from asrsnap.engines.protocol import Request
from asrsnap.engines.qwen.engine import QwenOptions
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import Recognition, Telemetry, Transcript

END_TOKENS = (151645, 151643)  # fixed in the package's `generate`


def confirm(asr: Any, requests: Mapping[int, Request], options: QwenOptions) -> dict[int, Recognition]:
    """The transcripts of those requests whose every expected token, the end included, wins by a safe margin."""
    tokenizer, thinker = asr.processor.tokenizer, asr.model.thinker
    replies = {at: tokenizer.encode(_reply(request), add_special_tokens=False) for at, request in requests.items()}
    replies = {at: tokens for at, tokens in replies.items() if len(tokens) < options.max_new_tokens}
    if not replies:
        return {}
    chosen = [requests[at] for at in replies]
    inputs = asr.processor(
        text=[asr._build_text_prompt(request.context, NAMES.get(request.language)) for request in chosen],
        audio=utils.normalize_audios([(request.samples, RATE) for request in chosen]),
        return_tensors="pt",
        padding=True,
    ).to(asr.model.device).to(asr.model.dtype)  # fmt: skip
    prompts = [ids[mask.bool()] for ids, mask in zip(inputs["input_ids"], inputs["attention_mask"], strict=True)]
    rows = [
        torch.cat([prompt, prompt.new_tensor(reply)]) for prompt, reply in zip(prompts, replies.values(), strict=True)
    ]
    # Padding goes on the right, where causal attention cannot see it, so there is no need for a mask.
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=END_TOKENS[1])
    embedded = thinker.get_input_embeddings()(ids)
    audio = thinker.get_audio_features(inputs["input_features"], inputs["feature_attention_mask"])
    embedded = embedded.masked_scatter(thinker.get_placeholder_mask(ids, embedded), audio.to(embedded.dtype))
    hidden = thinker.model(inputs_embeds=embedded, use_cache=False)[0]
    # The output layer is a quarter of the decoder's work, and only the reply's positions need it.
    spoken = [states[len(prompt) - 1 : len(row)] for states, prompt, row in zip(hidden, prompts, rows, strict=True)]
    scores = thinker.lm_head(torch.cat(spoken)).split([len(states) for states in spoken])

    confirmed = {}
    for (at, reply), logits in zip(replies.items(), scores, strict=True):
        end = max(END_TOKENS, key=lambda token: float(logits[-1, token]))
        margin = smallest_lead(logits, [*reply, end])
        written = tokenizer.decode(reply, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        looped = utils.detect_and_fix_repetitions(written) != written
        if margin >= SAFE_MARGIN[options.dtype] and not looped and not set(END_TOKENS).intersection(reply):
            language, text = utils.parse_asr_output(written, NAMES.get(requests[at].language))
            detected = "" if requests[at].language else reported_language(language)
            confirmed[at] = Recognition(
                Transcript(text, detected), Telemetry(tokens=len(reply), margin=margin, confirmed=True)
            )
    return confirmed


def _reply(request: Request) -> str:
    """What the model writes before the package parses it."""
    assert request.expected
    if request.language:
        return request.expected.text
    return f"language {NAMES.get(request.expected.language)}<asr_text>{request.expected.text}"
