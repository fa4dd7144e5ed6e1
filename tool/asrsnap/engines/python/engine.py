"""The `python` engine, and engines from other packages: a function, run in a process of its own.

The process is what lets a hang or a crash fail one clip and no more.
"""

import hashlib
import json
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import psutil
from pydantic import ConfigDict, Field

from asrsnap.corpus.transcripts import transcript_of
from asrsnap.engines.fingerprints import digest_of_files, files_in
from asrsnap.engines.protocol import Digest, Engine, Failure, Identity, ListeningOptions, Outcome, Request, versions
from asrsnap.engines.python.dependencies import distributions_of, trace_imports
from asrsnap.engines.registry import ENTRY_POINTS
from asrsnap.errors import AsrsnapError
from asrsnap.records.transcript import Recognition
from asrsnap.wording import quoted


class FunctionOptions(ListeningOptions):
    files: list[str] = Field(default_factory=list)  # files, folders or globs that the function reads
    packages: list[str] = Field(default_factory=list)  # besides those that its own code imports
    variables: list[str] = Field(default_factory=list)  # of the environment, that the function reads
    timeout: Annotated[float, Field(gt=0)] = 300  # seconds, for one clip
    load_timeout: Annotated[float, Field(gt=0)] = 1800

    operational = frozenset({"timeout", "load_timeout"})


class FunctionEngine(Engine):
    options_type = FunctionOptions
    options: FunctionOptions
    _process: subprocess.Popen[bytes] | None = None

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        code, outside = self._code()
        weights = digest_of_files([*code, *self._listed_files()], self.root, digest)
        if values := [os.environ.get(name) for name in self.options.variables]:
            weights = hashlib.sha256(json.dumps([weights, values]).encode()).hexdigest()[: len(weights)]
        weights += f"@{self.model.revision}" if self.model.revision else ""
        for name in set(self.options.packages) - versions(*self.options.packages).keys():
            raise self.error("options.packages", f"{quoted(name)} is not installed.")
        return Identity(weights, libraries=versions(*distributions_of(outside), *self.options.packages))

    def stamp(self, digest: Digest) -> str | None:
        return digest_of_files(list(self._code()[0]), self.root, digest)

    def project_files(self) -> list[Path]:
        return [*self._code()[0], *self._listed_files()]

    def _code(self) -> tuple[set[Path], set[str]]:
        if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", self.model.source):
            raise self.error("source", f"found {quoted(self.model.source)}. Write it as module:function.")
        return trace_imports(self.model.source.partition(":")[0], self.root)

    def _listed_files(self) -> list[Path]:
        found = []
        for pattern in self.options.files:
            exact = self.root / pattern
            paths = [exact] if exact.exists() else [] if Path(pattern).is_absolute() else list(self.root.glob(pattern))
            if not paths:
                raise self.error("options.files", f"nothing matches {quoted(pattern)}.")
            found += [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
        return found

    def _target(self) -> dict[str, Any]:
        return {"function": self.model.source}

    def load(self) -> None:
        # -B: a cached .pyc is only checked to the second, so it could outlive a quick edit.
        words = [sys.executable, "-B", "-P", "-m", "asrsnap.engines.python.host"]
        self._process = subprocess.Popen(words, cwd=self.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        reply = self._ask(self._target(), self.options.load_timeout)
        if "error" in reply:
            self.close()
            raise self.error("source", f"{quoted(self.model.source)} did not load: {reply['error']}.")

    def transcribe(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        return [self._one(request) for request in requests]

    def _one(self, request: Request) -> Outcome:
        if not self._process:
            self.load()
        reply = self._ask((request.samples, request.language, request.context, request.seed), self.options.timeout)
        if "error" in reply:
            return Failure(reply["error"])
        try:
            transcript = transcript_of(reply["result"])
        except AsrsnapError as error:
            return Failure(f"in what {self.model.source} returned, {error}")
        return Recognition(transcript if self.options.timestamps else replace(transcript, words=None))

    def _ask(self, message: Any, timeout: float) -> dict[str, Any]:
        process = self._process

        def exchange() -> dict[str, Any]:
            assert process and process.stdin and process.stdout
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            reply: dict[str, Any] = pickle.load(process.stdout)
            return reply

        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(exchange).result(timeout)
            except BaseException as error:
                self.close()  # which also ends the thread's read
                if isinstance(error, TimeoutError):
                    return {"error": f"no answer in {timeout:g} s. Raise `options.timeout` if it is only slow"}
                if isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                    return {"error": f"its process died (exit status {process and process.returncode})"}
                raise

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            with suppress(OSError):
                process.__exit__(None, None, None)


class InstalledOptions(FunctionOptions):
    model_config = ConfigDict(extra="allow")  # the rest are the other package's


class InstalledEngine(FunctionEngine):
    """An entry point names `factory(source, **options)`, which returns such a function."""

    options_type = InstalledOptions

    @property
    def _entry(self) -> metadata.EntryPoint:
        return metadata.entry_points(group=ENTRY_POINTS)[self.model.engine]

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        identity = super().identify(digest, online=online)
        own = {self._entry.dist.name: self._entry.dist.version} if self._entry.dist else {}
        # A source that is no file here could name other weights tomorrow, unless a revision pins it.
        known = self.model.revision or self._source_files()
        return replace(identity, weights=identity.weights if known else None, libraries=identity.libraries | own)

    def stamp(self, digest: Digest) -> None:
        return None

    def _source_files(self) -> list[Path]:
        path = self.root / self.model.source
        return files_in(path) if path.is_dir() else [path] if path.is_file() else []

    def _code(self) -> tuple[set[Path], set[str]]:
        return set(self._source_files()), set()

    def _target(self) -> dict[str, Any]:
        revision = {"revision": self.model.revision} if self.model.revision else {}
        options = (self.options.model_extra or {}) | revision
        return {"function": self._entry.value, "source": self.model.source, "options": options}
