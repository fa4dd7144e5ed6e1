"""The `command` engine: `source` is a command line, with `{audio}` for one clip or `{manifest}` for all of them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Literal

from pydantic import Field

from asrsnap.corpus.jsonlines import is_json, parse_objects
from asrsnap.corpus.services import ReportedError, transcript_of
from asrsnap.corpus.transcripts import parse_output
from asrsnap.engines.base import ClipError, Digest, Engine, Failure, ListeningOptions, Outcome, Request, Seconds
from asrsnap.engines.children import Tail, TalkingChild, audio_file, scratch_folder
from asrsnap.engines.command_lines import CommandLine
from asrsnap.engines.fingerprint import listed_files
from asrsnap.errors import AsrsnapError
from asrsnap.files import MAX_TEXT_BYTES
from asrsnap.languages import WHISPER_CODES
from asrsnap.records.ids import canonical
from asrsnap.records.provenance import Provenance
from asrsnap.records.transcript import Recognition, Transcript
from asrsnap.settings import Model
from asrsnap.wording import printable, quoted, shortened

MAX_CLIP_OUTPUT_BYTES = 64 * 2**20
_NO_TEXT = "the program printed no transcript for any clip. Check its arguments: some programs exit 0 on a bad one"

_CHUNK_BYTES = 2**16
# Python holds back what it prints to a pipe, and would lose it in a crash.
_VARIABLES = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class CommandOptions(ListeningOptions):
    output: Literal["text", "json"] = "text"  # with `json`, anything else that it prints for {audio} is an error
    audio: Literal["wav", "original"] = "wav"
    files: list[str] = Field(default_factory=list)  # files, folders or globs that the program reads
    variables: list[str] = Field(default_factory=list)  # of the environment, that the program reads
    ignore: list[str] = Field(default_factory=list)  # words that name a file which is not part of the model
    timeout: Seconds = 300  # for one clip

    operational = frozenset({"timeout", "ignore"})


class CommandEngine(Engine):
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

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        return self._line.provenance(digest)

    def own_programs(self) -> list[str]:
        return self._line.own_programs()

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
        with scratch_folder(self.root) as folder:
            manifest = folder / "manifest.jsonl"
            seeds = write_manifest(manifest, requests, original=self.options.audio == "original")
            if not seeds:
                return
            values = {"manifest": str(manifest), "seed": str(min(seeds.values()))}  # they are all the same
            with closing(self._start(values)) as program:
                try:
                    yield from self._answers(program, seeds.keys())
                except ClipError as error:
                    raise AsrsnapError(f"{self.name}: {error}. None of its answers is kept.") from None

    def _answers(self, program: "Program", clips: Collection[str]) -> Iterator[tuple[str, Outcome]]:
        """Each clip's outcome as it is printed; once the program is done, the other clips' failures."""
        unanswered = dict.fromkeys(clips)
        stray_line = ""  # a log line does no harm, but it may be what a missing answer looks like
        for line in map(_decoded, program.output()):
            rows = _rows_by_clip(line, clips)
            if not rows:
                stray_line = stray_line or line.strip()
            for clip, row in rows:
                if clip not in unanswered:
                    raise ClipError(f"the program printed the id {quoted(clip)} twice")
                del unanswered[clip]
                yield clip, self._outcome_of(row)
                program.restart_clock()
        example = f" (it printed {quoted(shortened(stray_line, 80))})" if stray_line else ""
        failure = Failure(program.with_errors(f'the program printed no {{"id", "text"}} for this clip{example}'))
        yield from ((clip, failure) for clip in unanswered)

    def _transcribe_one(self, request: Request) -> Outcome:
        with scratch_folder(self.root) as folder:
            values = {
                "audio": str(audio_file(request, folder / "clip.wav", original=self.options.audio == "original")),
                "language": self._language(request.language),
                "context": request.context,
                "seed": str(request.seed),
            }
            with closing(self._start(values)) as program:
                try:
                    return self._answer(program)
                except ClipError as error:
                    return error.failure
                except AsrsnapError as error:
                    return Failure(program.with_errors(printable(str(error)).rstrip(".")))

    def _answer(self, program: "Program") -> Recognition:
        text = _decoded(b"".join(program.output())).strip()
        if self.options.output == "json" and not is_json(text):
            raise AsrsnapError(f"the program printed {quoted(shortened(text, 80))}, not a JSON object")
        if text:
            return self._recognition(parse_output(text, "the program's output"))
        doubt, error = program.with_errors(_NO_TEXT), program.errors.first_error()
        return Recognition(Transcript(""), doubt=doubt, remark=error or program.errors.text(), gave_up=bool(error))

    def _language(self, code: str) -> str:
        """whisper.cpp has codes of its own. For one that it does not know, or none, it prints nothing and exits 0."""
        if any(Path(word).stem == "whisper-cli" for word in self._line.words):
            return WHISPER_CODES.get(code, code) or "auto"
        return code

    def _start(self, values: dict[str, str]) -> "Program":
        words = self._line.filled(values)
        try:
            return Program(words, self.root, timeout=self.options.timeout, has_manifest=self.takes_all)
        except OSError as error:
            raise self.error("source", f"{quoted(self._line.words[0])} did not start: {error.strerror}.") from None

    def _outcome_of(self, answer: dict[str, Any]) -> Outcome:
        try:
            return self._recognition(transcript_of(answer))
        except ReportedError as error:
            return Failure(f"the program {error}")
        except AsrsnapError as error:
            return Failure(f"in what the program printed, {printable(str(error))}")

    def _recognition(self, transcript: Transcript) -> Recognition:
        if not self.options.timestamps:
            transcript = replace(transcript, words=None)
        return Recognition(transcript, doubt="" if transcript.text.strip() else _NO_TEXT)

    def _check_placeholders(self) -> None:
        if self.options.audio == "original":
            self._line.refuse_in_code("{audio}", "the name of a clip's file")
        per_clip = sorted(self._line.placeholders & {"audio", "language", "context"})
        if self.takes_all and per_clip:
            raise self.error("source", f"{{{per_clip[0]}}} cannot go with {{manifest}}, which has it for each clip.")
        if not self.takes_all and "audio" not in per_clip:
            raise self.error("source", "the program is given no audio. Put {audio} or {manifest} among its arguments.")


def write_manifest(path: Path, requests: Iterable[Request], *, original: bool) -> dict[str, int]:
    """Write the manifest, with any audio that it needs beside it. Gives each clip's seed, by id."""
    seeds = {}
    with path.open("w", encoding="utf-8") as manifest:
        for number, request in enumerate(requests):
            audio = audio_file(request, path.with_name(f"{number}.wav"), original=original)
            row = {"id": request.id, "audio": str(audio), "language": request.language, "context": request.context}
            print(json.dumps(row), file=manifest)
            seeds[request.id] = request.seed
    return seeds


class Program(TalkingChild):
    """One start of the command. With a manifest, its output comes a line at a time."""

    def __init__(self, words: Sequence[str], folder: Path, *, timeout: float, has_manifest: bool) -> None:
        self._timeout = timeout
        self._max_bytes = MAX_TEXT_BYTES if has_manifest else MAX_CLIP_OUTPUT_BYTES

        def read(pipe: IO[bytes]) -> bytes:
            return pipe.readline(self._max_bytes + 1) if has_manifest else os.read(pipe.fileno(), _CHUNK_BYTES)

        super().__init__(words, read=read, folder=folder, variables=_VARIABLES, stderr=subprocess.PIPE)
        self.errors = Tail(self.process.stderr)
        self.restart_clock()

    def restart_clock(self) -> None:
        """Give it the whole timeout again."""
        self._deadline = time.monotonic() + self._timeout

    def output(self) -> Iterator[bytes]:
        """Its standard output, as it comes. Raises ClipError if it hangs, fails or prints too much."""
        size = 0
        try:
            while piece := self.receive(self._deadline):
                size += len(piece)
                if size > self._max_bytes:
                    raise ClipError(f"the program printed over the limit of {self._max_bytes // 2**20} MB")
                yield piece
            status = self.process.wait(self._deadline - time.monotonic())
        except (TimeoutError, subprocess.TimeoutExpired):
            complaint = f"no answer in {self._timeout:g} s. Raise `options.timeout` if it is only slow"
            raise ClipError(self.with_errors(complaint), hung=True) from None
        if status:
            raise ClipError(self.with_errors(f"the program ended with {self.ending()}"))

    def with_errors(self, complaint: str) -> str:
        """A complaint about the program, with the end of its standard error. It stops the program."""
        self.stop()
        errors = self.errors.text().rstrip(".")
        return f"{complaint}. Its standard error ends: {errors}" if errors else complaint


def _rows_by_clip(line: str, clips: Collection[str]) -> list[tuple[str, dict[str, Any]]]:
    try:
        rows = [(canonical(str(row.get("id", ""))), row) for _, row in parse_objects(line, "the output")]
    except AsrsnapError:
        return []
    return [(clip, row) for clip, row in rows if clip in clips]


def _decoded(output: bytes) -> str:
    """A byte that is not UTF-8 is kept as a lone surrogate: it does no harm in a log line, and fails a transcript."""
    return output.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")
