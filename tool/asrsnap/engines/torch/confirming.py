"""Transcribing a batch with as little decoding as possible, and adding log-probabilities where they are asked for.

Forcing a text means feeding all of it to the decoder in one pass (teacher forcing). That gives each token's
log-probability, and shows whether greedy decoding would have chosen the same tokens. If it would, the text is
confirmed, and the clip need not be decoded.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from asrsnap.engines.base import Request
from asrsnap.records.transcript import Recognition, Transcript, with_log_probs

# One pass over a whole text adds numbers up in another order than decoding does, so a token's lead counts only if it
# is larger than rounding could undo. In logits; bfloat16 holds a logit near 30 to the nearest 0.125.
SAFE_MARGIN = {"float32": 0.01, "float16": 0.1, "bfloat16": 0.5}

# Generation settings that leave a greedy choice alone. With any other, only real decoding can tell the text.
_HARMLESS_SETTINGS = frozenset({
    "_from_model_config", "transformers_version", "bos_token_id", "eos_token_id", "pad_token_id", "max_length",
    "max_new_tokens", "use_cache", "temperature", "top_k", "top_p", "return_dict_in_generate", "output_attentions",
    "output_hidden_states",
})  # fmt: skip
# Settings that are harmless at these values. transformers 5 lists them when a checkpoint spells them out.
_NEUTRAL_SETTINGS = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}


class KnownText(NamedTuple):
    """A text to force for one clip of a batch."""

    row: int  # the clip's place in the batch
    text: str
    language: str  # as detected; empty if it was forced


class Tokenized(NamedTuple):
    known: KnownText
    opening: list[int]  # the special tokens before its text, such as its language
    text: list[int]

    @property
    def tokens(self) -> list[int]:
        return self.opening + self.text


class Forced(NamedTuple):
    """What one pass over a known text showed."""

    log_probs: tuple[float, ...]  # of each token and then of the end token
    confirmed: Recognition | None  # what decoding would give, if it is certain to give this text


class PreparedClips(Protocol):
    """Some clips, ready for a model that writes a token at a time."""

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        """Leaves out a text that the model could not have written, such as one that is too long for it."""

    def decode(self, rows: Sequence[int]) -> list[Recognition]: ...


def confirm_or_decode(batch: PreparedClips, requests: Sequence[Request]) -> list[Recognition]:
    """A recognition for each request: confirmed if it can be, and otherwise decoded."""
    forced: dict[KnownText, Forced] = {}

    def force(*by_row: dict[int, KnownText]) -> None:
        new = [known for texts in by_row for known in texts.values() if known not in forced]
        forced.update(batch.force(list(dict.fromkeys(new))) if new else {})

    to_confirm = _known(enumerate(request.text_to_confirm for request in requests))
    to_score = _known(enumerate(request.text_to_score for request in requests))
    force(to_confirm, to_score)
    results = {row: one for row, known in to_confirm.items() if known in forced and (one := forced[known].confirmed)}
    if undecided := [row for row in range(len(requests)) if row not in results]:
        results.update(zip(undecided, batch.decode(undecided), strict=True))

    own = _known((row, results[row].transcript) for row in to_score)
    force(own)
    for row in to_score:
        # Where only the language differs, the new one wins: its values are the ones that an update would store.
        log_probs = {known.text: forced[known].log_probs for known in (to_score[row], own[row]) if known in forced}
        results[row] = with_log_probs(results[row], log_probs)
    return [results[row] for row in range(len(requests))]


def _known(transcripts: Iterable[tuple[int, Transcript | None]]) -> dict[int, KnownText]:
    return {row: KnownText(row, one.text, one.language) for row, one in transcripts if one}


def is_plain_greedy(generation_config: Any, handled: Collection[str] = ()) -> bool:
    """Whether decoding simply takes the best token at each step, apart from the settings that the caller handles."""
    for name, value in generation_config.to_diff_dict().items():
        is_neutral = name in _NEUTRAL_SETTINGS and value == _NEUTRAL_SETTINGS[name]
        if not (is_neutral or name in _HARMLESS_SETTINGS or name in handled):
            return False
    return True
