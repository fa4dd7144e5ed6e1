"""From a model's entry in params.yaml to its engine."""

from importlib import import_module, metadata
from pathlib import Path

from asrsnap.engines.base import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.settings import Model
from asrsnap.wording import quoted, suggestion

ENTRY_POINTS = "asrsnap.engines"

# Each is module:class within this package, and is imported only when a model uses it.
BUILT_IN = {
    "qwen": "torch.engines:QwenEngine",
    "transformers": "torch.engines:TransformersEngine",
    "openai": "openai.engine:ServerEngine",
    "python": "python.engine:FunctionEngine",
    "command": "command:CommandEngine",
    "file": "file:FileEngine",
}
_FROM_ANOTHER_PACKAGE = "python.engine:InstalledEngine"


def make_engine(name: str, model: Model, root: Path) -> Engine:
    """The engine for the model of this name, with its options checked. Nothing is loaded yet."""
    known = BUILT_IN if model.engine in BUILT_IN else [*BUILT_IN, *metadata.entry_points(group=ENTRY_POINTS).names]
    if model.engine not in known:
        hint = suggestion(model.engine, known)
        raise AsrsnapError(f"params.yaml, models.{name}.engine: there is no engine {quoted(model.engine)}. {hint}")
    module, _, class_name = BUILT_IN.get(model.engine, _FROM_ANOTHER_PACKAGE).partition(":")
    engine_type: type[Engine] = getattr(import_module(f"asrsnap.engines.{module}"), class_name)
    return engine_type(name, model, root)
