"""What the engines that run a torch model in this process have in common."""

import gc
import sys
from abc import abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from pydantic import Field

from asrsnap.engines.local.devices import choose_device
from asrsnap.engines.local.weights import Checkpoint
from asrsnap.engines.protocol import Count, Digest, Engine, Identity, ListeningOptions, Outcome, Request, versions
from asrsnap.errors import AsrsnapError
from asrsnap.settings.params import Model
from asrsnap.wording import cause, quoted


class LocalOptions(ListeningOptions):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|(cuda|xpu)(:\d+)?)$")
    dtype: Literal["float32", "bfloat16", "float16"] = "float32"
    attention: Literal["sdpa", "eager", "flash_attention_2"] = "sdpa"
    batch_size: Count = 8

    operational = frozenset({"device"})  # its type is part of the identity; its number is not


class Recognizer(Protocol):
    def __call__(self, requests: Sequence[Request]) -> Sequence[Outcome]: ...


class LocalEngine(Engine):
    options: LocalOptions
    libraries: ClassVar[tuple[str, ...]]
    needs: ClassVar[str]  # the module without which it cannot run

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.batch_size = self.options.batch_size
        self.checkpoints = [Checkpoint(model.source, model.revision, root, f"params.yaml, models.{name}.source")]

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        if online and not (find_spec(self.needs) and find_spec("torch")):
            extra = self.model.engine
            raise self.error(
                "engine",
                f"its libraries are not installed. Install asrsnap's `{extra}` extra, or run "
                f"`pip install torch {self.needs.replace('_', '-')}`.",
            )
        weights = "+".join(checkpoint.identity(digest, online=online) for checkpoint in self.checkpoints)
        return Identity(weights, choose_device(self.options.device).partition(":")[0], versions(*self.libraries))

    def project_files(self) -> list[Path]:
        return [path for checkpoint in self.checkpoints for path in checkpoint.project_files()]

    def load(self) -> None:
        folders = [checkpoint.folder() for checkpoint in self.checkpoints]
        device = choose_device(self.options.device)
        try:
            import transformers

            transformers.logging.set_verbosity_error()
            self._recognize = self.recognizer(folders, device)
        except AsrsnapError:
            raise
        except Exception as error:
            raise self.error(
                "source", f"{quoted(self.model.source)} did not load on {device}. {cause(error)}"
            ) from None

    @abstractmethod
    def recognizer(self, folders: list[Path], device: str) -> Recognizer: ...

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        import torch

        torch.manual_seed(requests[0].seed)
        with torch.inference_mode():
            return self._recognize(requests)

    def gpu(self) -> tuple[str, int] | None:
        import torch

        device = choose_device(self.options.device)
        return (
            (torch.cuda.get_device_name(device), torch.cuda.max_memory_allocated(device)) if "cuda" in device else None
        )

    def close(self) -> None:
        vars(self).pop("_recognize", None)
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()
