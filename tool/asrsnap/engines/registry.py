"""From a model's entry in params.yaml to its engine."""

from importlib import import_module, metadata
from pathlib import Path

from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.settings.params import Model
from asrsnap.wording import quoted, suggestion

ENTRY_POINTS = "asrsnap.engines"
_BUILT_IN = {
    "qwen": "qwen.engine:QwenEngine",
    "transformers": "transformers.engine:TransformersEngine",
    "openai": "openai.engine:ServerEngine",
    "python": "python.engine:FunctionEngine",
    "file": "file.engine:FileEngine",
}


def make_engine(name: str, model: Model, root: Path) -> Engine:
    path = _BUILT_IN.get(model.engine)
    if not path:
        installed = metadata.entry_points(group=ENTRY_POINTS).names
        if model.engine not in installed:
            hint = suggestion(model.engine, [*_BUILT_IN, *installed])
            raise AsrsnapError(f"params.yaml, models.{name}.engine: there is no engine {quoted(model.engine)}. {hint}")
        path = "python.engine:InstalledEngine"
    module, _, kind = path.partition(":")
    engine: Engine = getattr(import_module(f"asrsnap.engines.{module}"), kind)(name, model, root)
    return engine
