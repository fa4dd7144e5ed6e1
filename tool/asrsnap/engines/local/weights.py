"""Finding a checkpoint, in a folder or on the Hugging Face hub, and telling which one it is."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asrsnap.engines.fingerprints import digest_of_files, files_in
from asrsnap.engines.protocol import Digest
from asrsnap.errors import AsrsnapError
from asrsnap.wording import cause, quoted

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]


@dataclass
class Checkpoint:
    source: str
    revision: str | None
    root: Path
    place: str

    @property
    def _local(self) -> Path:
        return self.root / Path(self.source).expanduser()

    def project_files(self) -> list[Path]:
        return (
            files_in(self._local) if self._local.is_dir() and not Path(self.source).expanduser().is_absolute() else []
        )

    def identity(self, digest: Digest, *, online: bool) -> str:
        """A hub commit, or a hash of the folder's files."""
        if self._local.is_dir():
            return digest_of_files(files_in(self._local), self._local, digest)
        return self._commit(online)

    def folder(self) -> Path:
        """qwen-asr does not pass a revision on to its processor, so every engine loads from a folder."""
        if self._local.is_dir():
            return self._local
        commit = self._commit(online=True)
        from huggingface_hub import snapshot_download
        from tqdm import tqdm

        class Hidden(tqdm):  # type: ignore[type-arg]
            """For the count of files, which shows even when all are cached. A real download has its own bar."""

            def __init__(self, *arguments: Any, **keywords: Any) -> None:
                keywords["disable"] = True
                super().__init__(*arguments, **keywords)

        try:
            for weights in ("*.safetensors", "pytorch_model*.bin"):
                folder = Path(
                    snapshot_download(
                        self.source,
                        revision=commit,
                        allow_patterns=[*_SMALL_FILES, weights],
                        ignore_patterns=["*fp32*", "*/*"],
                        tqdm_class=Hidden,
                    )
                )
                if any(folder.glob(weights)):
                    break
        except (OSError, ValueError) as error:
            raise self._unavailable(error) from None
        return folder

    def _commit(self, online: bool) -> str:
        if not _HUB_ID.fullmatch(self.source):
            raise AsrsnapError(f"{self.place}: {quoted(self.source)} is neither a folder nor a hub id like owner/name.")
        if not _COMMIT.fullmatch(self.revision or ""):
            try:
                from huggingface_hub import hf_hub_download

                config = hf_hub_download(
                    self.source, "config.json", revision=self.revision, local_files_only=not online
                )
            except (ImportError, OSError, ValueError) as error:
                raise self._unavailable(error) from None
            # Kept, so that the weights loaded are the ones identified even if the branch moves in between.
            self.revision = Path(config).parent.name
        return str(self.revision)

    def _unavailable(self, error: Exception) -> AsrsnapError:
        return AsrsnapError(
            f"{self.place}: {quoted(self.source)} is not a folder here and cannot be downloaded. Check the name, the "
            f"revision and the network; a private model needs HF_TOKEN.\n  {cause(error.__cause__ or error)}"
        )
