"""The options of the `transformers` engine."""

from typing import Annotated, Any

from pydantic import Field

from asrsnap.engines.local.options import LocalOptions
from asrsnap.engines.protocol import ADDED, Count


class TransformersOptions(LocalOptions):
    max_new_tokens: Count | None = None
    num_beams: Count = 1
    temperature: Annotated[float, Field(ge=0)] = 0.0
    generate: dict[str, Any] = Field(default_factory=dict)  # passed to the model's `generate`
    # MMS's own name for a language, for when `language` cannot tell the script or dialect.
    target_lang: Annotated[str | None, ADDED] = None
    # Whether a CTC model is decoded with the n-gram model in its checkpoint. If unset it is not, with a warning.
    language_model: Annotated[bool | None, ADDED] = None

    @property
    def greedy(self) -> bool:
        return self.num_beams == 1 and not self.temperature and not self.generate
