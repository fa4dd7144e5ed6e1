"""The options of every engine that loads a torch model."""

from typing import Literal

from pydantic import Field

from asrsnap.engines.protocol import Count, ListeningOptions


class LocalOptions(ListeningOptions):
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
