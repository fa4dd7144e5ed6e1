"""CTC models such as wav2vec2, MMS and Parakeet: their frames, vocabularies, word times and language model."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

from asrsnap.audio.decoders import Samples
from asrsnap.audio.samples import RATE
from asrsnap.engines.base import ClipError, Failure, Outcome, Request
from asrsnap.engines.torch.base import load_model
from asrsnap.engines.torch.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.torch.logits import ctc_log_probs
from asrsnap.engines.torch.options import TransformersOptions
from asrsnap.languages import reported_language
from asrsnap.records.transcript import Recognition, Transcript, Word, with_log_probs
from asrsnap.wording import quoted, suggestion

_CHUNK_SAMPLES = 30 * RATE  # attention over a whole long recording would not fit in memory
_OVERLAP_SAMPLES = 5 * RATE  # at each inner edge of a chunk: the model is given it, but its frames are dropped
_PROBE_SAMPLES = 20_480  # a whole number of frames, if a frame is 10, 20, 40 or 80 ms
_STARTS_A_WORD = "▁"  # SentencePiece's mark


class Ctc:
    def __init__(self, checkpoint: Checkpoint, device: str, options: TransformersOptions) -> None:
        folder = checkpoint.folder()
        self._timed = options.timestamps
        self._language_model = _load_language_model(checkpoint, options.language_model)
        self.model = load_model(AutoModelForCTC, folder, device, options)
        self._vocabularies = Vocabularies(checkpoint, self.model, options.target_lang)
        self._frames = Frames(self.model, AutoFeatureExtractor.from_pretrained(folder))

    @property
    def _tokenizer(self) -> Any:
        return self._vocabularies.tokenizer

    def __call__(self, requests: Sequence[Request]) -> list[Outcome]:
        # One at a time: many of these models take no attention mask, so padding would change their text.
        return [self._recognize(request) for request in requests]

    def _recognize(self, request: Request) -> Outcome:
        try:
            self._vocabularies.switch_to(request.language)
        except ClipError as error:
            return Failure(str(error))
        logits = self._frames.logits(request.samples)
        recognition = Recognition(self._transcript(logits))
        if not request.text_to_score or len(request.samples) > _CHUNK_SAMPLES:
            return recognition
        texts = [request.text_to_score.text, recognition.transcript.text]
        return with_log_probs(recognition, self._log_probs(logits, texts))

    def _transcript(self, logits: torch.Tensor) -> Transcript:
        samples_per_frame = self._frames.samples_per_frame if self._timed else None
        if self._language_model:
            return _beam_transcript(self._language_model, logits, samples_per_frame=samples_per_frame)
        best_tokens = logits.argmax(dim=1).tolist()
        # The blank is a special token, and skipping it too early would merge the two letters of "ll".
        text = self._tokenizer.decode(best_tokens, skip_special_tokens=False)
        if not samples_per_frame:
            return Transcript(text)
        return Transcript(text, words=_timed_words(best_tokens, self._tokenizer, samples_per_frame))

    def _log_probs(self, logits: torch.Tensor, texts: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """By text, leaving out one that the model cannot spell."""
        frames = logits.double().log_softmax(dim=1).numpy()
        blank, delimiter = self._tokenizer.pad_token_id, _delimiter_of(self._tokenizer)
        log_probs = {}
        for text in dict.fromkeys(texts):
            tokens = self._tokenizer.encode(text, add_special_tokens=False)
            is_in_vocabulary = all(token < frames.shape[1] for token in tokens)
            if not is_in_vocabulary or self._tokenizer.decode(tokens, group_tokens=False) != text:
                continue
            values = ctc_log_probs(frames, tokens, blank=blank, delimiter=delimiter)
            if values:
                log_probs[text] = values
        return log_probs


class Frames:
    """Gives a row of logits for each frame of audio of any length.

    Long audio is cut as the transformers pipeline cuts it, which the pipeline can do only for some models.
    """

    def __init__(self, model: Any, feature_extractor: Any) -> None:
        self._model = model
        self._feature_extractor = feature_extractor

    @cached_property
    def samples_per_frame(self) -> int:
        """Measured, since the architectures state it in different units, or not at all."""
        noise = np.random.default_rng(0).normal(0, 0.1, 2 * _PROBE_SAMPLES).astype(np.float32)
        more_frames = len(self._of_chunk(noise)) - len(self._of_chunk(noise[:_PROBE_SAMPLES]))
        return round(_PROBE_SAMPLES / more_frames)

    def logits(self, samples: Samples) -> torch.Tensor:
        if len(samples) <= _CHUNK_SAMPLES:
            return self._of_chunk(samples)
        frame = self.samples_per_frame
        length = round(_CHUNK_SAMPLES / frame) * frame
        overlap = round(_OVERLAP_SAMPLES / frame)  # in frames
        pieces = []
        for start in range(0, len(samples), length - 2 * overlap * frame):
            logits = self._of_chunk(samples[start : start + length])
            first = overlap if start else 0
            if start + length >= len(samples):
                pieces.append(logits[first:])
                break
            pieces.append(logits[first : length // frame - overlap])
        return torch.cat(pieces)

    def _of_chunk(self, samples: Samples) -> torch.Tensor:
        inputs = self._feature_extractor(samples, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True)
        inputs = inputs.to(self._model.device).to(self._model.dtype)
        output = self._model(inputs[self._model.main_input_name], attention_mask=inputs["attention_mask"])
        return output.logits[0].float().cpu()


class Vocabularies:
    """MMS has a vocabulary and an adapter for each language. A model with one vocabulary ignores the language."""

    def __init__(self, checkpoint: Checkpoint, model: Any, target_lang: str | None) -> None:
        self._checkpoint = checkpoint
        self._model = model
        self._folder = checkpoint.folder()
        self._targets = self._read_targets()
        self._chosen = target_lang
        if target_lang and target_lang not in self._targets:
            hint = suggestion(target_lang, self._targets) if self._targets else "Leave `options.target_lang` out."
            raise UnusableCheckpoint(f"has no vocabulary for {quoted(target_lang)}. {hint}")
        self.tokenizer = AutoTokenizer.from_pretrained(self._folder)
        self._default = self._current = getattr(self.tokenizer, "target_lang", None)

    def _read_targets(self) -> list[str]:
        path = self._folder / "vocab.json"
        vocabulary = json.loads(path.read_bytes()) if path.is_file() else {}
        return [name for name, entry in vocabulary.items() if isinstance(entry, dict)]

    def switch_to(self, language: str) -> None:
        """Set the model and `tokenizer` to a clip's forced language, or to the checkpoint's own if it has none."""
        if not self._targets:
            return
        target = self._chosen or (_target_for(language, self._targets) if language else self._default)
        if target == self._current:
            return
        adapter = f"adapter.{target}.*"
        if not any(self._folder.glob(adapter)):
            self._checkpoint.fetch(adapter)
        self._model.load_adapter(target)
        self._model.to(self._model.device, self._model.dtype)  # a vocabulary of another size brings a new output layer
        self.tokenizer = AutoTokenizer.from_pretrained(self._folder, target_lang=target)
        self._current = target


def _target_for(language: str, targets: Collection[str]) -> str:
    """MMS's name for a language: `fra` for fr. Some names add a script or a dialect, as `srp-script_latin` does."""
    matching = sorted(target for target in targets if reported_language(target.partition("-")[0]) == language)
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise ClipError(f"this model has {' and '.join(matching)}. Choose one with `options.target_lang`")
    raise ClipError(f"this model has no vocabulary for {language}. Name one with `options.target_lang`")


class _TokenRun(NamedTuple):
    """A token, and the frames in a row at which it was best."""

    token: int
    start: int
    end: int


def _timed_words(best_tokens: Sequence[int], tokenizer: Any, samples_per_frame: int) -> tuple[Word, ...]:
    words = []
    for spans in _by_word(best_tokens, tokenizer):
        text = tokenizer.decode([span.token for span in spans], group_tokens=False).strip()
        if text:
            start, end = spans[0].start * samples_per_frame, spans[-1].end * samples_per_frame
            words.append(Word(text, start / RATE, end / RATE))
    return tuple(words)


def _delimiter_of(tokenizer: Any) -> int | None:
    """The token between words, in a vocabulary of letters. One of word pieces has none."""
    token: int | None = getattr(tokenizer, "word_delimiter_token_id", None)
    return token


def _by_word(best_tokens: Sequence[int], tokenizer: Any) -> list[list[_TokenRun]]:
    delimiter = _delimiter_of(tokenizer)
    words: list[list[_TokenRun]] = [[]]
    for span in _spans(best_tokens):
        if span.token == tokenizer.pad_token_id:  # the blank
            continue
        if span.token == delimiter:
            words.append([])
        elif tokenizer.convert_ids_to_tokens(span.token).startswith(_STARTS_A_WORD):
            words.append([span])
        else:
            words[-1].append(span)
    return [spans for spans in words if spans]


def _spans(best_tokens: Sequence[int]) -> Iterator[_TokenRun]:
    start = 0
    for token, frames in groupby(best_tokens):
        end = start + len(list(frames))
        yield _TokenRun(token, start, end)
        start = end


def _load_language_model(checkpoint: Checkpoint, wanted: bool | None) -> Any | None:
    """The processor that decodes with it, if it is wanted. Warns of one that the user has said nothing about."""
    has_one = (checkpoint.folder() / "alphabet.json").is_file()  # pyctcdecode saves this beside the language model
    if has_one and wanted is None:
        logging.getLogger("asrsnap").warning(
            f"{checkpoint.place}: {quoted(checkpoint.source)} has a language model, which is not being used. Set "
            "`options.language_model` to true to decode with it, or to false to go without."
        )
    if not wanted:
        return None
    if not has_one:
        raise UnusableCheckpoint("has no language model. Leave `options.language_model` out.")
    if not find_spec("pyctcdecode"):
        # pyctcdecode asks for numpy 1, though it runs on 2. With its dependencies it would break asrsnap's own.
        raise UnusableCheckpoint(
            "needs more libraries for its language model. Run `pip install --no-deps pyctcdecode pygtrie kenlm`."
        )
    from transformers import Wav2Vec2ProcessorWithLM

    checkpoint.fetch("language_model/*")
    return Wav2Vec2ProcessorWithLM.from_pretrained(checkpoint.folder())


def _beam_transcript(processor: Any, logits: torch.Tensor, *, samples_per_frame: int | None) -> Transcript:
    """With word times, if the length of a frame is given."""
    best = processor.decode(logits.numpy(), output_word_offsets=True)
    if not samples_per_frame:
        return Transcript(best.text)
    words = []
    for word in best.word_offsets:
        start, end = word["start_offset"] * samples_per_frame, word["end_offset"] * samples_per_frame
        words.append(Word(word["word"], start / RATE, end / RATE))
    return Transcript(best.text, words=tuple(words))
