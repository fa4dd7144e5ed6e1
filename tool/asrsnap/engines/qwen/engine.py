"""The `qwen` engine: Qwen3-ASR through the qwen-asr package."""

from dataclasses import replace
from pathlib import Path

from asrsnap.engines.local.architectures import Architecture, architecture_of, read_config
from asrsnap.engines.local.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.local.engine import LocalEngine, Recognizer
from asrsnap.engines.protocol import Digest, Identity, versions
from asrsnap.engines.qwen.options import Backend, QwenOptions
from asrsnap.settings.params import Model


class QwenEngine(LocalEngine):
    options_type = QwenOptions
    options: QwenOptions
    libraries = ("qwen-asr", "transformers", "tokenizers", "torch", "flash-attn")
    needs = "qwen_asr"

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self._check_options()
        options = self.options
        self.scores = options.backend is Backend.TRANSFORMERS
        self.confirms = self.scores and not options.timestamps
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

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        identity = super().identify(digest, online=online)
        if self.options.backend is Backend.VLLM:
            return replace(identity, libraries=identity.libraries | versions("vllm"))
        return identity

    def make_recognizer(self, device: str) -> Recognizer:
        folder = self.checkpoints[0].folder()
        architecture = architecture_of(read_config(folder))
        if architecture is Architecture.QWEN_NATIVE:
            raise UnusableCheckpoint(
                "is saved for transformers 5, which qwen-asr cannot read. Set `engine: transformers`."
            )
        if architecture is not Architecture.QWEN_ASR:
            raise UnusableCheckpoint("is not Qwen3-ASR. For Whisper or a CTC model, set `engine: transformers`.")
        aligner_folder = self.checkpoints[1].folder() if self.options.timestamps else None

        from asrsnap.engines.qwen.loading import load_package
        from asrsnap.engines.qwen.recognizer import QwenRecognizer

        asr = load_package(folder, device, self.options, aligner_folder=aligner_folder)
        return QwenRecognizer(asr, self.options)
