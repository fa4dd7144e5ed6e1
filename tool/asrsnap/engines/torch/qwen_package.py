"""Qwen3-ASR through the qwen-asr package, on its transformers backend or its vLLM one.

The package stops at the token limit without a sign, and its parser collapses loops. The transcript stays exactly
what the package returns. The flags come from the tokens and the text before parsing, which are read from `generate`.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import regex
import torch
from qwen_asr import Qwen3ASRModel, Qwen3ForcedAligner
from qwen_asr.inference import utils
from qwen_asr.inference.qwen3_forced_aligner import Qwen3ForceAlignProcessor
from rapidfuzz.distance import Levenshtein
from transformers import AutoModel, AutoProcessor, LogitsProcessorList

from asrsnap.audio.samples import RATE
from asrsnap.engines.base import Request
from asrsnap.engines.live import Display
from asrsnap.engines.torch.checkpoints import UnusableCheckpoint
from asrsnap.engines.torch.confirming import SAFE_MARGIN, is_plain_greedy
from asrsnap.engines.torch.options import QwenLiveOptions, QwenOptions
from asrsnap.engines.torch.qwen import Qwen, language_refusal
from asrsnap.engines.torch.recognizer import Generated, MarginWatcher, TorchRecognizer, load_model
from asrsnap.languages import NAMES, reported_language
from asrsnap.records.transcript import LOOP, TRUNCATED, Recognition, Telemetry, Transcript, Word

END_TOKENS = (151645, 151643)  # fixed in the package's `generate`
_TOO_FEW_SAMPLES = 200  # so few crash the feature extractor

_KEPT_BY_THE_ALIGNER = regex.compile(r"[\p{L}\p{N}']")
_HAN_OR_KANA = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_ONE_CHARACTER = rf"[\p{{Ps}}\p{{Pi}}]*[{_HAN_OR_KANA}][\p{{M}}\p{{Pe}}\p{{Pf}}\p{{Po}}]*"  # with the marks around it
_SMALLEST_WORD = regex.compile(rf"{_ONE_CHARACTER}|[^\s{_HAN_OR_KANA}]+?(?={_ONE_CHARACTER}|\s|$)")


class _Package(TorchRecognizer):
    """What the two backends share."""

    def __init__(self, asr: Any, options: QwenOptions) -> None:
        self.asr = asr
        self.model = asr.model
        self._options = options
        self._pieces: list[tuple[str, Generated]] = []  # each reply, with its text before parsing
        self._generate = asr.model.generate
        asr.model.generate = self._watched_generate

    @abstractmethod
    def _watched_generate(self, *arguments: Any, **inputs: Any) -> Any:
        """Call the model's own `generate`, and add each of its replies to `_pieces`."""

    def refusal(self, request: Request) -> str | None:
        if len(request.samples) <= _TOO_FEW_SAMPLES:
            return f"{len(request.samples)} samples are too few for Qwen3-ASR. Lengthen or remove the clip"
        return language_refusal(request)

    def group_of(self, request: Request) -> str | None:
        """A clip that the package will cut goes alone, so that every piece is known to be its own."""
        limit = utils.MAX_FORCE_ALIGN_INPUT_SECONDS if self._options.timestamps else utils.MAX_ASR_INPUT_SECONDS
        return None if request.seconds > limit else ""

    def decode(self, requests: Sequence[Request]) -> list[Recognition]:
        self._pieces = []
        results = self.asr.transcribe(
            audio=[(request.samples, RATE) for request in requests],
            context=[request.context for request in requests],
            language=[NAMES.get(request.language) for request in requests],
            return_time_stamps=self._options.timestamps,
        )
        pieces = [self._pieces] if len(requests) == 1 else [[piece] for piece in self._pieces]
        return [self._recognition(*of_clip) for of_clip in zip(requests, results, pieces, strict=True)]

    def _recognition(self, request: Request, result: Any, pieces: Sequence[tuple[str, Generated]]) -> Recognition:
        aligned = [Word(item.text, item.start_time, item.end_time) for item in result.time_stamps or ()]
        transcript = Transcript(
            text=result.text,
            language=_detected_language(request, result.language),
            flags=_flags_of([text for text, _ in pieces], ended=all(reply.ended for _, reply in pieces)),
            words=own_words(result.text, aligned) if self._options.timestamps else None,
        )
        margin = min((reply.margin for _, reply in pieces if reply.margin is not None), default=None)
        return Recognition(transcript, Telemetry(sum(len(reply.tokens) for _, reply in pieces), margin))


class PackageQwen(_Package, Qwen):
    """The transformers backend."""

    end_tokens = END_TOKENS

    def __init__(self, folder: Path, device: str, options: QwenOptions) -> None:
        # The package's own `from_pretrained` would not say that a tensor is missing.
        model = load_model(AutoModel, folder, device, options)
        asr = Qwen3ASRModel(backend="transformers", model=model, processor=_processor(folder), **_limits(options))
        super().__init__(asr, options)
        self._thinker = asr.model.thinker
        self.tokenizer = asr.processor.tokenizer
        self.text_model = self._thinker.model
        self.output_layer = self._thinker.lm_head
        self.audio_token = self._thinker.config.audio_token_id
        self.token_limit = options.max_new_tokens
        can_confirm = is_plain_greedy(self._thinker.generation_config) and not options.timestamps
        self.safe_margin = SAFE_MARGIN[options.dtype] if can_confirm else None

    def recognize(self, requests: Sequence[Request]) -> list[Recognition]:
        is_cut = self.group_of(requests[0]) is None
        return self.decode(requests) if is_cut else super().recognize(requests)

    def _watched_generate(self, *arguments: Any, **inputs: Any) -> Any:
        watcher = MarginWatcher()
        with self.output_layer.register_forward_pre_hook(_only_the_last_position):
            output = self._generate(*arguments, **inputs, logits_processor=LogitsProcessorList([watcher]))
        for row, generated in enumerate(output.sequences[:, inputs["input_ids"].shape[1] :].tolist()):
            reply = watcher.reply(row, generated, END_TOKENS)
            self._pieces.append((self.tokenizer.decode(reply.tokens, skip_special_tokens=True), reply))
        return output

    def encode(self, requests: Sequence[Request]) -> tuple[Any, torch.Tensor]:
        inputs = self.asr.processor(
            text=[self.asr._build_text_prompt(request.context, NAMES.get(request.language)) for request in requests],
            audio=utils.normalize_audios([(request.samples, RATE) for request in requests]),
            return_tensors="pt",
            padding=True,
        )
        inputs = inputs.to(self._thinker.device).to(self._thinker.dtype)
        return inputs, self._thinker.get_audio_features(inputs["input_features"], inputs["feature_attention_mask"])

    def parse(self, request: Request, tokens: Sequence[int]) -> Transcript:
        unparsed = self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        language, text = utils.parse_asr_output(unparsed, NAMES.get(request.language))
        return Transcript(text, _detected_language(request, language), _flags_of([unparsed], ended=True))


class VllmQwen(_Package):
    """The vLLM backend, which can stream but cannot force a text."""

    def __init__(self, folder: Path, device: str, options: QwenOptions) -> None:
        # vLLM forks unless torch has started CUDA. It cannot see that counting the GPUs has, and its child would crash.
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
        dtype = {} if options.dtype == "auto" else {"dtype": options.dtype}
        asr = Qwen3ASRModel.LLM(str(folder), **_limits(options), **dtype | options.vllm)
        asr.processor = _processor(folder)  # streaming takes back tokens, so it needs the right ones
        super().__init__(asr, options)

    def recognize(self, requests: Sequence[Request]) -> list[Recognition]:
        if self._options.live:
            return [self._stream(request, self._options.live) for request in requests]
        return self.decode(requests)

    def _watched_generate(self, *arguments: Any, **inputs: Any) -> Any:
        outputs = self._generate(*arguments, **inputs)
        for output in outputs:
            best = output.outputs[0]
            if best.finish_reason not in ("stop", "length"):
                raise RuntimeError(f"vLLM ended its reply early, with the reason {best.finish_reason}")
            self._pieces.append((best.text, Generated(list(best.token_ids), ended=best.finish_reason == "stop")))
        return outputs

    def _stream(self, request: Request, live: QwenLiveOptions) -> Recognition:
        """Feed the clip a chunk at a time. Time is counted in seconds of audio fed."""
        self._pieces = []
        state = self.asr.init_streaming_state(
            context=request.context, language=NAMES.get(request.language), chunk_size_sec=live.step
        )
        display = Display()
        chunk_samples = round(live.chunk * RATE)
        for start in range(0, len(request.samples), chunk_samples):
            chunk = request.samples[start : start + chunk_samples]
            last_fed = time.perf_counter()
            self.asr.streaming_transcribe(chunk, state)
            display.show((start + len(chunk)) / RATE, state.text)
        self.asr.finish_streaming_transcribe(state)
        final_text_seconds = time.perf_counter() - last_fed
        display.show(request.seconds, state.text)

        # Each step continues the text of the one before, so only the last can have cut the transcript short.
        transcript = Transcript(
            text=state.text,
            language=_detected_language(request, state.language),
            flags=_flags_of([state._raw_decoded], ended=self._pieces[-1][1].ended),
            live=display.timeline(request.seconds),
        )
        tokens = sum(len(reply.tokens) for _, reply in self._pieces)
        return Recognition(transcript, Telemetry(tokens=tokens, final_text_seconds=final_text_seconds))


def load_aligner(folder: Path, device: str, options: QwenOptions) -> Any:
    if options.dtype == "auto":
        options = options.model_copy(update={"dtype": "float32"})  # vLLM does not run the aligner
    try:
        model = load_model(AutoModel, folder, device, options)
    except UnusableCheckpoint as error:
        raise UnusableCheckpoint(f"has an `options.aligner` that {error}") from None
    return Qwen3ForcedAligner(model=model, processor=_processor(folder), aligner_processor=Qwen3ForceAlignProcessor())


def own_words(text: str, aligned: Sequence[Word]) -> tuple[Word, ...]:
    """The aligner's times on the transcript's own words.

    The aligner strips marks and vowel signs, so that "2.5" comes back as "25". In Japanese and Korean it may also cut
    one word into several. A mark that stands alone has no time, and is left out.
    """
    owners = _aligned_word_at(text, aligned)
    words: list[Word] = []
    previous = None
    for match in _SMALLEST_WORD.finditer(text):
        numbers = [owners[place] for place in range(*match.span()) if place in owners]
        if not numbers:
            continue
        word = Word(match[0], aligned[numbers[0]].start, aligned[numbers[-1]].end)
        if numbers[0] == previous:  # the characters of a Japanese word are timed together
            beginning = words.pop()
            word = Word(beginning.text + word.text, beginning.start, word.end)
        words.append(word)
        previous = numbers[-1]
    return tuple(words)


def _aligned_word_at(text: str, aligned: Sequence[Word]) -> dict[int, int]:
    """By the place of each letter in the text, the number of the aligner's word that has it.

    The letters are aligned and not just counted, because the aligner also respells Japanese: "℃" becomes "C".
    """
    places = [letter.start() for letter in _KEPT_BY_THE_ALIGNER.finditer(text)]
    numbers = [number for number, word in enumerate(aligned) for _ in word.text]
    ours, theirs = "".join(text[place] for place in places), "".join(word.text for word in aligned)
    owners: dict[int, int] = {}
    for _, start, end, their_start, their_end in Levenshtein.opcodes(ours, theirs).as_list():
        owners.update(zip(places[start:end], numbers[their_start:their_end], strict=False))
    return owners


def _processor(folder: Path) -> Any:
    """With Qwen's own pre-tokenizer.

    The package asks for `fix_mistral_regex`. With a hub id that does nothing, but with a folder it brings in Mistral's
    pre-tokenizer, which splits "YouTube", "mL" and words of Thai and Hindi otherwise than the model was trained.
    """
    return AutoProcessor.from_pretrained(folder, fix_mistral_regex=False)


def _only_the_last_position(layer: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    """All that `generate` reads. The package would make logits for the whole prompt: 8 MB for each second of audio."""
    return inputs[0][:, -1:]


def _limits(options: QwenOptions) -> dict[str, int]:
    return {"max_inference_batch_size": options.batch_size, "max_new_tokens": options.max_new_tokens}


def _detected_language(request: Request, name: str) -> str:
    """Empty for a forced language, which the package only echoes."""
    return "" if request.language else reported_language(name)


def _flags_of(unparsed_texts: Sequence[str], *, ended: bool) -> tuple[str, ...]:
    has_loop = any(utils.detect_and_fix_repetitions(text) != text for text in unparsed_texts)
    return tuple(flag for flag, is_seen in ((LOOP, has_loop), (TRUNCATED, not ended)) if is_seen)
