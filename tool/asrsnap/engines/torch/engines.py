"""The two engines. Each checks its options and its checkpoint, and picks the module that runs the model."""

import gc
import platform
import runpy
import sys
from abc import abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from packaging.version import Version

from asrsnap.cores import visible_gpus
from asrsnap.engines.base import Digest, Engine, Outcome, Request, versions
from asrsnap.engines.torch.checkpoints import QWEN_NATIVE, QWEN_PACKAGE, Checkpoint, UnusableCheckpoint
from asrsnap.engines.torch.options import QwenOptions, TorchOptions, TransformersOptions
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.settings import Model
from asrsnap.wording import cause, quoted

if TYPE_CHECKING:
    from asrsnap.engines.torch.recognizer import TorchRecognizer


class TorchEngine(Engine):
    options: TorchOptions
    libraries: tuple[str, ...]  # the distributions whose versions can change a transcript, the main one first
    needs: ClassVar[str]  # the module without which it cannot run

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.batch_size = self.options.batch_size
        place = f"params.yaml, models.{name}.source"
        self.checkpoints = [Checkpoint(model.source, model.revision, root, place)]
        self.recognizer: TorchRecognizer | None = None

    @abstractmethod
    def make_recognizer(self, device: str) -> "TorchRecognizer": ...

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        if online and not (find_spec(self.needs) and find_spec("torch")):
            advice = f"Install asrsnap's `{self.model.engine}` extra, or run `pip install torch {self.libraries[0]}`."
            raise self.error("engine", f"its libraries are not installed. {advice}")
        weights = "+".join(checkpoint.fingerprint(digest, online=online) for checkpoint in self.checkpoints)
        device_type = choose_device(self.options.device).partition(":")[0]
        return self.provenance_with(weights, device=device_type, libraries=versions(*self.libraries))

    def project_files(self) -> list[Path]:
        return [path for checkpoint in self.checkpoints for path in checkpoint.project_files()]

    def load(self) -> None:
        device = choose_device(self.options.device)
        source = quoted(self.model.source)
        try:
            import transformers

            transformers.logging.set_verbosity_error()
            if not sys.stderr.isatty():
                transformers.logging.disable_progress_bar()  # version 5 draws one for the weights, even into a log
            self.recognizer = self.make_recognizer(device)
        except AsrsnapError:
            raise
        except UnusableCheckpoint as error:
            raise self.error("source", f"{source} {error}") from None
        except Exception as error:
            raise self.error("source", f"{source} did not load on {device}. {cause(error)}") from None

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        assert self.recognizer, "load() comes first"
        return self.recognizer(requests)

    def gpu(self) -> tuple[str, int] | None:
        device = choose_device(self.options.device)
        if not device.startswith("cuda"):
            return None
        import torch

        return torch.cuda.get_device_name(device), torch.cuda.max_memory_allocated(device)

    def close(self) -> None:
        self.recognizer = None
        gc.collect()
        if "torch" in sys.modules:
            sys.modules["torch"].cuda.empty_cache()


class QwenEngine(TorchEngine):
    """Qwen3-ASR through the qwen-asr package."""

    options_type = QwenOptions
    options: QwenOptions
    libraries: tuple[str, ...] = ("qwen-asr", "transformers", "tokenizers", "torch", "flash-attn")
    needs = "qwen_asr"

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        options = self.options
        if options.live and options.timestamps:
            raise self.error("options.timestamps", "qwen-asr gives no word times while it streams. Leave it out.")
        if options.backend == "vllm":
            self.libraries += ("vllm",)
        elif options.vllm:
            raise self.error("options.vllm", "these apply only with `backend: vllm`.")
        elif options.live:
            raise self.error("options.live", "qwen-asr streams only through vLLM. Add `backend: vllm`.")
        elif options.dtype == "auto":
            raise self.error("options.dtype", "`auto` applies only with `backend: vllm`. Name a dtype.")
        self.scores = options.backend == "transformers"
        self.confirms = self.scores and not options.timestamps
        if options.live:
            self.batch_size = 1  # the package streams one clip at a time
        if options.timestamps:
            place = f"params.yaml, models.{name}.options.aligner"
            self.checkpoints.append(Checkpoint(options.aligner, options.aligner_revision, root, place))

    def make_recognizer(self, device: str) -> "TorchRecognizer":
        architecture = self.checkpoints[0].architecture()
        if architecture == QWEN_NATIVE:
            raise UnusableCheckpoint(
                "is saved for transformers 5, which qwen-asr cannot read. Set `engine: transformers`."
            )
        if architecture != QWEN_PACKAGE:
            raise UnusableCheckpoint("is not Qwen3-ASR. For Whisper or a CTC model, set `engine: transformers`.")
        aligner_folder = self.checkpoints[1].folder() if self.options.timestamps else None

        from asrsnap.engines.torch.qwen_package import PackageQwen, VllmQwen, load_aligner

        backend = VllmQwen if self.options.backend == "vllm" else PackageQwen
        qwen = backend(self.checkpoints[0].folder(), device, self.options)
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

    def make_recognizer(self, device: str) -> "TorchRecognizer":
        architecture = self.checkpoints[0].architecture()
        if architecture == QWEN_PACKAGE:
            raise UnusableCheckpoint(
                "is saved for the qwen-asr package. Set `engine: qwen`, or name a checkpoint that is saved for "
                "transformers, such as Qwen/Qwen3-ASR-0.6B-hf."
            )
        if architecture not in ("whisper", QWEN_NATIVE):
            return self._ctc(architecture, device)
        if self.options.language_model or self.options.target_lang:
            raise self.error("options", "only a CTC model has `language_model` or `target_lang`.")
        if architecture == QWEN_NATIVE:
            return self._qwen(device)
        from asrsnap.engines.torch.whisper import Whisper

        return Whisper(self.checkpoints[0].folder(), device, self.options)

    def _qwen(self, device: str) -> "TorchRecognizer":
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

        return NativeQwen(self.checkpoints[0].folder(), device, self.options)

    def _ctc(self, model_type: str, device: str) -> "TorchRecognizer":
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


def choose_device(wanted: str) -> str:
    """The device that the user named, or for `auto` the best one here. It is found without importing torch."""
    if wanted != "auto":
        return wanted
    torch = find_spec("torch")
    build = runpy.run_path(str(Path(torch.origin).with_name("version.py"))) if torch and torch.origin else {}
    if build.get("cuda") and visible_gpus():
        return "cuda"
    return "mps" if sys.platform == "darwin" and platform.machine() == "arm64" else "cpu"
