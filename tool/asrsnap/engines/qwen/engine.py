"""The `qwen` engine: Qwen3-ASR through the qwen-asr package."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from asrsnap.engines.local.engine import LocalEngine, LocalOptions, Recognizer
from asrsnap.engines.local.weights import Checkpoint
from asrsnap.engines.protocol import Count, Digest, Identity, versions
from asrsnap.settings.params import Model, Text


class QwenOptions(LocalOptions):
    max_new_tokens: Count = 512
    backend: Literal["transformers", "vllm"] = "transformers"
    vllm: dict[str, Any] = Field(default_factory=dict)  # passed to vllm.LLM
    aligner: str = "Qwen/Qwen3-ForcedAligner-0.6B"
    aligner_revision: Text | None = None


class QwenEngine(LocalEngine):
    options_type = QwenOptions
    options: QwenOptions
    libraries = ("qwen-asr", "transformers", "tokenizers", "torch", "flash-attn")
    needs = "qwen_asr"

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        options = self.options
        if options.vllm and options.backend != "vllm":
            raise self.error("options.vllm", "these apply only with `backend: vllm`.")
        self.confirms = options.backend == "transformers" and not options.timestamps
        if options.timestamps:
            place = f"params.yaml, models.{name}.options.aligner"
            self.checkpoints.append(Checkpoint(options.aligner, options.aligner_revision, root, place))

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        identity = super().identify(digest, online=online)
        backend = versions("vllm") if self.options.backend == "vllm" else {}
        return replace(identity, libraries=identity.libraries | backend)

    def recognizer(self, folders: list[Path], device: str) -> Recognizer:
        from asrsnap.engines.qwen.recognizer import QwenRecognizer

        return QwenRecognizer(folders, device, self.options)
