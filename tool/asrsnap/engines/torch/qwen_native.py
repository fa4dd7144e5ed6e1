"""Qwen3-ASR as transformers 5 has it, without the qwen-asr package."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import AutoProcessor, LogitsProcessorList, Qwen3ASRForConditionalGeneration

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Failure, Outcome, Request
from asrsnap.engines.torch.base import load_model
from asrsnap.engines.torch.confirming import SAFE_MARGIN, is_plain_greedy, recognize
from asrsnap.engines.torch.logits import MarginWatcher, until_end
from asrsnap.engines.torch.options import TransformersOptions
from asrsnap.engines.torch.qwen_batch import TEXT_TAG, QwenBatch, language_refusal, prompts_with_audio
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import LOOP, TRUNCATED, Recognition, Telemetry, Transcript

_DEFAULT_TOKEN_LIMIT = 512  # as in qwen-asr
_MOST_SECONDS = 1200  # where qwen-asr cuts a clip. transformers does not cut, and the model was not made for more


class NativeQwen:
    """A recognizer, and a `Qwen` as `QwenBatch` wants one."""

    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self._options = options
        self._processor = AutoProcessor.from_pretrained(folder)
        self.model = load_model(Qwen3ASRForConditionalGeneration, folder, device, options)
        self.tokenizer = self._processor.tokenizer
        self.text_model = self.model.model.language_model
        self.output_layer = self.model.lm_head
        ends = self.model.generation_config.eos_token_id or self.model.config.eos_token_id
        self.end_tokens: Sequence[int] = [ends] if isinstance(ends, int) else list(ends)
        self.token_limit = options.max_new_tokens or _DEFAULT_TOKEN_LIMIT
        can_confirm = options.greedy and is_plain_greedy(self.model.generation_config, handled=["do_sample"])
        self.safe_margin = SAFE_MARGIN[options.dtype] if can_confirm else None

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        refusals = [_refusal(request) for request in requests]
        accepted = [request for request, refusal in zip(requests, refusals, strict=True) if not refusal]
        recognitions = iter(recognize(QwenBatch(self, accepted), accepted))
        return [Failure(refusal) if refusal else next(recognitions) for refusal in refusals]

    def embed_prompts(self, requests: Sequence[Request]) -> list[torch.Tensor]:
        inputs = self._inputs(requests)
        audio = self.model.get_audio_features(inputs["input_features"], inputs["input_features_mask"]).pooler_output
        embedding = self.model.get_input_embeddings()
        return prompts_with_audio(inputs, audio, embedding=embedding, audio_token=self.model.config.audio_token_id)

    def parse(self, request: Request, tokens: Sequence[int]) -> Transcript:
        parsed = self._processor.decode(list(tokens), return_format="parsed")
        unparsed = self.tokenizer.decode(tokens, skip_special_tokens=True).split(TEXT_TAG, 1)[-1].strip()
        has_collapsed_loop = parsed["transcription"] != unparsed
        return Transcript(
            text=parsed["transcription"],
            language="" if request.language else reported_language(parsed["language"] or ""),
            flags=(LOOP,) if has_collapsed_loop else (),
        )

    def decode(self, requests: Sequence[Request]) -> list[Recognition]:
        inputs = self._inputs(requests)
        watcher = MarginWatcher()
        output = self.model.generate(
            **inputs,
            **self._generate_settings(),
            logits_processor=LogitsProcessorList([watcher]) if self._options.greedy else None,
        )
        sequences = output if torch.is_tensor(output) else output["sequences"]
        recognitions = []
        for row, generated in enumerate(sequences[:, inputs["input_ids"].shape[1] :].tolist()):
            reply = until_end(generated, self.end_tokens)
            transcript = self.parse(requests[row], reply.tokens)
            if not reply.ended:
                transcript = replace(transcript, flags=(*transcript.flags, TRUNCATED))
            margin = watcher.smallest(row, reply.steps) if self._options.greedy else None
            recognitions.append(Recognition(transcript, Telemetry(tokens=len(reply.tokens), margin=margin)))
        return recognitions

    def _inputs(self, requests: Sequence[Request]) -> Any:
        inputs = self._processor.apply_transcription_request(
            audio=[request.samples for request in requests],
            language=[NAMES.get(request.language) for request in requests],
            prompt=[request.context or None for request in requests],
        )
        return inputs.to(self.model.device).to(self.model.dtype)

    def _generate_settings(self) -> dict[str, Any]:
        options = self._options
        settings = {
            "max_new_tokens": self.token_limit,
            "eos_token_id": self.end_tokens,
            "num_beams": options.num_beams,
            "do_sample": bool(options.temperature),
        }
        if options.temperature:
            return settings | {"temperature": options.temperature} | options.generate
        return settings | options.generate


def _refusal(request: Request) -> str | None:
    if len(request.samples) > _MOST_SECONDS * RATE:
        return f"it is over Qwen3-ASR's limit of {_MOST_SECONDS} s. Give the clip a start and an end"
    return language_refusal(request)
