"""The `python` engine, and engines from other packages. The function runs in a process of its own."""

import os
import re
import sys
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, field_validator

from asrsnap.corpus.services import transcript_of
from asrsnap.engines.base import (
    ADDED,
    ClipError,
    Digest,
    Engine,
    Failure,
    ListeningOptions,
    Outcome,
    Request,
    Seconds,
    versions,
)
from asrsnap.engines.children import CallFailed, Conversation, OnPart, ProcessDied, audio_file, scratch_folder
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
from asrsnap.records.clip import RATE
from asrsnap.records.provenance import LoadedCode, Provenance, is_installed
from asrsnap.records.transcript import Recognition, Telemetry, Timeline
from asrsnap.scoring.normalizer import MAX_CHARACTERS
from asrsnap.wording import printable, quoted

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
    """Its process is started again for the next clip once it has hung or died."""

    options: HostedOptions
    _process: Conversation | None = None

    @abstractmethod
    def _target(self) -> dict[str, Any]:
        """What function the host is to load."""

    def _interpreter(self) -> Path | None:
        """The Python that runs the function, if it is not asrsnap's own."""
        return None

    def _listed_packages(self) -> dict[str, str]:
        installed = versions(*self.options.packages)
        if missing := [name for name in self.options.packages if name not in installed]:
            raise self.error("options.packages", f"{quoted(missing[0])} is not installed.")
        return installed

    def load(self) -> None:
        interpreter = self._interpreter()
        python = interpreter or Path(sys.executable)
        environment = "" if interpreter else portable_name(Path(sys.prefix), self.root)
        self._code = LoadedCode({python.as_posix(): file_digest(python)[:DIGITS]}, environment)
        self._foreseen = set(self.project_files())
        # -B: a cached .pyc is only checked to the second, so it could outlive a quick edit.
        self._process = Conversation([str(python), "-B", str(_HOST)], folder=self.root)
        try:
            self._call("__init__", self._target(), limit="load_timeout")
            self._takes_path = self.takes_names and self._call("takes_path")
        except ClipError as error:
            self.close()
            raise self.error("source", f"{quoted(self.model.source)} did not load: {error}.") from None

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self._transcribe_one(request) for request in requests]

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def _transcribe_one(self, request: Request) -> Outcome:
        if not self._process:
            self.load()
        clip: dict[str, Any] = {"language": request.language or None, "context": request.context, "seed": request.seed}
        clip["samples"] = request.samples.astype("float32", copy=False).tobytes()
        if self.takes_names:
            clip["id"] = request.id
        try:
            with ExitStack() as cleanup:
                if self._takes_path:
                    folder = cleanup.enter_context(scratch_folder(self.root))
                    clip["path"] = str(audio_file(request, folder / "clip.wav", original=True))
                result, timeline = self._result(clip, request)
            transcript = transcript_of(result)
            if not self.options.timestamps:
                transcript = replace(transcript, words=None)
            telemetry = Telemetry(final_text_seconds=result["final_text_seconds"] if timeline else None)
            return Recognition(replace(transcript, live=timeline), telemetry, self._loaded_code())
        except ClipError as error:
            return error.failure
        except AsrsnapError as error:
            return Failure(f"in what {self.model.source} returned, {error}")

    def _result(self, clip: dict[str, Any], request: Request) -> tuple[dict[str, Any], Timeline | None]:
        """What the function gives for a clip, and when each word came if it listens live."""
        return self._call("transcribe", clip), None

    def _call(self, method: str, *arguments: Any, limit: str = "timeout", on_part: OnPart | None = None) -> Any:
        """What a method of host.py's `Function` returns. `limit` names the option that says how long to wait."""
        assert self._process
        timeout = getattr(self.options, limit)
        try:
            return self._process.call(method, *arguments, timeout=timeout, on_part=on_part)
        except CallFailed as failure:
            raise ClipError(printable(str(failure))) from None
        except Exception as error:  # also from `on_part`, while the function is still running
            self.close()
            if isinstance(error, TimeoutError):
                complaint = f"no answer in {timeout:g} s. Raise `options.{limit}` if it is only slow"
                raise ClipError(complaint, hung=True) from None
            if isinstance(error, ProcessDied):
                raise ClipError(f"its process died ({error})") from None
            raise

    def _loaded_code(self) -> LoadedCode:
        """Its Python, and the code that it has loaded so far which the provenance lacks."""
        added = {}
        for name, changed_when_loaded in self._call("loaded").items():
            if (path := Path(name)) not in self._foreseen and path.is_file():
                # Source moves with the checkout, while an environment outside it stays where it is.
                named = portable_name(path, self.root) if is_installed(name) else relative_name(path, self.root)
                digest = file_digest(path)[:DIGITS]
                added[named] = digest if path.stat().st_ctime_ns == changed_when_loaded else _CHANGED
        if added:
            self._code = replace(self._code, files=self._code.files | added)
        return self._code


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
        weights = declared_weights(self, digest)
        if self.options.interpreter:
            return self.provenance_with(weights, libraries=environment_versions(self, self.options.interpreter))
        imported = versions(*self._distributions)
        return self.provenance_with(weights, libraries=imported | self._listed_packages())

    def source_fingerprint(self, digest: Digest) -> str:
        return digest_of_files(self._imports.files, self.root, digest)

    def project_files(self) -> list[Path]:
        return [*self._imports.files, *listed_files(self, self.options.files), *self._argument_files()]

    def _target(self) -> dict[str, Any]:
        return {"function": self.model.source, "arguments": self.options.arguments}

    def _interpreter(self) -> Path | None:
        return find_interpreter(self, self.options.interpreter) if self.options.interpreter else None

    def _result(self, clip: dict[str, Any], request: Request) -> tuple[dict[str, Any], Timeline | None]:
        if not self.options.live:
            return super()._result(clip, request)
        display, changes = Display(), count(1)
        limit = MAX_CHANGES + int(MAX_CHANGES_PER_SECOND * request.seconds)

        def show(update: tuple[int, str]) -> None:
            """Each text is let go once it is shown, since all those of a long clip would fill the memory."""
            samples_taken, text = update
            if len(text) > MAX_CHARACTERS:
                raise ClipError(f"its transcript has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}")
            display.show(samples_taken / RATE, text)
            if max(next(changes), len(display.taken_back)) > limit:
                raise ClipError(
                    f"the live function went over this clip's limit of {limit:,} changes of text or words taken "
                    "back. Check that it ends when its chunks do"
                )

        result = self._call("listen", clip, round(self.options.live.chunk * RATE), on_part=show)
        return result, display.timeline(request.seconds)

    @cached_property
    def _imports(self) -> Imports:
        if not _SOURCE.fullmatch(self.model.source):
            raise self.error("source", f"found {quoted(self.model.source)}. Write it as module:function.")
        return trace_imports(self.model.source.partition(":")[0], self.root)

    @cached_property
    def _distributions(self) -> list[str]:
        return distributions_of(self._imports.installed)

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
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class InstalledOptions(HostedOptions):
    model_config = ConfigDict(extra="allow")  # the rest are the other package's


class InstalledEngine(HostedEngine):
    options_type = InstalledOptions
    takes_names = True  # its function may ask for them, which shows only once it is loaded

    def provenance(self, digest: Digest, *, online: bool) -> Provenance:
        package = self._entry_point().dist
        libraries = self._listed_packages() | ({package.name: package.version} if package else {})
        weights = declared_weights(self, digest)
        # A source that is no file here could name other weights tomorrow, unless a revision pins it.
        is_known = self.model.revision or self.options.cache or self._source_files()
        return self.provenance_with(weights if is_known else None, libraries=libraries)

    def project_files(self) -> list[Path]:
        return [*self._source_files(), *listed_files(self, self.options.files)]

    def _target(self) -> dict[str, Any]:
        arguments = dict(self.options.model_extra or {})
        if self.model.revision:
            arguments["revision"] = self.model.revision
        return {"function": self._entry_point().value, "source": self.model.source, "factory_arguments": arguments}

    def _entry_point(self) -> metadata.EntryPoint:
        return metadata.entry_points(group=ENTRY_POINTS)[self.model.engine]

    def _source_files(self) -> list[Path]:
        return files_at(self.root / self.model.source)
