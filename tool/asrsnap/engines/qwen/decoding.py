"""Calling qwen-asr, and listening in for what its results leave out.

The package stops at the token limit without a sign, and its parser collapses loops. The transcript stays exactly
what the package returns. The flags come from the tokens and the text before parsing.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from qwen_asr.inference import utils
from transformers import LogitsProcessorList

from asrsnap.corpus.audio import RATE
from asrsnap.engines.live import Display
from asrsnap.engines.local.logits import MarginWatcher
from asrsnap.engines.local.tokens import until_end
from asrsnap.engines.protocol import Request
from asrsnap.engines.qwen.options import Backend, QwenLiveOptions, QwenOptions
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import LOOP, TRUNCATED, Recognition, Telemetry, Transcript, Word

END_TOKENS = (151645, 151643)  # fixed in the package's `generate`


@dataclass(frozen=True, kw_only=True)
class _Piece:
    """One reply from the model. The package cuts long audio into several."""

    text: str  # before parsing
    tokens: int
    ended: bool
    margin: float | None = None


class Decoder:
    def __init__(self, asr: Any, options: QwenOptions) -> None:
        self._asr = asr
        self._timed = options.timestamps
        self._pieces: list[_Piece] = []
        self._generate = asr.model.generate
        asr.model.generate = self._watch_vllm if options.backend is Backend.VLLM else self._watch_transformers

    def decode(self, requests: Sequence[Request]) -> list[Recognition]:
        """A clip that the package will cut must come alone, so that every piece is known to be its own."""
        self._pieces = []
        results = self._asr.transcribe(
            audio=[(request.samples, RATE) for request in requests],
            context=[request.context for request in requests],
            language=[NAMES.get(request.language) for request in requests],
            return_time_stamps=self._timed,
        )
        if len(requests) == 1:
            return [self._recognition(requests[0], results[0], self._pieces)]
        return [
            self._recognition(request, result, [piece])
            for request, result, piece in zip(requests, results, self._pieces, strict=True)
        ]

    def stream(self, request: Request, live: QwenLiveOptions) -> Recognition:
        """Feed the clip a chunk at a time. Time is counted in seconds of audio fed."""
        self._pieces = []
        state = self._asr.init_streaming_state(
            context=request.context, language=NAMES.get(request.language), chunk_size_sec=live.step
        )
        display = Display()
        chunk_samples = round(live.chunk * RATE)
        for start in range(0, len(request.samples), chunk_samples):
            chunk = request.samples[start : start + chunk_samples]
            last_fed = time.perf_counter()
            self._asr.streaming_transcribe(chunk, state)
            display.show((start + len(chunk)) / RATE, state.text)
        self._asr.finish_streaming_transcribe(state)
        final_text_seconds = time.perf_counter() - last_fed
        duration = len(request.samples) / RATE
        display.show(duration, state.text)

        # Each step continues the text of the one before, so only the last can have cut the transcript short.
        transcript = Transcript(
            text=state.text,
            language=detected_language(request, state.language),
            flags=flags_of([state._raw_decoded], ended=self._pieces[-1].ended),
            live=display.timeline(duration),
        )
        tokens = sum(piece.tokens for piece in self._pieces)
        return Recognition(transcript, Telemetry(tokens=tokens, final_text_seconds=final_text_seconds))

    def _recognition(self, request: Request, result: Any, pieces: Sequence[_Piece]) -> Recognition:
        words = tuple(Word(item.text, item.start_time, item.end_time) for item in result.time_stamps or ())
        transcript = Transcript(
            text=result.text,
            language=detected_language(request, result.language),
            flags=flags_of([piece.text for piece in pieces], ended=all(piece.ended for piece in pieces)),
            words=words if self._timed else None,
        )
        margins = [piece.margin for piece in pieces if piece.margin is not None]
        telemetry = Telemetry(tokens=sum(piece.tokens for piece in pieces), margin=min(margins, default=None))
        return Recognition(transcript, telemetry)

    def _watch_transformers(self, **inputs: Any) -> Any:
        watcher = MarginWatcher()
        output = self._generate(**inputs, logits_processor=LogitsProcessorList([watcher]))
        prompt_length = inputs["input_ids"].shape[1]
        for row, generated in enumerate(output.sequences[:, prompt_length:].tolist()):
            reply = until_end(generated, END_TOKENS)
            text = self._asr.processor.tokenizer.decode(reply.tokens, skip_special_tokens=True)
            margin = watcher.smallest(row, reply.steps)
            self._pieces.append(_Piece(text=text, tokens=len(reply.tokens), ended=reply.ended, margin=margin))
        return output

    def _watch_vllm(self, *arguments: Any, **keywords: Any) -> Any:
        outputs = self._generate(*arguments, **keywords)
        for output in outputs:
            best = output.outputs[0]
            if best.finish_reason not in ("stop", "length"):
                raise RuntimeError(f"vLLM ended its reply early, with the reason {best.finish_reason}")
            self._pieces.append(_Piece(text=best.text, tokens=len(best.token_ids), ended=best.finish_reason == "stop"))
        return outputs


def detected_language(request: Request, name: str) -> str:
    """Empty for a forced language, which the package only echoes."""
    return "" if request.language else reported_language(name)


def flags_of(unparsed_texts: Sequence[str], *, ended: bool) -> tuple[str, ...]:
    flags = []
    if any(utils.detect_and_fix_repetitions(text) != text for text in unparsed_texts):
        flags.append(LOOP)
    if not ended:
        flags.append(TRUNCATED)
    return tuple(flags)
