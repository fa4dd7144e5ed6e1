"""The `transformers` engine and its options: Whisper, CTC models, and Qwen3-ASR as transformers 5 has it."""

from pathlib import Path
from typing import Annotated, Any

from packaging.version import Version
from pydantic import Field

from asrsnap.engines.protocol import ADDED, Count
from asrsnap.engines.torch.base import TorchEngine, TorchOptions, TorchRecognizer
from asrsnap.engines.torch.checkpoints import Architecture, UnusableCheckpoint, architecture_of, read_config
from asrsnap.settings.params import Model
from asrsnap.wording import quoted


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


class TransformersEngine(TorchEngine):
    options_type = TransformersOptions
    options: TransformersOptions
    libraries: tuple[str, ...] = ("transformers", "tokenizers", "torch", "flash-attn")
    needs = "transformers"
    scores = True

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.confirms = self.options.greedy and not self.options.timestamps
        if self.options.temperature:
            self.batch_size = 1  # in a batch, a clip's random draws would depend on its neighbours
        if self.options.language_model:
            self.libraries += ("pyctcdecode", "kenlm")

    def make_recognizer(self, device: str) -> TorchRecognizer:
        folder = self.checkpoints[0].folder()
        config = read_config(folder)
        match architecture_of(config):
            case Architecture.WHISPER:
                return self._whisper(folder, device)
            case Architecture.QWEN_NATIVE:
                return self._qwen(folder, device)
            case Architecture.QWEN_ASR:
                raise UnusableCheckpoint(
                    "is saved for the qwen-asr package. Set `engine: qwen`, or name a checkpoint that is saved for "
                    "transformers, such as Qwen/Qwen3-ASR-0.6B-hf."
                )
            case Architecture.OTHER:
                return self._ctc(str(config.get("model_type")), device)

    def _whisper(self, folder: Path, device: str) -> TorchRecognizer:
        self._refuse_ctc_options()
        from asrsnap.engines.torch.whisper import Whisper

        return Whisper(folder, device, self.options)

    def _qwen(self, folder: Path, device: str) -> TorchRecognizer:
        self._refuse_ctc_options()
        if self.options.timestamps:
            raise self.error("options.timestamps", "Qwen3-ASR gives word times only with `engine: qwen`.")
        import transformers

        # 5.13 and 5.14 load it too, but drop the context in silence and take a forced language only as a hint.
        if Version(transformers.__version__) < Version("5.15"):
            raise UnusableCheckpoint(
                f"needs transformers 5.15 or later, and this is {transformers.__version__}. Run "
                "`pip install --upgrade transformers`, in an environment without qwen-asr."
            )
        from asrsnap.engines.torch.qwen_native import NativeQwen

        return NativeQwen(folder, device, self.options)

    def _ctc(self, model_type: str, device: str) -> TorchRecognizer:
        from transformers.models.auto.modeling_auto import MODEL_FOR_CTC_MAPPING_NAMES

        if model_type not in MODEL_FOR_CTC_MAPPING_NAMES:
            raise UnusableCheckpoint(
                f"is a {quoted(model_type)} model, and this engine runs Whisper, Qwen3-ASR and CTC models. Call it "
                "from a function of your own, with `engine: python`."
            )
        if not self.options.greedy or self.options.max_new_tokens:
            raise self.error("options", "a CTC model has no beams, temperature, token limit or `generate`.")
        from asrsnap.engines.torch.ctc import Ctc

        return Ctc(self.checkpoints[0], device, self.options)

    def _refuse_ctc_options(self) -> None:
        if self.options.language_model or self.options.target_lang:
            raise self.error("options", "only a CTC model has `language_model` or `target_lang`.")
