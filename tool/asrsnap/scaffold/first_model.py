"""The `models:` section that `init` writes."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.validation import validate
from asrsnap.settings.params import Model

NAME = "main"
DEFAULT_ENGINE = "qwen"

_DEFAULT_SOURCES = {"qwen": "Qwen/Qwen3-ASR-0.6B", "transformers": "openai/whisper-base"}
_DEFAULT_OPTIONS = {"qwen": {"dtype": "float32"}}
_EXAMPLE_SOURCES = {
    "openai": "http://localhost:8000/v1",
    "python": "my_module:transcribe",
    "command": '"my-recognizer {audio}"',
    "file": "transcripts.jsonl",
}
_PIN_IT = "# A model from the Hugging Face Hub can be pinned: add `revision:` with a commit, beside `source:`.\n"


def first_model(root: Path, *, engine: str | None, source: str | None, options: Mapping[str, Any]) -> Model:
    """A model's entry, with the engine's defaults filled in, and checked as the engine will check it."""
    engine = engine or DEFAULT_ENGINE
    source = source or _DEFAULT_SOURCES.get(engine)
    if not source and engine in _EXAMPLE_SOURCES:
        raise AsrsnapError(f"--engine {engine} needs a source, such as: --source {_EXAMPLE_SOURCES[engine]}")
    entry = {"engine": engine, "source": source or "(none)", "options": {**_DEFAULT_OPTIONS.get(engine, {}), **options}}
    model = validate(Model, entry, "the model")
    try:
        make_engine(NAME, model, root)
    except AsrsnapError as error:
        raise AsrsnapError(f"{str(error).removeprefix(f'params.yaml, models.{NAME}.')} Nothing was written.") from None
    if not source:
        raise AsrsnapError(f"--engine {engine} needs a --source.")
    return model


def render_models(model: Model) -> str:
    """The section as YAML."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 2**20  # a command line stays on one line
    yaml.dump({"models": {NAME: model.model_dump(exclude_defaults=True)}}, text)
    return (_PIN_IT if model.engine in _DEFAULT_SOURCES else "") + text.getvalue()
