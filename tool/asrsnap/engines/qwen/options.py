"""The options of the `qwen` engine."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from asrsnap.engines.live import LiveOptions
from asrsnap.engines.local.options import LocalOptions
from asrsnap.engines.protocol import ADDED, Count
from asrsnap.settings.params import Text


class Backend(StrEnum):
    TRANSFORMERS = "transformers"
    VLLM = "vllm"


class QwenLiveOptions(LiveOptions):
    step: Annotated[float, Field(ge=0.1, le=60)] = 2.0  # seconds of new audio after which the model runs again


class QwenOptions(LocalOptions):
    dtype: Literal["float32", "bfloat16", "float16", "auto"] = "float32"  # type: ignore[assignment]
    max_new_tokens: Count = 512
    backend: Annotated[Backend, Field(strict=False)] = Backend.TRANSFORMERS
    vllm: dict[str, Any] = Field(default_factory=dict)  # passed to vllm.LLM
    aligner: str = "Qwen/Qwen3-ForcedAligner-0.6B"
    aligner_revision: Text | None = None
    live: Annotated[QwenLiveOptions | None, ADDED] = None

    @model_validator(mode="before")
    @classmethod
    def _vllm_chooses_its_dtype(cls, written: Any) -> Any:
        """vLLM's own default has 16 bits, and that is what a team that serves with it runs."""
        if isinstance(written, dict) and written.get("backend") == Backend.VLLM:
            return {"dtype": "auto", **written}
        return written

    @property
    def chosen_attention(self) -> str:
        return self.attention  # Qwen3-ASR has every kind
