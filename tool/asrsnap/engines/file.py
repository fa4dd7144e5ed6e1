"""The `file` engine: transcripts that were made elsewhere, looked up by clip id."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrsnap.corpus.transcripts import read_transcripts
from asrsnap.engines.base import Digest, Engine, Failure, Options, Outcome, Request
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted


class FileEngine(Engine):
    options_type = Options

    @property
    def _path(self) -> Path:
        return self.root / self.model.source

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        if not self._path.is_file():
            raise self.error("source", f"there is no file {quoted(self.model.source)}.")
        return self.provenance_with(weights=None)

    def source_fingerprint(self, digest: Digest) -> str | None:
        return digest(self._path) if self._path.is_file() else None

    def load(self) -> None:
        self._transcripts = read_transcripts(self._path, self.model.source)

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self._look_up(request.id) for request in requests]

    def _look_up(self, clip: str) -> Outcome:
        transcript = self._transcripts.get(clip)
        if transcript is None:
            return Failure(f"{self.model.source} has no transcript with this id. Add one, or remove the clip")
        if transcript.words is not None and not self.options.timestamps:
            transcript = replace(transcript, words=None)
        return Recognition(transcript)
