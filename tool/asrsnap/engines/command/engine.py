"""The `command` engine: `source` is a command line, with `{audio}` for one clip or `{manifest}` for all of them."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from asrsnap.corpus.transcripts import transcript_of
from asrsnap.engines.command_lines import CommandLine
from asrsnap.engines.fingerprints import listed_files
from asrsnap.engines.protocol import (
    ClipError,
    Digest,
    Engine,
    Failure,
    Identity,
    ListeningOptions,
    Outcome,
    Request,
    Seconds,
)
from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES
from asrsnap.languages import WHISPER_CODES
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.settings.params import Model
from asrsnap.wording import printable, quoted, shortened

if TYPE_CHECKING:
    from asrsnap.engines.command.output import Program

MAX_CLIP_OUTPUT_BYTES = 64 * 2**20
_NO_TEXT = "the program printed no transcript for any clip. Check its arguments: some programs exit 0 on a bad one"


class CommandOptions(ListeningOptions):
    output: Literal["text", "json"] = "text"  # with {audio}; a manifest's answers are always JSON Lines
    audio: Literal["wav", "original"] = "wav"
    files: list[str] = Field(default_factory=list)  # files, folders or globs that the program reads
    variables: list[str] = Field(default_factory=list)  # of the environment, that the program reads
    ignore: list[str] = Field(default_factory=list)  # words that name a file which is not part of the model
    timeout: Seconds = 300  # for one clip

    operational = frozenset({"timeout", "ignore"})


class CommandEngine(Engine):
    """Running a program needs numpy and psutil, which are imported late: the gate only asks who the model is."""

    options_type = CommandOptions
    options: CommandOptions

    def __init__(self, name: str, model: Model, root: Path) -> None:
        super().__init__(name, model, root)
        self._line = CommandLine(self, "source", model.source, ignored=self.options.ignore)
        self.takes_all = "manifest" in self._line.placeholders
        self.takes_names = self.takes_all or self.options.audio == "original"
        if self.takes_all:
            self.batch_size = sys.maxsize
        self._check_placeholders()

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        return self._line.identity(digest, files=self.options.files, variables=self.options.variables)

    def project_files(self) -> list[Path]:
        return [*self._line.named_files(), *listed_files(self, self.options.files)]

    def load(self) -> None:
        self._line.program()

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        if self.takes_all:
            outcomes = dict(self.transcribe_all(requests))
            return [outcomes[request.id] for request in requests]
        return [self._transcribe_one(request) for request in requests]

    def transcribe_all(self, requests: Iterable[Request]) -> Iterator[tuple[str, Outcome]]:
        from asrsnap.engines.audio_files import scratch_folder
        from asrsnap.engines.command.manifests import read_answers, write_manifest

        with scratch_folder(self.root) as folder:
            manifest = folder / "manifest.jsonl"
            seeds = write_manifest(manifest, requests, original=self.options.audio == "original")
            if not seeds:
                return
            values = {"manifest": str(manifest), "seed": str(min(seeds.values()))}  # they are all the same
            with self._start(values, max_bytes=MAX_TEXT_BYTES) as program:
                try:
                    for clip, answer in read_answers(program, seeds.keys()):
                        yield clip, answer if isinstance(answer, Failure) else self._outcome_of(answer)
                except ClipError as error:
                    raise AsrsnapError(f"{self.name}: {error}. None of its answers is kept.") from None

    def _transcribe_one(self, request: Request) -> Outcome:
        from asrsnap.engines.audio_files import audio_file, scratch_folder

        with scratch_folder(self.root) as folder:
            values = {
                "audio": str(audio_file(request, folder / "clip.wav", original=self.options.audio == "original")),
                "language": self._language(request.language),
                "context": request.context,
                "seed": str(request.seed),
            }
            with self._start(values, max_bytes=MAX_CLIP_OUTPUT_BYTES) as program:
                try:
                    text = program.text().strip()
                except ClipError as error:
                    return error.failure()
                if self.options.output == "json":
                    return self._outcome_of_json(text, program)
                return Recognition(Transcript(text)) if text else program.silence(_NO_TEXT)

    def _language(self, code: str) -> str:
        """whisper.cpp has codes of its own. For one that it does not know, or none, it prints nothing and exits 0."""
        if any(Path(word).stem == "whisper-cli" for word in self._line.words):
            return WHISPER_CODES.get(code, code) or "auto"
        return code

    def _start(self, values: dict[str, str], *, max_bytes: int) -> "Program":
        from asrsnap.engines.command.output import Program

        words = self._line.filled(values)
        try:
            return Program(words, self.root, timeout=self.options.timeout, max_bytes=max_bytes)
        except OSError as error:
            raise self.error("source", f"{quoted(self._line.words[0])} did not start: {error.strerror}.") from None

    def _outcome_of_json(self, text: str, program: "Program") -> Outcome:
        try:
            answer = json.loads(text)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            return Failure(program.with_errors(f"the program printed {quoted(shortened(text, 80))}, not a JSON object"))
        return self._outcome_of(answer)

    def _outcome_of(self, answer: dict[str, Any]) -> Outcome:
        if answer.get("error"):
            return Failure(f"the program reported: {printable(shortened(str(answer['error']), 400))}")
        try:
            transcript = transcript_of(answer)
        except AsrsnapError as error:
            return Failure(f"in what the program printed, {printable(str(error))}")
        if not self.options.timestamps:
            transcript = replace(transcript, words=None)
        return Recognition(transcript, doubt="" if transcript.text.strip() else _NO_TEXT)

    def _check_placeholders(self) -> None:
        per_clip = sorted(self._line.placeholders & {"audio", "language", "context"})
        if self.takes_all and per_clip:
            raise self.error("source", f"{{{per_clip[0]}}} cannot go with {{manifest}}, which has it for each clip.")
        if not self.takes_all and "audio" not in per_clip:
            raise self.error("source", "the program is given no audio. Put {audio} or {manifest} among its arguments.")
        if self.options.timestamps and not self.takes_all and self.options.output == "text":
            raise self.error("options.timestamps", "plain text has no word times. Set `output: json`.")
