"""What both engines have in common: the device, and loading a model with all of its tensors."""

import gc
import platform
import runpy
import sys
from abc import abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Protocol

from asrsnap.cores import visible_gpus
from asrsnap.engines.base import Digest, Engine, Outcome, Request, versions
from asrsnap.engines.torch.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.torch.options import TorchOptions
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.settings import Model
from asrsnap.wording import cause, plural, quoted

_ONLY_FOR_TRAINING = ("masked_spec_embed",)  # many wav2vec2 checkpoints leave it out
_NAMES_SHOWN = 3


class TorchRecognizer(Protocol):
    """A loaded model. Its module imports torch, so an engine imports that module only when it loads."""

    model: Any

    def __call__(self, requests: Sequence[Request]) -> Sequence[Outcome]: ...


class TorchEngine(Engine):
    options: TorchOptions
    libraries: tuple[str, ...]  # the distributions whose versions can change a transcript
    needs: ClassVar[str]  # the module without which it cannot run

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.batch_size = self.options.batch_size
        place = f"params.yaml, models.{name}.source"
        self.checkpoints = [Checkpoint(source=model.source, revision=model.revision, root=root, place=place)]
        self.recognizer: TorchRecognizer | None = None

    @abstractmethod
    def make_recognizer(self, device: str) -> TorchRecognizer: ...

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        if online:
            self._require_libraries()
        weights = "+".join(checkpoint.identity(digest, online=online) for checkpoint in self.checkpoints)
        device_type = choose_device(self.options.device).partition(":")[0]
        return self.provenance_with(weights, device=device_type, libraries=versions(*self.libraries))

    def _require_libraries(self) -> None:
        if find_spec(self.needs) and find_spec("torch"):
            return
        distribution = self.needs.replace("_", "-")
        raise self.error(
            "engine",
            f"its libraries are not installed. Install asrsnap's `{self.model.engine}` extra, or run "
            f"`pip install torch {distribution}`.",
        )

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
        import torch

        assert self.recognizer, "load() comes first"
        torch.manual_seed(requests[0].seed)
        with torch.inference_mode():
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


def choose_device(wanted: str) -> str:
    """The device that the user named, or for `auto` the best one here. It is found without importing torch."""
    if wanted != "auto":
        return wanted
    if _torch_has_cuda() and visible_gpus():
        return "cuda"
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return "mps"
    return "cpu"


def _torch_has_cuda() -> bool:
    """Whether the installed torch was built for NVIDIA GPUs, as its version.py says."""
    torch = find_spec("torch")
    if not torch or not torch.origin:
        return False
    build = runpy.run_path(str(Path(torch.origin).with_name("version.py")))
    return bool(build.get("cuda"))


def load_model(model_class: Any, folder: Path, device: str, options: TorchOptions, **settings: Any) -> Any:
    """The model on its device. transformers would fill a missing tensor with random numbers, so that is refused."""
    import torch

    model, report = model_class.from_pretrained(
        folder,
        dtype=getattr(torch, options.dtype),
        attn_implementation=options.chosen_attention,
        output_loading_info=True,
        **settings,
    )
    missing = sorted(name for name in report["missing_keys"] if not name.endswith(_ONLY_FOR_TRAINING))
    if not missing:
        return model.to(device)
    shown = ", ".join(missing[:_NAMES_SHOWN])
    if len(missing) > _NAMES_SHOWN:
        shown += f" and {len(missing) - _NAMES_SHOWN} more"
    raise UnusableCheckpoint(
        f"is missing {plural(len(missing), 'tensor')}, which would be filled with random numbers: {shown}. "
        "Save the whole model again, or name a checkpoint that was trained to transcribe."
    )
