"""Transcribing a batch with as little decoding as possible, and adding log-probabilities where they are asked for.

Forcing a text means feeding all of it to the decoder in one pass (teacher forcing). That gives each token's
log-probability, and shows whether greedy decoding would have chosen the same tokens. If it would, the text is
confirmed, and the clip need not be decoded.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Forced:
    """What one pass over a known text showed."""

    log_probs: tuple[float, ...]  # of each token and then of the end token; empty unless the clip is scored
    confirmed: Recognition | None  # what decoding would give, if it is certain to give this text


class PreparedClips(Protocol):
    """Some clips, ready for a model that writes a token at a time."""

    def force(self, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
        """Leaves out a text that the model could not have written, such as one that is too long for it."""

    def decode(self, rows: Sequence[int]) -> list[Recognition]: ...


def recognize(batch: PreparedClips, requests: Sequence[Request]) -> list[Recognition]:
    """A recognition for each request: confirmed if it can be, and otherwise decoded."""
    expected = {
        row: _known(row, request.text_to_confirm) for row, request in enumerate(requests) if request.text_to_confirm
    }
    scored = {row: _known(row, request.text_to_score) for row, request in enumerate(requests) if request.text_to_score}
    forced = _force(batch, [*expected.values(), *scored.values()])

    recognitions = _confirmed(expected, forced)
    undecided = [row for row in range(len(requests)) if row not in recognitions]
    if undecided:
        recognitions.update(zip(undecided, batch.decode(undecided), strict=True))

    own = {row: _known(row, recognitions[row].transcript) for row in scored}
    forced |= _force(batch, [known for known in own.values() if known not in forced])
    for row in scored:
        # Where only the language differs, the new one wins: its values are the ones that an update would store.
        log_probs = {known.text: forced[known].log_probs for known in (scored[row], own[row]) if known in forced}
        recognitions[row] = with_log_probs(recognitions[row], log_probs)
    return [recognitions[row] for row in range(len(requests))]


def is_plain_greedy(generation_config: Any, handled: Collection[str] = ()) -> bool:
    """Whether decoding simply takes the best token at each step, apart from the settings that the caller handles."""
    for name, value in generation_config.to_diff_dict().items():
        is_neutral = name in _NEUTRAL_SETTINGS and value == _NEUTRAL_SETTINGS[name]
        if not (is_neutral or name in _HARMLESS_SETTINGS or name in handled):
            return False
    return True


def _known(row: int, transcript: Transcript) -> KnownText:
    return KnownText(row, transcript.text, transcript.language)


def _force(batch: PreparedClips, texts: Sequence[KnownText]) -> dict[KnownText, Forced]:
    if not texts:
        return {}
    return batch.force(list(dict.fromkeys(texts)))


def _confirmed(expected: dict[int, KnownText], forced: dict[KnownText, Forced]) -> dict[int, Recognition]:
    recognitions = {}
    for row, known in expected.items():
        recognition = forced[known].confirmed if known in forced else None
        if recognition:
            recognitions[row] = recognition
    return recognitions
