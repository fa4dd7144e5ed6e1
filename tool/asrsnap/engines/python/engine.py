"""The `python` engine, and engines from other packages. The function runs in a process of its own."""

import os
import re
import sys
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field, field_validator

from asrsnap.audio.samples import RATE
from asrsnap.corpus.services import transcript_of
from asrsnap.engines.base import (
    ADDED,
    ClipError,
    Digest,
    Engine,
    Failure,
    ListeningOptions,
    NoAnswer,
    Outcome,
    Request,
    Seconds,
    versions,
)
from asrsnap.engines.children import CallFailed, Conversation, ProcessDied
from asrsnap.engines.fingerprint import (
    DIGITS,
    declared_weights,
    digest_of_files,
    files_at,
    holds_project,
    listed_files,
    portable_name,
    relative_name,
)
from asrsnap.engines.live import Display, LiveOptions
from asrsnap.engines.python.dependencies import (
    Imports,
    distributions_of,
    environment_versions,
    find_interpreter,
    may_ask_for_names,
    trace_imports,
)
from asrsnap.engines.registry import ENTRY_POINTS
from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.records.provenance import LoadedCode, Provenance, is_installed
from asrsnap.records.transcript import Recognition, Telemetry, Timeline
from asrsnap.scoring.normalizer import MAX_CHARACTERS
from asrsnap.wording import printable, quoted

if TYPE_CHECKING:
    pass


_SOURCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_OWN_KEYWORDS = ("language", "context", "seed")

# A clip may have this many changes of text, and as many words taken back, and more for each second of its audio.
MAX_CHANGES = 5000
MAX_CHANGES_PER_SECOND = 100

_HOST = Path(__file__).with_name("host.py")
_CHANGED = "changed since it was loaded"  # stands for a digest, and matches none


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
            return replace(recognition, loaded_code=self._process.loaded_code(timeout=self.options.timeout))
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
        from asrsnap.engines.children import audio_file, scratch_folder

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


class FunctionOptions(HostedOptions):
    interpreter: str | None = None  # another environment's Python
    arguments: Annotated[dict[str, Any], ADDED] = Field(default_factory=dict)  # more keywords for the function
    live: Annotated[LiveOptions | None, ADDED] = None

    operational = HostedOptions.operational | {"interpreter"}  # it is recorded among the libraries

    @field_validator("arguments")
    @classmethod
    def _not_asrsnaps_own(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in _OWN_KEYWORDS:
            if name in arguments:
                raise ValueError(f"Set `{name}` directly under `options`")
        return arguments


class FunctionEngine(HostedEngine):
    options_type = FunctionOptions
    options: FunctionOptions

    @cached_property
    def takes_names(self) -> bool:  # type: ignore[override]
        return may_ask_for_names(self.model.source, self.root)

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        weights = declared_weights(self, self.project_files(), self.options.variables, digest)
        if self.options.interpreter:
            return self.provenance_with(weights, libraries=environment_versions(self, self.options.interpreter))
        imported = versions(*distributions_of(self._imports.installed))
        return self.provenance_with(weights, libraries=imported | self.listed_packages())

    def source_fingerprint(self, digest: Digest) -> str:
        return digest_of_files(self._imports.files, self.root, digest)

    def project_files(self) -> list[Path]:
        return [*self._imports.files, *listed_files(self, self.options.files), *self._argument_files()]

    def target(self) -> dict[str, Any]:
        return {"function": self.model.source, "arguments": self.options.arguments}

    def interpreter(self) -> Path | None:
        return find_interpreter(self, self.options.interpreter) if self.options.interpreter else None

    def _recognize(self, process: "FunctionProcess", message: dict[str, Any], request: Request) -> Recognition:
        if not self.options.live:
            return super()._recognize(process, message, request)
        from asrsnap.audio.samples import RATE

        text = LiveText(duration=len(request.samples) / RATE)
        chunk_samples = round(self.options.live.chunk * RATE)
        result = process.call("listen", message, chunk_samples, timeout=self.options.timeout, on_part=text.show)
        transcript = replace(self._recognition(result).transcript, live=text.timeline())
        return Recognition(transcript, Telemetry(final_text_seconds=result["final_text_seconds"]))

    @cached_property
    def _imports(self) -> Imports:
        if not _SOURCE.fullmatch(self.model.source):
            raise self.error("source", f"found {quoted(self.model.source)}. Write it as module:function.")
        return trace_imports(self.model.source.partition(":")[0], self.root)

    def _argument_files(self) -> list[Path]:
        """The files that the arguments name, since one often says where the weights are."""
        files = []
        for text in _texts_in(self.options.arguments):
            path = self.root / os.path.expanduser(text)  # noqa: PTH111 - Path.expanduser raises for an unknown user
            # Path.exists raises for a text that is too long for a name, as a prompt may be.
            if os.path.exists(path) and not holds_project(path, self.root):  # noqa: PTH110
                files += files_at(path)
        return files


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)


class InstalledOptions(HostedOptions):
    model_config = ConfigDict(extra="allow")  # the rest are the other package's


class InstalledEngine(HostedEngine):
    options_type = InstalledOptions
    takes_names = True  # its function may ask for them, which shows only once it is loaded

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        package = self._entry_point().dist
        libraries = self.listed_packages() | ({package.name: package.version} if package else {})
        weights = declared_weights(self, self.project_files(), self.options.variables, digest)
        # A source that is no file here could name other weights tomorrow, unless a revision pins it.
        is_known = self.model.revision or self.options.cache or self._source_files()
        return self.provenance_with(weights if is_known else None, libraries=libraries)

    def project_files(self) -> list[Path]:
        return [*self._source_files(), *listed_files(self, self.options.files)]

    def target(self) -> dict[str, Any]:
        arguments = dict(self.options.model_extra or {})
        if self.model.revision:
            arguments["revision"] = self.model.revision
        return {"function": self._entry_point().value, "source": self.model.source, "factory_arguments": arguments}

    def _entry_point(self) -> metadata.EntryPoint:
        return metadata.entry_points(group=ENTRY_POINTS)[self.model.engine]

    def _source_files(self) -> list[Path]:
        return files_at(self.root / self.model.source)


class LiveText:
    """Each text is looked at as it comes and then let go, since all those of a long clip would fill the memory."""

    def __init__(self, duration: float) -> None:
        self._duration = duration
        self._display = Display()
        self._changes = 0
        self._limit = MAX_CHANGES + int(MAX_CHANGES_PER_SECOND * duration)

    def show(self, update: tuple[int, str]) -> None:
        samples_taken, text = update
        if len(text) > MAX_CHARACTERS:
            raise ClipError(f"its transcript has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
        self._display.show(samples_taken / RATE, text)
        self._changes += 1
        if max(self._changes, len(self._display.taken_back)) > self._limit:
            raise ClipError(
                f"the live function went over this clip's limit of {self._limit:,} changes of text or words taken "
                "back. Check that it ends when its chunks do"
            )

    def timeline(self) -> Timeline:
        return self._display.timeline(self._duration)


class FunctionProcess:
    """Once it has hung or died it is over, and another must be started."""

    def __init__(self, interpreter: Path | None, root: Path, *, foreseen: Collection[Path]) -> None:
        """`foreseen` are the files that the fingerprint has already, and the loaded_code can do without."""
        self._root = root
        self._foreseen = foreseen
        python = interpreter or Path(sys.executable)
        self._footprint = LoadedCode(
            files={python.as_posix(): file_digest(python)[:DIGITS]},
            environment="" if interpreter else portable_name(Path(sys.prefix), root),
        )
        self.is_over = False
        # -B: a cached .pyc is only checked to the second, so it could outlive a quick edit.
        self._conversation = Conversation([str(python), "-B", str(_HOST)], folder=root)

    def call(
        self,
        method: str,
        *arguments: Any,
        timeout: float,
        option: str = "timeout",
        on_part: Callable[[Any], None] | None = None,
    ) -> Any:
        """What a method of host.py's `Function` returns. `option` is the one that set the timeout."""
        try:
            return self._conversation.call(method, *arguments, timeout=timeout, on_part=on_part)
        except CallFailed as failure:
            raise ClipError(printable(str(failure))) from None
        except TimeoutError:
            self.is_over = True
            raise NoAnswer(f"no answer in {timeout:g} s. Raise `options.{option}` if it is only slow") from None
        except ProcessDied as death:
            self.is_over = True
            raise ClipError(f"its process died ({death})") from None
        except Exception:  # from `on_part`, while the function is still running
            self.close()
            raise

    def loaded_code(self, *, timeout: float) -> LoadedCode:
        """Its Python, and the code that it has loaded so far which the fingerprint lacks."""
        loaded = self.call("loaded", timeout=timeout)
        paths = {Path(name): changed for name, changed in loaded.items() if Path(name) not in self._foreseen}
        if paths:
            added = {self._name(path): _digest(path, changed) for path, changed in paths.items() if path.is_file()}
            self._footprint = LoadedCode(self._footprint.files | added, self._footprint.environment)
        return self._footprint

    def close(self) -> None:
        self.is_over = True
        self._conversation.close()

    def _name(self, path: Path) -> str:
        """Source moves with the checkout, while an environment outside it stays where it is."""
        return portable_name(path, self._root) if is_installed(str(path)) else relative_name(path, self._root)


def _digest(path: Path, changed_when_loaded: int) -> str:
    digest = file_digest(path)[:DIGITS]
    return digest if path.stat().st_ctime_ns == changed_when_loaded else _CHANGED
