"""CTC models such as wav2vec2, MMS and Parakeet: their frames, vocabularies, word times and language model."""

import json
import logging
from collections.abc import Collection, Generator, Sequence
from functools import cached_property
from importlib.util import find_spec
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

from asrsnap.audio.decoders import Samples
from asrsnap.audio.samples import RATE
from asrsnap.engines.base import ClipError, Outcome, Request
from asrsnap.engines.torch.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.torch.options import TransformersOptions
from asrsnap.engines.torch.recognizer import PLACES, TorchRecognizer, load_model
from asrsnap.languages import reported_language
from asrsnap.records.transcript import Recognition, Transcript, Word, with_log_probs
from asrsnap.wording import quoted, suggestion

_CHUNK_SAMPLES = 30 * RATE  # attention over a whole long recording would not fit in memory
_OVERLAP_SAMPLES = 5 * RATE  # at each inner edge of a chunk: the model is given it, but its frames are dropped
_PROBE_SAMPLES = 20_480  # a whole number of frames, if a frame is 10, 20, 40 or 80 ms
_STARTS_A_WORD = "▁"  # SentencePiece's mark


class Ctc(TorchRecognizer):
    def __init__(self, checkpoint: Checkpoint, device: str, options: TransformersOptions) -> None:
        self._checkpoint = checkpoint
        self._folder = folder = checkpoint.folder()
        self._options = options
        self._language_model = _load_language_model(checkpoint, options.language_model)
        self.model = load_model(AutoModelForCTC, folder, device, options)
        self._feature_extractor = AutoFeatureExtractor.from_pretrained(folder)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)

        # MMS has a vocabulary and an adapter for each language, which it calls targets.
        vocabulary = json.loads((folder / "vocab.json").read_bytes()) if (folder / "vocab.json").is_file() else {}
        self._targets = [name for name, entry in vocabulary.items() if isinstance(entry, dict)]
        self._own_target = self._target = getattr(self._tokenizer, "target_lang", None)
        if (chosen := options.target_lang) and chosen not in self._targets:
            hint = suggestion(chosen, self._targets) if self._targets else "Leave `options.target_lang` out."
            raise UnusableCheckpoint(f"has no vocabulary for {quoted(chosen)}. {hint}")

    def group_of(self, request: Request) -> None:
        """One at a time: many of these models take no attention mask, so padding would change their text."""

    def recognize(self, requests: Sequence[Request]) -> list[Outcome]:
        (request,) = requests
        try:
            self._switch_to(request.language)
        except ClipError as error:
            return [error.failure]
        logits = self._logits(request.samples)
        recognition = Recognition(self._transcript(logits))
        if not request.text_to_score or len(request.samples) > _CHUNK_SAMPLES:
            return [recognition]
        texts = [request.text_to_score.text, recognition.transcript.text]
        return [with_log_probs(recognition, self._log_probs(logits, texts))]

    def _switch_to(self, language: str) -> None:
        """Take up a clip's forced language, or else the checkpoint's own. A model with one vocabulary ignores it."""
        if not self._targets:
            return
        target = self._options.target_lang or (_target_for(language, self._targets) if language else self._own_target)
        if target == self._target:
            return
        if not any(self._folder.glob(f"adapter.{target}.*")):
            self._checkpoint.fetch(f"adapter.{target}.*")
        self.model.load_adapter(target)
        self.model.to(self.model.device, self.model.dtype)  # a vocabulary of another size brings a new output layer
        self._tokenizer = AutoTokenizer.from_pretrained(self._folder, target_lang=target)
        self._target = target

    @cached_property
    def _samples_per_frame(self) -> int:
        """Measured, since the architectures state it in different units, or not at all."""
        noise = np.random.default_rng(0).normal(0, 0.1, 2 * _PROBE_SAMPLES).astype(np.float32)
        more_frames = len(self._of_chunk(noise)) - len(self._of_chunk(noise[:_PROBE_SAMPLES]))
        return round(_PROBE_SAMPLES / more_frames)

    def _logits(self, samples: Samples) -> torch.Tensor:
        """A row for each frame. Long audio is cut as the library's pipeline cuts it, which not every model can use."""
        if len(samples) <= _CHUNK_SAMPLES:
            return self._of_chunk(samples)
        frame = self._samples_per_frame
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
        inputs = inputs.to(self.model.device).to(self.model.dtype)
        output = self.model(inputs[self.model.main_input_name], attention_mask=inputs["attention_mask"])
        return output.logits[0].float().cpu()

    def _transcript(self, logits: torch.Tensor) -> Transcript:
        if self._language_model:
            best = self._language_model.decode(logits.numpy(), output_word_offsets=True)
            text = best.text
            spans = ((one["word"], one["start_offset"], one["end_offset"]) for one in best.word_offsets)
        else:
            tokens = logits.argmax(dim=1).tolist()
            # The blank is a special token, and skipping it too early would merge the two letters of "ll".
            text, spans = self._tokenizer.decode(tokens, skip_special_tokens=False), self._word_spans(tokens)
        if not self._options.timestamps:
            return Transcript(text)
        frame = self._samples_per_frame
        words = tuple(Word(word, start * frame / RATE, end * frame / RATE) for word, start, end in spans)
        return Transcript(text, words=words)

    def _word_spans(self, best_tokens: Sequence[int]) -> Generator[tuple[str, int, int]]:
        """Each word, with its first frame and the one after its last."""
        words: list[list[int]] = [[]]  # the frames of each
        for token, frames in groupby(range(len(best_tokens)), key=best_tokens.__getitem__):
            if token == self._delimiter or self._tokenizer.convert_ids_to_tokens(token).startswith(_STARTS_A_WORD):
                words.append([])
            if token not in (self._delimiter, self._tokenizer.pad_token_id):
                words[-1] += frames
        for word in filter(None, words):
            start, end = word[0], word[-1] + 1
            tokens = [token for token, _ in groupby(best_tokens[start:end]) if token != self._tokenizer.pad_token_id]
            if text := self._tokenizer.decode(tokens, group_tokens=False).strip():
                yield text, start, end

    @property
    def _delimiter(self) -> int | None:
        """The token between words, in a vocabulary of letters. One of word pieces has none."""
        return getattr(self._tokenizer, "word_delimiter_token_id", None)

    def _log_probs(self, logits: torch.Tensor, texts: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """By text, leaving out one that the model cannot spell."""
        frames = logits.double().log_softmax(dim=1).numpy()
        blank, delimiter = self._tokenizer.pad_token_id, self._delimiter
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


def ctc_log_probs(
    frames: NDArray[np.float64], tokens: Sequence[int], *, blank: int, delimiter: int | None = None
) -> tuple[float, ...] | None:
    """A value for each token, and one for ending there. None if there are too few frames to spell the text.

    A CTC model scores frames, not tokens, and which frame a token falls on moves with a shift of a few milliseconds. So
    a token is given its probability of coming next after the tokens before it, summed over every alignment: the
    probability that the output starts with the text up to this token, over that of starting with the text before it.

    `frames` holds a row of log-probabilities for each frame. A word delimiter before the first token or after the
    last is stripped from a transcript, so there it counts as a blank.
    """
    ids = np.asarray(tokens, dtype=int)
    at_the_edges = frames[:, blank] if delimiter is None else np.logaddexp(frames[:, blank], frames[:, delimiter])
    repeats = np.flatnonzero(ids[1:] == ids[:-1]) + 1  # a token that equals the one before needs a blank between

    # Entry k is the log-probability that the frames so far spell the first k tokens, and end on a token or a blank.
    on_token = np.full(len(ids) + 1, -np.inf)
    on_blank = np.full(len(ids) + 1, -np.inf)
    on_blank[0] = 0.0
    starts_with = np.full(len(ids), -np.inf)  # for each token, that the output starts with the text up to it

    for frame, edge in zip(frames, at_the_edges, strict=True):
        spelled = np.logaddexp(on_token, on_blank)
        ready = spelled[:-1].copy()
        ready[repeats] = on_blank[repeats]
        begins_here = ready + frame[ids]
        starts_with = np.logaddexp(starts_with, begins_here)
        on_token[1:] = np.logaddexp(on_token[1:] + frame[ids], begins_here)
        on_blank = spelled + frame[blank]
        on_blank[[0, -1]] = spelled[[0, -1]] + edge

    whole_text = np.logaddexp(on_token[-1], on_blank[-1])
    if not np.isfinite(whole_text):
        return None
    steps = np.diff([0.0, *starts_with, whole_text])
    return tuple(round(step, PLACES) for step in steps.tolist())


def _target_for(language: str, targets: Collection[str]) -> str:
    """MMS's name for a language: `fra` for fr. Some names add a script or a dialect, as `srp-script_latin` does."""
    matching = sorted(target for target in targets if reported_language(target.partition("-")[0]) == language)
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise ClipError(f"this model has {' and '.join(matching)}. Choose one with `options.target_lang`")
    raise ClipError(f"this model has no vocabulary for {language}. Name one with `options.target_lang`")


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
