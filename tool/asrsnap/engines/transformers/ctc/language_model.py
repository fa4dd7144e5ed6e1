"""Decoding a CTC model with the n-gram language model that its checkpoint brings."""

import logging
from importlib.util import find_spec
from typing import Any

import torch

from asrsnap.corpus.audio import RATE
from asrsnap.engines.local.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.records.transcript import Transcript, Word
from asrsnap.wording import quoted


def load_language_model(checkpoint: Checkpoint, wanted: bool | None) -> Any | None:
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


def beam_transcript(processor: Any, logits: torch.Tensor, *, samples_per_frame: int | None) -> Transcript:
    """With word times, if the length of a frame is given."""
    best = processor.decode(logits.numpy(), output_word_offsets=True)
    if not samples_per_frame:
        return Transcript(best.text)
    words = []
    for word in best.word_offsets:
        start, end = word["start_offset"] * samples_per_frame, word["end_offset"] * samples_per_frame
        words.append(Word(word["word"], start / RATE, end / RATE))
    return Transcript(best.text, words=tuple(words))
