"""The `file` engine: transcripts made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace

from asrsnap.corpus.transcripts import read_transcripts
from asrsnap.engines.protocol import Digest, Engine, Failure, Identity, Options, Outcome, Request
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted


class FileEngine(Engine):
    options_type = Options

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        if not (self.root / self.model.source).is_file():
            raise self.error("source", f"there is no file {quoted(self.model.source)}.")
        return Identity(weights=None)

    def stamp(self, digest: Digest) -> str | None:
        path = self.root / self.model.source
        return digest(path) if path.is_file() else None

    def load(self) -> None:
        self._transcripts = read_transcripts(self.root / self.model.source, self.model.source)

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self.look_up(request.id) for request in requests]

    def look_up(self, clip: str) -> Outcome:
        transcript = self._transcripts.get(clip)
        if transcript is None:
            return Failure(f"{self.model.source} has no transcript with this id. Add one, or remove the clip")
        if transcript.words is not None and not self.options.timestamps:
            transcript = replace(transcript, words=None)
        return Recognition(transcript)
