"""Finding a checkpoint, in a folder or on the Hugging Face hub, and telling which one it is."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asrsnap.engines.base import Digest
from asrsnap.engines.fingerprint import digest_of_files, files_at
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause, quoted

QWEN_NATIVE = "qwen3_asr"  # saved for transformers 5
QWEN_PACKAGE = "qwen3_asr, saved for the qwen-asr package"

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_CONFIG = "config.json"
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHT_FORMATS = ["*.safetensors", "pytorch_model*.bin"]  # the preferred one first
# A second copy of the weights, and MMS's adapters, of which there are over a thousand.
_NOT_DOWNLOADED = ["*fp32*", "*/*", "adapter.*"]

_MERGE_THE_ADAPTER = (
    "Merge it into its base model with `merge_and_unload()`, save the result and its processor with "
    "`save_pretrained`, and name that folder."
)


class UnusableCheckpoint(Exception):
    """Completes the sentence `"owner/name" ...`, and says what to do."""


@dataclass
class Checkpoint:
    source: str  # a folder or a hub id
    revision: str | None
    root: Path  # of the project
    place: str  # where params.yaml names it

    @property
    def _path(self) -> Path:
        return Path(os.path.expanduser(self.source))  # noqa: PTH111 - Path.expanduser raises for an unknown user

    @property
    def _local_folder(self) -> Path:
        return self.root / self._path

    def project_files(self) -> list[Path]:
        """Its files, if it is a folder that is named relative to the project."""
        if self._local_folder.is_dir() and not self._path.is_absolute():
            return files_at(self._local_folder)
        return []

    def fingerprint(self, digest: Digest, *, online: bool) -> str:
        """A hash of the folder's files, or the hub's commit."""
        if self._local_folder.is_dir():
            return digest_of_files(files_at(self._local_folder), self._local_folder, digest)
        return self._commit(online=online)

    def folder(self) -> Path:
        """A folder that holds it, downloaded if need be.

        qwen-asr does not pass a revision on to its processor, so every engine loads from a folder.
        """
        if self._local_folder.is_dir():
            return self._local_folder
        for weights in _WEIGHT_FORMATS:
            folder = self._download([*_SMALL_FILES, weights], ignored=_NOT_DOWNLOADED)
            if any(not path.name.startswith("adapter.") for path in folder.glob(weights)):
                break
        return folder

    def architecture(self) -> str:
        """Its `model_type`, or QWEN_PACKAGE. Refuses a folder that does not hold a whole model."""
        folder = self.folder()
        has_weights = any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))
        has_config = (folder / _CONFIG).is_file()
        if (folder / "adapter_config.json").is_file() and not (has_config and has_weights):
            raise UnusableCheckpoint(f"is a PEFT adapter, not a whole model. {_MERGE_THE_ADAPTER}")
        if not has_config:
            advice = "Name a folder that `save_pretrained` wrote, or run `dvc pull` if DVC holds it."
            raise UnusableCheckpoint(f"has no config.json. {advice}")
        config = json.loads((folder / _CONFIG).read_bytes())
        model_type = str(config.get("model_type"))
        return QWEN_PACKAGE if model_type == QWEN_NATIVE and "thinker_config" in config else model_type

    def fetch(self, *patterns: str) -> None:
        """Add files to `folder()` that only some runs need."""
        if not self._local_folder.is_dir():
            self._download(patterns, ignored=())

    def _download(self, patterns: Sequence[str], *, ignored: Sequence[str]) -> Path:
        commit = self._commit(online=True)
        from huggingface_hub import snapshot_download

        chosen: dict[str, Any] = {"allow_patterns": list(patterns), "ignore_patterns": list(ignored)}
        try:
            return Path(snapshot_download(self.source, revision=commit, tqdm_class=_hidden_bar(), **chosen))
        except (OSError, ValueError) as error:
            raise self._unavailable(error) from None

    def _commit(self, *, online: bool) -> str:
        if not _HUB_ID.fullmatch(self.source):
            raise AsrsnapError(f"{self.place}: {quoted(self.source)} is neither a folder nor a hub id like owner/name.")
        if self.revision is None or not _COMMIT.fullmatch(self.revision):
            # Kept, so that the weights loaded are the ones identified even if the branch moves in between.
            self.revision = self._cached_config(online=online).parent.name
        return self.revision

    def _cached_config(self, *, online: bool) -> Path:
        """The checkpoint's configuration in the hub's cache, where a folder is named after its commit."""
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError as error:
            raise self._unavailable(error) from None
        try:
            return Path(hf_hub_download(self.source, _CONFIG, revision=self.revision, local_files_only=not online))
        except errors.LocalEntryNotFoundError as error:  # the hub was not asked, or did not answer
            raise self._unavailable(error) from None
        except errors.EntryNotFoundError:
            advice = f"If it is a PEFT adapter: {_MERGE_THE_ADAPTER}"
            raise AsrsnapError(f"{self.place}: {quoted(self.source)} has no config.json. {advice}") from None
        except (OSError, ValueError) as error:
            raise self._unavailable(error) from None

    def _unavailable(self, error: Exception) -> AsrsnapError:
        return AsrsnapError(
            f"{self.place}: {quoted(self.source)} is not a folder here and cannot be downloaded. Check the name, the "
            f"revision and the network; a private model needs HF_TOKEN.\n  {cause(error.__cause__ or error)}"
        )


def _hidden_bar() -> type:
    """A progress bar that never shows. The hub's count of files appears even when all of them are cached."""
    from tqdm import tqdm

    class Hidden(tqdm):  # type: ignore[type-arg]
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            keywords.pop("name", None)
            keywords["disable"] = True
            super().__init__(*arguments, **keywords)

    return Hidden
