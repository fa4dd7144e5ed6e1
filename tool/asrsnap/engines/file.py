"""The `file` engine: transcripts that were made elsewhere, in a file or a folder, looked up by clip id."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.transcripts import files_by_id, output_files, read_clip, read_saved
from asrsnap.engines.base import Digest, Engine, Failure, Options, Outcome, Request
from asrsnap.engines.fingerprint import digest_of_files, holds_project
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted


class FileEngine(Engine):
    options_type = Options

    @property
    def _path(self) -> Path:
        return self.root / self.model.source

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        if not self._path.is_file() and not self._path.is_dir():
            raise self.error("source", f"there is no file or folder {quoted(self.model.source)}.")
        if holds_project(self._path, self.root):
            raise self.error("source", "this folder holds the project. Give the transcripts a folder of their own.")
        return self.provenance_with(weights=None)

    def source_fingerprint(self, digest: Digest) -> str | None:
        if self._path.is_dir():
            return digest_of_files(output_files(self._path), self._path, digest)
        return digest(self._path) if self._path.is_file() else None

    def load(self) -> None:
        is_folder = self._path.is_dir()
        self._files = files_by_id(self._path) if is_folder else {}
        self._saved = {} if is_folder else read_saved(self._path, self.model.source)

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self._look_up(request.id) for request in requests]

    def _look_up(self, clip: str) -> Outcome:
        files = self._files.get(clip)
        transcript = read_clip(files, self._path, self.model.source) if files else self._saved.get(clip)
        if isinstance(transcript, AsrsnapError):
            return Failure(str(transcript).rstrip("."))
        if transcript is None:
            return Failure(f"{self.model.source} has no transcript with this id. Add one, or remove the clip")
        return Recognition(transcript if self.options.timestamps else replace(transcript, words=None))
