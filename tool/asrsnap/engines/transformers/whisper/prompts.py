"""Whisper's special tokens, which tell the decoder the language and the task before it writes any text."""

from collections.abc import Sequence
from typing import Any

import regex
from transformers.models.whisper.tokenization_whisper import LANGUAGES, TASK_IDS, TO_LANGUAGE_CODE

from asrsnap.languages import reported_language

_SMALLEST_MULTILINGUAL_VOCABULARY = 51865
_NO_LENGTH_GIVEN = (20, None)  # the defaults of transformers 4 and 5
# Whisper opens its text with a space, except in scripts that are written without spaces.
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Myanmar}]")


def complete_generation_config(model: Any, tokenizer: Any) -> None:
    """Fill in, from the tokenizer, what a checkpoint lacks if it has an old generation_config.json or none."""
    vocabulary = tokenizer.get_vocab()
    lists_languages = bool(getattr(model.generation_config, "lang_to_id", None))
    is_multilingual = lists_languages or model.config.vocab_size >= _SMALLEST_MULTILINGUAL_VOCABULARY
    settings = {
        "is_multilingual": is_multilingual,
        "no_timestamps_token_id": vocabulary.get("<|notimestamps|>"),
        "prev_sot_token_id": vocabulary.get("<|startofprev|>"),
    }
    if is_multilingual:
        names = [f"<|{code}|>" for code in LANGUAGES]
        settings["lang_to_id"] = {name: vocabulary[name] for name in names if name in vocabulary}
        settings["task_to_id"] = {task: vocabulary.get(f"<|{task}|>") for task in TASK_IDS}
    for name, value in settings.items():
        if getattr(model.generation_config, name, None) is None:
            setattr(model.generation_config, name, value)
    if model.generation_config.max_length in _NO_LENGTH_GIVEN:
        model.generation_config.max_length = model.config.max_target_positions


class Prompts:
    """The special tokens of one checkpoint. Languages go by asrsnap's codes."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._config = config = model.generation_config
        self.end: int = tokenizer.eos_token_id  # every token above it is special
        tokens = config.lang_to_id if config.is_multilingual else {}
        self._whisper_codes = {_our_code(name): name.strip("<|>") for name in tokens}
        self.language_tokens: dict[str, int] = {_our_code(name): token for name, token in tokens.items()}
        self._languages = {token: language for language, token in self.language_tokens.items()}

        # A fine-tuned checkpoint may fix its language and its task. Older ones do it with forced tokens.
        forced = _forced_tokens(model)
        self.own_language = self._own_language(forced)  # empty if it is detected
        self.task = self._own_task(forced)

    def _own_language(self, forced: Sequence[int]) -> str:
        name = getattr(self._config, "language", None)
        if name and self.language_tokens:
            return _our_code(TO_LANGUAGE_CODE.get(name.lower(), name))
        return next((self._languages[token] for token in forced if token in self._languages), "")

    def _own_task(self, forced: Sequence[int]) -> str:
        if self.language_tokens and self._config.task_to_id.get("translate") in forced:
            return "translate"
        return getattr(self._config, "task", None) or "transcribe"

    def knows(self, language: str) -> bool:
        return language in self.language_tokens if self.language_tokens else language == "en"

    def language_of(self, token: int) -> str:
        return self._languages[token]

    def english_name(self, language: str) -> str:
        """As the tokenizer wants it when it splits tokens into words."""
        name: str = LANGUAGES[self._whisper_codes.get(language, "en")]
        return name

    def generate_settings(self, languages: Sequence[str]) -> dict[str, Any]:
        """How to tell `generate` each clip's language. An English-only checkpoint refuses to be told."""
        if not self.language_tokens:
            return {}
        return {"language": [f"<|{self._whisper_codes[language]}|>" for language in languages], "task": self.task}

    def opening(self, language: str, context: str) -> list[int]:
        """The tokens from which `generate` would start."""
        tokens = self._tokenizer.get_prompt_ids(context).tolist() if context else []
        tokens.append(self._config.decoder_start_token_id)
        if self.language_tokens:
            tokens += [self.language_tokens[language], self._config.task_to_id[self.task]]
        return [*tokens, self._config.no_timestamps_token_id]

    def after_opening(self, sequence: list[int]) -> list[int]:
        """The part of a sequence from `generate` that the model wrote."""
        place = sequence.index(self._config.decoder_start_token_id)
        while place < len(sequence) and self.end < sequence[place] <= self._config.no_timestamps_token_id:
            place += 1
        return sequence[place:]

    def tokens_of(self, text: str) -> list[int]:
        """A text as Whisper usually writes it. Only the text decides, so that log-probabilities always line up."""
        space = "" if _UNSPACED_SCRIPT.search(text) or not text else " "
        tokens: list[int] = self._tokenizer.encode(space + text, add_special_tokens=False)
        return tokens

    def text_of(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(tokens, skip_special_tokens=True)
        return text.strip()


def _our_code(name: str) -> str:
    return reported_language(name.strip("<|>"))


def _forced_tokens(model: Any) -> list[int]:
    """The tokens of `forced_decoder_ids`, which the library ignores if `language` or `task` is set."""
    config = model.generation_config
    if getattr(config, "language", None) or getattr(config, "task", None):
        return []
    pairs = getattr(config, "forced_decoder_ids", None)
    if pairs is None:
        pairs = getattr(model.config, "forced_decoder_ids", None)
    return [token for _, token in pairs or () if token is not None]
