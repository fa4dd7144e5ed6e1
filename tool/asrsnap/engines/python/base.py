"""What the engines that call a function share. It runs in a process of its own, so a hang or a crash fails one clip."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from asrsnap.corpus.transcripts import transcript_of
from asrsnap.engines.protocol import ClipError, Engine, Failure, ListeningOptions, Outcome, Request, Seconds, versions
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted

if TYPE_CHECKING:
    from asrsnap.engines.python.process import FunctionProcess


class HostedOptions(ListeningOptions):
    """Add nothing here: for an engine from another package, every other name is that package's own."""

    files: list[str] = Field(default_factory=list)  # files, folders or globs that the function reads
    packages: list[str] = Field(default_factory=list)  # besides those that its own code imports
    variables: list[str] = Field(default_factory=list)  # of the environment, that the function reads
    timeout: Seconds = 300  # for one clip
    load_timeout: Seconds = 1800

    operational = frozenset({"timeout", "load_timeout"})


class HostedEngine(Engine):
    options: HostedOptions
    _process: "FunctionProcess | None" = None

    @abstractmethod
    def target(self) -> dict[str, Any]:
        """What function the host is to load."""

    def interpreter(self) -> Path | None:
        """The Python that runs the function, if it is not asrsnap's own."""
        return None

    def listed_packages(self) -> dict[str, str]:
        """The versions of `options.packages`."""
        installed = versions(*self.options.packages)
        missing = [name for name in self.options.packages if name not in installed]
        if missing:
            raise self.error("options.packages", f"{quoted(missing[0])} is not installed.")
        return installed

    def load(self) -> None:
        from asrsnap.engines.python.process import FunctionProcess  # the gate has no need of psutil

        self._process = FunctionProcess(self.interpreter(), self.root, foreseen=set(self.project_files()))
        try:
            self._process.call("__init__", self.target(), timeout=self.options.load_timeout, option="load_timeout")
            self._extras = self._process.call("extras", timeout=self.options.timeout)
        except ClipError as error:
            self.close()
            raise self.error("source", f"{quoted(self.model.source)} did not load: {error}.") from None

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self._transcribe_one(request) for request in requests]

    def close(self) -> None:
        if self._process:
            self._process.close()

    def _transcribe_one(self, request: Request) -> Outcome:
        if not self._process or self._process.is_over:
            self.load()
        assert self._process
        try:
            with ExitStack() as cleanup:
                recognition = self._recognize(self._process, self._message(request, cleanup), request)
            return replace(recognition, footprint=self._process.footprint(timeout=self.options.timeout))
        except ClipError as error:
            return error.failure()
        except AsrsnapError as error:
            return Failure(f"in what {self.model.source} returned, {error}")

    def _recognize(self, process: "FunctionProcess", message: dict[str, Any], request: Request) -> Recognition:
        return self._recognition(process.call("transcribe", message, timeout=self.options.timeout))

    def _recognition(self, result: dict[str, Any]) -> Recognition:
        transcript = transcript_of(result)
        if not self.options.timestamps:
            transcript = replace(transcript, words=None)
        return Recognition(transcript)

    def _message(self, request: Request, cleanup: ExitStack) -> dict[str, Any]:
        from asrsnap.engines.audio_files import audio_file, scratch_folder

        message = {
            "samples": request.samples.astype("float32", copy=False).tobytes(),
            "language": request.language,
            "context": request.context,
            "seed": request.seed,
        }
        if self.takes_names:
            message["id"] = request.id
        if self.takes_names and "path" in self._extras:
            folder = cleanup.enter_context(scratch_folder(self.root))
            message["path"] = str(audio_file(request, folder / "clip.wav", original=True))
        return message
