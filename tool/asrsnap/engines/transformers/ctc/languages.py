"""Switching a multilingual CTC model between its languages. MMS has a vocabulary and an adapter for each."""

import json
from collections.abc import Collection
from typing import Any

from transformers import AutoTokenizer

from asrsnap.engines.local.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.languages import reported_language
from asrsnap.wording import quoted, suggestion


class NoSuchLanguage(Exception):
    """The model cannot be set to a clip's language. The message is the reason for that clip's failure."""


class Languages:
    """A model with one vocabulary has nothing to switch, and ignores the language."""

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
        target = self._chosen or (target_for(language, self._targets) if language else self._default)
        if target == self._current:
            return
        adapter = f"adapter.{target}.*"
        if not any(self._folder.glob(adapter)):
            self._checkpoint.fetch(adapter)
        self._model.load_adapter(target)
        self._model.to(self._model.device, self._model.dtype)  # a vocabulary of another size brings a new output layer
        self.tokenizer = AutoTokenizer.from_pretrained(self._folder, target_lang=target)
        self._current = target


def target_for(language: str, targets: Collection[str]) -> str:
    """MMS's name for a language: `fra` for fr. Some names add a script or a dialect, as `srp-script_latin` does."""
    matching = sorted(target for target in targets if reported_language(target.partition("-")[0]) == language)
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise NoSuchLanguage(f"this model has {' and '.join(matching)}. Choose one with `options.target_lang`")
    raise NoSuchLanguage(f"this model has no vocabulary for {language}. Name one with `options.target_lang`")
