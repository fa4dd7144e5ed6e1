"""Qwen3-ASR as transformers 5 has it, without the qwen-asr package."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from transformers import AutoProcessor, LogitsProcessorList, Qwen3ASRForConditionalGeneration

from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import SAFE_MARGIN, is_plain_greedy
from asrsnap.engines.torch.options import TransformersOptions
from asrsnap.engines.torch.qwen import TEXT_TAG, Qwen, language_refusal
from asrsnap.engines.torch.recognizer import MarginWatcher, load_model
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import LOOP, TRUNCATED, Recognition, Telemetry, Transcript

_DEFAULT_TOKEN_LIMIT = 512  # as in qwen-asr
_MOST_SECONDS = 1200  # where qwen-asr cuts a clip. transformers does not cut, and the model was not made for more


class NativeQwen(Qwen):
    def __init__(self, folder: Path, device: str, options: TransformersOptions) -> None:
        self._options = options
        self._processor = AutoProcessor.from_pretrained(folder)
        self.model = load_model(Qwen3ASRForConditionalGeneration, folder, device, options)
        self.tokenizer = self._processor.tokenizer
        self.text_model = self.model.model.language_model
        self.output_layer = self.model.lm_head
        self.audio_token = self.model.config.audio_token_id
        ends = self.model.generation_config.eos_token_id or self.model.config.eos_token_id
        self.end_tokens = [ends] if isinstance(ends, int) else list(ends)
        self.token_limit = options.max_new_tokens or _DEFAULT_TOKEN_LIMIT
        can_confirm = options.greedy and is_plain_greedy(self.model.generation_config, handled=["do_sample"])
        self.safe_margin = SAFE_MARGIN[options.dtype] if can_confirm else None

    def refusal(self, request: Request) -> str | None:
        if request.seconds > _MOST_SECONDS:
            return f"it is over Qwen3-ASR's limit of {_MOST_SECONDS} s. Give the clip a start and an end"
        return language_refusal(request)

    def encode(self, requests: Sequence[Request]) -> tuple[Any, torch.Tensor]:
        inputs = self._inputs(requests)
        audio = self.model.get_audio_features(inputs["input_features"], inputs["input_features_mask"])
        return inputs, audio.pooler_output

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
        inputs, watcher, options = self._inputs(requests), MarginWatcher(), self._options
        settings: dict[str, Any] = {"max_new_tokens": self.token_limit, "eos_token_id": self.end_tokens}
        sampling = {"temperature": options.temperature} if options.temperature else {}
        settings |= {"num_beams": options.num_beams, "do_sample": bool(sampling)} | sampling
        processors = LogitsProcessorList([watcher]) if options.greedy else None
        output = self.model.generate(**inputs, **settings | options.generate, logits_processor=processors)
        sequences = output if torch.is_tensor(output) else output["sequences"]
        recognitions = []
        for row, generated in enumerate(sequences[:, inputs["input_ids"].shape[1] :].tolist()):
            reply = watcher.reply(row, generated, self.end_tokens)
            transcript = self.parse(requests[row], reply.tokens)
            if not reply.ended:
                transcript = replace(transcript, flags=(*transcript.flags, TRUNCATED))
            recognitions.append(Recognition(transcript, Telemetry(tokens=len(reply.tokens), margin=reply.margin)))
        return recognitions

    def _inputs(self, requests: Sequence[Request]) -> Any:
        inputs = self._processor.apply_transcription_request(
            audio=[request.samples for request in requests],
            language=[NAMES.get(request.language) for request in requests],
            prompt=[request.context or None for request in requests],
        )
        return inputs.to(self.model.device).to(self.model.dtype)
