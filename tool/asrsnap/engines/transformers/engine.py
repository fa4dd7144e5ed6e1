"""The `transformers` engine: Whisper and CTC models."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from asrsnap.engines.local.engine import LocalEngine, LocalOptions, Recognizer
from asrsnap.engines.protocol import Count
from asrsnap.settings.params import Model


class TransformersOptions(LocalOptions):
    max_new_tokens: Count | None = None
    num_beams: Count = 1
    temperature: Annotated[float, Field(ge=0)] = 0.0
    generate: dict[str, Any] = Field(default_factory=dict)  # passed to Whisper's `generate`

    @property
    def greedy(self) -> bool:
        return self.num_beams == 1 and not self.temperature and not self.generate


class TransformersEngine(LocalEngine):
    options_type = TransformersOptions
    options: TransformersOptions
    libraries = ("transformers", "tokenizers", "torch", "flash-attn")
    needs = "transformers"

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.confirms = self.options.greedy and not self.options.timestamps
        if self.options.temperature:
            self.batch_size = 1  # in a batch, a clip's random draws would depend on its neighbours

    def recognizer(self, folders: list[Path], device: str) -> Recognizer:
        from transformers import AutoConfig

        if AutoConfig.from_pretrained(folders[0]).model_type == "whisper":
            from asrsnap.engines.transformers.whisper import WhisperRecognizer

            return WhisperRecognizer(folders[0], device, self.options)
        from asrsnap.engines.transformers.ctc import CtcRecognizer

        if not self.options.greedy or self.options.max_new_tokens:
            raise self.error("options", "a CTC model has no beams, temperature, token limit or `generate`.")
        return CtcRecognizer(folders[0], device, self.options)
