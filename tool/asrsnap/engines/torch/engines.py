"""The two engines. Each checks its options and its checkpoint, and picks the module that runs the model."""

from pathlib import Path

from packaging.version import Version

from asrsnap.engines.torch.base import TorchEngine, TorchRecognizer
from asrsnap.engines.torch.checkpoints import Architecture, Checkpoint, UnusableCheckpoint, architecture_of, read_config
from asrsnap.engines.torch.options import Backend, QwenOptions, TransformersOptions
from asrsnap.settings import Model
from asrsnap.wording import quoted


class QwenEngine(TorchEngine):
    """Qwen3-ASR through the qwen-asr package."""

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


class TransformersEngine(TorchEngine):
    """Whisper, CTC models, and Qwen3-ASR as transformers 5 has it."""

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
