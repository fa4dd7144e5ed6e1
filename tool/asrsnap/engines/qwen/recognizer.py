"""Calling qwen-asr, and listening in for what its results leave out.

The package stops at the token limit without a sign, and its parser collapses loops. The transcript stays exactly
what the package returns; the flags come from the tokens and the text before parsing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from qwen_asr import Qwen3ASRModel
from qwen_asr.inference import utils
from transformers import LogitsProcessorList

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.margins import MarginWatcher, is_plain_greedy, until_end
from asrsnap.engines.protocol import Failure, Outcome, Request
from asrsnap.engines.qwen.confirm import END_TOKENS, confirm
from asrsnap.engines.qwen.engine import QwenOptions
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import LOOP, TRUNCATED, Recognition, Telemetry, Transcript, Word

_TOO_FEW_SAMPLES = 200  # crashes the feature extractor


@dataclass(frozen=True)
class _Piece:
    """One decoded stretch. The package cuts long audio into several."""

    text: str
    tokens: int
    ended: bool
    margin: float | None = None


class QwenRecognizer:
    def __init__(self, folders: list[Path], device: str, options: QwenOptions) -> None:
        self._options = options
        self._pieces: list[_Piece] = []
        placing = {
            "dtype": getattr(torch, options.dtype),
            "device_map": device,
            "attn_implementation": options.attention,
        }
        shared: dict[str, Any] = {
            "max_inference_batch_size": options.batch_size,
            "max_new_tokens": options.max_new_tokens,
        }
        if options.timestamps:
            shared |= {"forced_aligner": str(folders[1]), "forced_aligner_kwargs": placing}
        if options.backend == "vllm":
            self._asr = Qwen3ASRModel.LLM(str(folders[0]), **shared, **{"dtype": options.dtype, **options.vllm})
        else:
            self._asr = Qwen3ASRModel.from_pretrained(str(folders[0]), **shared, **placing)
        self._generate = self._asr.model.generate
        self._asr.model.generate = self._watch_vllm if options.backend == "vllm" else self._watch_transformers

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {at: no for at, request in enumerate(requests) if (no := _refusal(request))}
        limit = RATE * (
            utils.MAX_FORCE_ALIGN_INPUT_SECONDS if self._options.timestamps else utils.MAX_ASR_INPUT_SECONDS
        )
        whole = {at: r for at, r in enumerate(requests) if at not in outcomes and len(r.samples) <= limit}
        expecting = {at: request for at, request in whole.items() if request.expected}
        if expecting and is_plain_greedy(self._asr.model.thinker.generation_config):
            outcomes |= confirm(self._asr, expecting, self._options)
        if rest := {at: request for at, request in whole.items() if at not in outcomes}:
            outcomes |= dict(zip(rest, self._decode(list(rest.values())), strict=True))
        # What is left will be cut into pieces, so it goes alone: every piece is then known to be its own.
        return [outcomes.get(at) or self._decode([request])[0] for at, request in enumerate(requests)]

    def _decode(self, requests: list[Request]) -> list[Recognition]:
        self._pieces = []
        results = self._asr.transcribe(
            audio=[(request.samples, RATE) for request in requests],
            context=[request.context for request in requests],
            language=[NAMES.get(request.language) for request in requests],
            return_time_stamps=self._options.timestamps,
        )
        shares = [self._pieces] if len(requests) == 1 else [[piece] for piece in self._pieces]
        return [self._transcript(*three) for three in zip(requests, results, shares, strict=True)]

    def _transcript(self, request: Request, result: Any, pieces: list[_Piece]) -> Recognition:
        flags = {
            LOOP: any(utils.detect_and_fix_repetitions(piece.text) != piece.text for piece in pieces),
            TRUNCATED: not all(piece.ended for piece in pieces),
        }
        words = tuple(Word(item.text, item.start_time, item.end_time) for item in result.time_stamps or ())
        transcript = Transcript(
            result.text,
            language="" if request.language else reported_language(result.language),  # a forced one is only echoed
            flags=tuple(flag for flag, seen in flags.items() if seen),
            words=words if self._options.timestamps else None,
        )
        telemetry = Telemetry(
            tokens=sum(piece.tokens for piece in pieces),
            margin=min((piece.margin for piece in pieces if piece.margin is not None), default=None),
        )
        return Recognition(transcript, telemetry)

    def _watch_transformers(self, **inputs: Any) -> Any:
        watcher = MarginWatcher()
        output = self._generate(**inputs, logits_processor=LogitsProcessorList([watcher]))
        for row, generated in enumerate(output.sequences[:, inputs["input_ids"].shape[1] :].tolist()):
            tokens, ended = until_end(generated, END_TOKENS)
            text = self._asr.processor.tokenizer.decode(tokens, skip_special_tokens=True)
            self._pieces.append(_Piece(text, len(tokens), ended, watcher.smallest(row, len(tokens) + ended)))
        return output

    def _watch_vllm(self, *arguments: Any, **keywords: Any) -> Any:
        outputs = self._generate(*arguments, **keywords)
        for best in (output.outputs[0] for output in outputs):
            self._pieces.append(_Piece(best.text, len(best.token_ids), best.finish_reason != "length"))
        return outputs


def _refusal(request: Request) -> Failure | None:
    if len(request.samples) <= _TOO_FEW_SAMPLES:
        return Failure(f"{len(request.samples)} samples are too few for Qwen3-ASR. Lengthen or remove the clip")
    if request.language and request.language not in NAMES:
        return Failure(f"Qwen3-ASR cannot be forced to {request.language}. Leave `options.language` out")
    return None
