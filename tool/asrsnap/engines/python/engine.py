"""The `python` engine: the user's own function."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from asrsnap.engines.fingerprints import declared_weights, digest_of_files, files_at, holds_project, listed_files
from asrsnap.engines.live import LiveOptions
from asrsnap.engines.protocol import ADDED, Digest, Identity, Request, versions
from asrsnap.engines.python.base import HostedEngine, HostedOptions
from asrsnap.engines.python.dependencies import Imports, distributions_of, may_ask_for_names, trace_imports
from asrsnap.engines.python.interpreters import environment_versions, find_interpreter
from asrsnap.records.transcript import Recognition, Telemetry
from asrsnap.wording import quoted

if TYPE_CHECKING:
    from asrsnap.engines.python.process import FunctionProcess

_SOURCE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_OWN_KEYWORDS = ("language", "context", "seed")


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

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        weights = declared_weights(self, self.project_files(), self.options.variables, digest)
        if self.options.interpreter:
            return Identity(weights, libraries=environment_versions(self, self.options.interpreter))
        imported = versions(*distributions_of(self._imports.installed))
        return Identity(weights, libraries=imported | self.listed_packages())

    def stamp(self, digest: Digest) -> str:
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
        from asrsnap.corpus.audio import RATE
        from asrsnap.engines.python.live import LiveText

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
