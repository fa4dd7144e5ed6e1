"""An engine from another package. Its entry point names `factory(source, **options)`, which returns a function."""

from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from asrsnap.engines.fingerprints import declared_weights, files_at, listed_files
from asrsnap.engines.protocol import Digest, Identity
from asrsnap.engines.python.base import HostedEngine, HostedOptions
from asrsnap.engines.registry import ENTRY_POINTS


class InstalledOptions(HostedOptions):
    model_config = ConfigDict(extra="allow")  # the rest are the other package's


class InstalledEngine(HostedEngine):
    options_type = InstalledOptions
    takes_names = True  # its function may ask for them, which shows only once it is loaded

    def identify(self, digest: Digest, *, online: bool) -> Identity:
        package = self._entry_point().dist
        libraries = self.listed_packages() | ({package.name: package.version} if package else {})
        weights = declared_weights(self, self.project_files(), self.options.variables, digest)
        # A source that is no file here could name other weights tomorrow, unless a revision pins it.
        is_known = self.model.revision or self.options.cache or self._source_files()
        return Identity(weights if is_known else None, libraries=libraries)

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
