"""The `command` engine: `source` is a command line, with `{audio}` for one clip or `{manifest}` for all of them."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from asrsnap.corpus.jsonlines import is_json, parse_objects
from asrsnap.corpus.services import ReportedError, transcript_of
from asrsnap.corpus.transcripts import parse_output
from asrsnap.engines.base import (
    ClipError,
    Digest,
    Engine,
    Failure,
    ListeningOptions,
    NoAnswer,
    Outcome,
    Request,
    Seconds,
)
from asrsnap.engines.children import Child, Tail, audio_file, scratch_folder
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

_POLL_SECONDS = 0.2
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
        return self._line.provenance(digest, files=self.options.files, variables=self.options.variables)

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
            with self._start(values, max_bytes=MAX_TEXT_BYTES) as program:
                try:
                    for clip, answer in read_answers(program, seeds.keys()):
                        yield clip, answer if isinstance(answer, Failure) else self._outcome_of(answer)
                except ClipError as error:
                    raise AsrsnapError(f"{self.name}: {error}. None of its answers is kept.") from None

    def _transcribe_one(self, request: Request) -> Outcome:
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
                if self.options.output == "json" and not is_json(text):
                    complaint = f"the program printed {quoted(shortened(text, 80))}, not a JSON object"
                    return Failure(program.with_errors(complaint))
                try:
                    return (
                        self._recognition(parse_output(text, "the program's output"))
                        if text
                        else program.silence(_NO_TEXT)
                    )
                except AsrsnapError as error:
                    return Failure(program.with_errors(printable(str(error)).rstrip(".")))

    def _language(self, code: str) -> str:
        """whisper.cpp has codes of its own. For one that it does not know, or none, it prints nothing and exits 0."""
        if any(Path(word).stem == "whisper-cli" for word in self._line.words):
            return WHISPER_CODES.get(code, code) or "auto"
        return code

    def _start(self, values: dict[str, str], *, max_bytes: int) -> "Program":
        words = self._line.filled(values)
        try:
            return Program(words, self.root, timeout=self.options.timeout, max_bytes=max_bytes)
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


class Program:
    """It is stopped at the end of the `with` block. Reading raises ClipError if it hangs, fails or prints too much."""

    def __init__(self, words: Sequence[str], folder: Path, *, timeout: float, max_bytes: int) -> None:
        self._timeout = timeout
        self._max_bytes = max_bytes
        self._child = Child(words, folder=folder, variables=_VARIABLES, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._errors = Tail(self._child.process.stderr)
        self._chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self.restart_clock()

    def restart_clock(self) -> None:
        """Give it the whole timeout again."""
        self._deadline = time.monotonic() + self._timeout

    def text(self) -> str:
        """All of its standard output, once it has ended well."""
        return _decoded(b"".join(self._output()))

    def lines(self) -> Iterator[str]:
        """Each line of its standard output, as it comes."""
        line = bytearray()
        for chunk in self._output():
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield _decoded(line + end)
                line.clear()
            line += rest
        yield _decoded(line)

    def with_errors(self, complaint: str) -> str:
        """A complaint about the program, with the end of its standard error. It stops the program."""
        self._child.stop()
        errors = self._errors.text().rstrip(".")
        return f"{complaint}. Its standard error ends: {errors}" if errors else complaint

    def silence(self, doubt: str) -> Recognition:
        """The result of a program that ended well and printed nothing, with what it had to say about that."""
        doubt = self.with_errors(doubt)
        error = self._errors.first_error()
        return Recognition(Transcript(""), doubt=doubt, remark=error or self._errors.text(), gave_up=bool(error))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.stop()

    def _output(self) -> Iterator[bytes]:
        size = 0
        for chunk in iter(self._next_chunk, b""):
            size += len(chunk)
            if size > self._max_bytes:
                raise ClipError(f"the program printed over the limit of {self._max_bytes // 2**20} MB")
            yield chunk
        try:
            status = self._child.process.wait(max(_POLL_SECONDS, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise self._timed_out() from None
        if status:
            raise ClipError(self.with_errors(f"the program ended with {self._child.ending()}"))

    def _next_chunk(self) -> bytes:
        """Some more of the output; nothing at its end."""
        while True:
            if self._child.process.poll() is not None:
                self._child.stop()  # whatever it left running would hold the pipe open
            if time.monotonic() > self._deadline:
                raise self._timed_out()
            with suppress(queue.Empty):
                return self._chunks.get(timeout=_POLL_SECONDS)

    def _read(self) -> None:
        pipe = self._child.process.stdout
        assert pipe
        size = 0
        with pipe:
            while size <= self._max_bytes:
                chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
                self._chunks.put(chunk)
                if not chunk:
                    return
                size += len(chunk)

    def _timed_out(self) -> NoAnswer:
        complaint = f"no answer in {self._timeout:g} s. Raise `options.timeout` if it is only slow"
        return NoAnswer(self.with_errors(complaint))


def read_answers(program: Program, clips: Collection[str]) -> Iterator[tuple[str, dict[str, Any] | Failure]]:
    """Each clip's id with the object printed for it; once the program is done, the other clips' failures.

    Raises ClipError if the program fails, hangs or answers twice.
    """
    unanswered = dict.fromkeys(clips)
    stray_line = ""  # a log line does no harm, but it may be what a missing answer looks like
    for line in program.lines():
        rows = _rows_by_clip(line, clips)
        if not rows:
            stray_line = stray_line or line.strip()
        for clip, row in rows:
            if clip not in unanswered:
                raise ClipError(f"the program printed the id {quoted(clip)} twice")
            del unanswered[clip]
            yield clip, row
            program.restart_clock()
    example = f" (it printed {quoted(shortened(stray_line, 80))})" if stray_line else ""
    reason = program.with_errors(f'the program printed no {{"id", "text"}} for this clip{example}')
    for clip in unanswered:
        yield clip, Failure(reason)


def _rows_by_clip(line: str, clips: Collection[str]) -> list[tuple[str, dict[str, Any]]]:
    try:
        rows = [(canonical(str(row.get("id", ""))), row) for _, row in parse_objects(line, "the output")]
    except AsrsnapError:
        return []
    return [(clip, row) for clip, row in rows if clip in clips]


def _decoded(output: bytes | bytearray) -> str:
    """A byte that is not UTF-8 is kept as a lone surrogate: it does no harm in a log line, and fails a transcript."""
    return output.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n")
