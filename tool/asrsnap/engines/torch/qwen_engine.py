"""The `qwen` engine and its options: Qwen3-ASR through the qwen-asr package."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from asrsnap.engines.live import LiveOptions
from asrsnap.engines.protocol import ADDED, Count
from asrsnap.engines.torch.base import TorchEngine, TorchOptions, TorchRecognizer
from asrsnap.engines.torch.checkpoints import Architecture, Checkpoint, UnusableCheckpoint, architecture_of, read_config
from asrsnap.settings.params import Model, Text


class Backend(StrEnum):
    TRANSFORMERS = "transformers"
    VLLM = "vllm"


class QwenLiveOptions(LiveOptions):
    step: Annotated[float, Field(ge=0.1, le=60)] = 2.0  # seconds of new audio after which the model runs again


class QwenOptions(TorchOptions):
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


class QwenEngine(TorchEngine):
    options_type = QwenOptions
    options: QwenOptions
    libraries: tuple[str, ...] = ("qwen-asr", "transformers", "tokenizers", "torch", "flash-attn")
    needs = "qwen_asr"

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self._check_options()
        options = self.options
        self.scores = options.backend is Backend.TRANSFORMERS
        self.confirms = self.scores and not options.timestamps
        if options.backend is Backend.VLLM:
            self.libraries += ("vllm",)
        if options.live:
            self.batch_size = 1  # the package streams one clip at a time
        if options.timestamps:
            place = f"params.yaml, models.{name}.options.aligner"
            aligner = Checkpoint(source=options.aligner, revision=options.aligner_revision, root=root, place=place)
            self.checkpoints.append(aligner)

    def _check_options(self) -> None:
        options = self.options
        if options.live and options.timestamps:
            raise self.error("options.timestamps", "qwen-asr gives no word times while it streams. Leave it out.")
        if options.backend is Backend.VLLM:
            return
        if options.vllm:
            raise self.error("options.vllm", "these apply only with `backend: vllm`.")
        if options.live:
            raise self.error("options.live", "qwen-asr streams only through vLLM. Add `backend: vllm`.")
        if options.dtype == "auto":
            raise self.error("options.dtype", "`auto` applies only with `backend: vllm`. Name a dtype.")

    def make_recognizer(self, device: str) -> TorchRecognizer:
        folder = self.checkpoints[0].folder()
        architecture = architecture_of(read_config(folder))
        if architecture is Architecture.QWEN_NATIVE:
            raise UnusableCheckpoint(
                "is saved for transformers 5, which qwen-asr cannot read. Set `engine: transformers`."
            )
        if architecture is not Architecture.QWEN_ASR:
            raise UnusableCheckpoint("is not Qwen3-ASR. For Whisper or a CTC model, set `engine: transformers`.")
        aligner_folder = self.checkpoints[1].folder() if self.options.timestamps else None

        from asrsnap.engines.torch.qwen_package import PackageQwen, VllmQwen, load_aligner

        backend = VllmQwen if self.options.backend is Backend.VLLM else PackageQwen
        qwen = backend(folder, device, self.options)
        if aligner_folder:
            qwen.asr.forced_aligner = load_aligner(aligner_folder, device, self.options)
        return qwen
