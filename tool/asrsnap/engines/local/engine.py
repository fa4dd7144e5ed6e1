"""What the engines that run a torch model in this process have in common."""

import gc
import sys
from abc import abstractmethod
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Protocol

from asrsnap.engines.local.checkpoints import Checkpoint, UnusableCheckpoint
from asrsnap.engines.local.devices import choose_device
from asrsnap.engines.local.options import LocalOptions
from asrsnap.engines.protocol import Digest, Engine, Identity, Outcome, Request, versions
from asrsnap.errors import AsrsnapError
from asrsnap.settings.params import Model
from asrsnap.wording import cause, quoted


class Recognizer(Protocol):
    """A loaded model. Its module imports torch, so an engine imports that module only when it loads."""

    model: Any

    def __call__(self, requests: Sequence[Request]) -> Sequence[Outcome]: ...


class LocalEngine(Engine):
    options: LocalOptions
    libraries: tuple[str, ...]  # the distributions whose versions can change a transcript
    needs: ClassVar[str]  # the module without which it cannot run

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self.batch_size = self.options.batch_size
        place = f"params.yaml, models.{name}.source"
        self.checkpoints = [Checkpoint(source=model.source, revision=model.revision, root=root, place=place)]
        self.recognizer: Recognizer | None = None

    @abstractmethod
    def make_recognizer(self, device: str) -> Recognizer: ...

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        if online:
            self._require_libraries()
        weights = "+".join(checkpoint.identity(digest, online=online) for checkpoint in self.checkpoints)
        device_type = choose_device(self.options.device).partition(":")[0]
        return Identity(weights, device_type, versions(*self.libraries))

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
