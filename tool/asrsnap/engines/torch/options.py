"""The options of the `qwen` and `transformers` engines."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from asrsnap.engines.base import ADDED, Count, ListeningOptions
from asrsnap.engines.live import LiveOptions
from asrsnap.settings import Text


class TorchOptions(ListeningOptions):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|(cuda|xpu)(:\d+)?)$")
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    attention: Literal["sdpa", "eager", "flash_attention_2"] = "sdpa"
    batch_size: Count = 8

    # The device's type is part of the model's identity. Which GPU of that type is used makes no difference.
    operational = frozenset({"device"})

    @property
    def chosen_attention(self) -> str | None:
        """The attention that the user asked for, if any.

        Left to itself, transformers takes sdpa where an architecture has it and eager where it does not. Asked for
        sdpa by name, it refuses to load w2v-BERT, WavLM and others.
        """
        return self.attention if "attention" in self.model_fields_set else None


class QwenLiveOptions(LiveOptions):
    step: Annotated[float, Field(ge=0.1, le=60)] = 2.0  # seconds of new audio after which the model runs again


class QwenOptions(TorchOptions):
    dtype: Literal["float32", "bfloat16", "float16", "auto"] = "float32"  # type: ignore[assignment]
    max_new_tokens: Count = 512
    backend: Literal["transformers", "vllm"] = "transformers"
    vllm: dict[str, Any] = Field(default_factory=dict)  # passed to vllm.LLM
    aligner: str = "Qwen/Qwen3-ForcedAligner-0.6B"
    aligner_revision: Text | None = None
    live: Annotated[QwenLiveOptions | None, ADDED] = None

    @model_validator(mode="before")
    @classmethod
    def _vllm_chooses_its_dtype(cls, written: Any) -> Any:
        """vLLM's own default has 16 bits, and that is what a team that serves with it runs."""
        if isinstance(written, dict) and written.get("backend") == "vllm":
            return {"dtype": "auto", **written}
        return written

    @property
    def chosen_attention(self) -> str:
        return self.attention  # Qwen3-ASR has every kind


class TransformersOptions(TorchOptions):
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
