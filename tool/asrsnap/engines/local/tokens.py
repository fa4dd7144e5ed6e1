"""Facts about generated tokens and generation settings that need no model library."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

PLACES = 4  # decimal places kept of a margin or a log-probability

# Generation settings that leave a greedy choice alone. With any other, only real decoding can tell the text.
_HARMLESS_SETTINGS = frozenset({
    "_from_model_config", "transformers_version", "bos_token_id", "eos_token_id", "pad_token_id", "max_length",
    "max_new_tokens", "use_cache", "temperature", "top_k", "top_p", "return_dict_in_generate", "output_attentions",
    "output_hidden_states",
})  # fmt: skip
# Settings that are harmless at these values. transformers 5 lists them when a checkpoint spells them out.
_NEUTRAL_SETTINGS = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0}


class Reply(NamedTuple):
    """What a decoder generated for one clip."""

    tokens: list[int]  # without the end token
    ended: bool  # False if it was stopped by the token limit

    @property
    def steps(self) -> int:
        return len(self.tokens) + 1 if self.ended else len(self.tokens)


def until_end(generated: Sequence[int], end_tokens: Collection[int]) -> Reply:
    """The tokens before the first end token. What follows it is padding."""
    for place, token in enumerate(generated):
        if token in end_tokens:
            return Reply(list(generated[:place]), ended=True)
    return Reply(list(generated), ended=False)


def is_plain_greedy(generation_config: Any, handled: Collection[str] = ()) -> bool:
    """Whether decoding simply takes the best token at each step, apart from the settings that the caller handles."""
    for name, value in generation_config.to_diff_dict().items():
        is_neutral = name in _NEUTRAL_SETTINGS and value == _NEUTRAL_SETTINGS[name]
        if not (is_neutral or name in _HARMLESS_SETTINGS or name in handled):
            return False
    return True
