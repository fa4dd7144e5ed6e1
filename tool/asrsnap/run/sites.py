"""Where a model runs, on this machine or a cluster, and noticing when it changes there under a run."""

import os
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from asrsnap.engines.base import Digest, Engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.provenance import LoadedCode
from asrsnap.run.cache import Cache
from asrsnap.run.fingerprint import _WORK_PER_CHECK, Setup, code_changes, setup_of
from asrsnap.run.jobs import Pool, RunOptions
from asrsnap.run.staleness import model_files
from asrsnap.wording import listing, printable


class Site(Protocol):
    elsewhere: bool

    def setup(self, digest: Digest, *, online: bool) -> Setup:
        """What the workers would transcribe with now."""

    def changes_to(self, loaded_code: LoadedCode, digest: Digest) -> list[str]:
        """What of a loaded_code is otherwise for the workers now."""

    def pool(self) -> Pool:
        """The workers, which are started when first asked for."""

    def close(self) -> None: ...


class ThisMachine:
    elsewhere = False

    def __init__(self, engine: Engine, workers: int) -> None:
        self._engine = engine
        self._workers = workers
        self._pool: Pool | None = None

    def setup(self, digest: Digest, *, online: bool) -> Setup:
        return setup_of(self._engine, digest, online=online)

    def changes_to(self, loaded_code: LoadedCode, digest: Digest) -> list[str]:
        return code_changes(loaded_code, self._engine.root, digest)

    def pool(self) -> Pool:
        from asrsnap.run.workers import InProcess, Processes  # they import numpy, which a cached run does without

        if not self._pool:
            self._pool = Processes(self._engine, self._workers) if self._workers > 1 else InProcess(self._engine)
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def site_for(engine: Engine, method: RunOptions) -> Site:
    if not method.scheduler or not engine.takes_audio:
        return ThisMachine(engine, method.workers)
    if not find_spec("distributed"):
        raise AsrsnapError('A cluster needs Dask. Run `pip install "dask[distributed]"`.')
    from asrsnap.run.dask import Cluster

    return Cluster(engine, method.scheduler)


class Watch:
    """The model as it was when the run began."""

    def __init__(self, engine: Engine, site: Site, cache: Cache) -> None:
        self._engine = engine
        self._site = site
        self._cache = cache
        self._hashed: set[Path] = set()
        self._next_check = 0.0
        self.source_fingerprint = engine.source_fingerprint(self._digest)
        self.setup = site.setup(self._digest, online=True)
        self.files = model_files(engine, cache)
        self.loaded_codes: list[LoadedCode] = []

    def holds(self, loaded_code: LoadedCode) -> bool:
        """Whether the code that made a cached result is still as it was."""
        return not self._site.changes_to(loaded_code, self._cache.digest)

    def add(self, loaded_code: LoadedCode | None) -> None:
        """Also watch what the model's process has loaded."""
        if loaded_code and loaded_code not in self.loaded_codes:
            self.loaded_codes.append(loaded_code)

    @property
    def is_due(self) -> bool:
        """Whether to check again. A model of many files is checked less often, so that checking stays cheap."""
        return time.monotonic() >= self._next_check

    def check(self) -> None:
        """Raise an error if the model has changed, since the results would then be a blend of two."""
        started = time.monotonic()
        changes = self._touched_files() or self._other_changes()
        if changes:
            raise AsrsnapError(
                f"{self._engine.name} changed while it was running:\n{listing(changes)}\n"
                "What it did before that is cached. Run it again; if the model itself writes to a file named here, "
                "keep that file out of its fingerprint."
            )
        now = time.monotonic()
        self._next_check = now + _WORK_PER_CHECK * (now - started)

    def _digest(self, path: Path) -> str:
        self._hashed.add(path)
        return self._cache.digest(path)

    def _touched_files(self) -> list[str]:
        touched = sorted(path for path in self._hashed if self._cache.was_touched(path))
        return [f"{printable(os.path.relpath(path, self._engine.root))} was written or removed" for path in touched]

    def _other_changes(self) -> list[str]:
        """Such as a new file among the weights, or an upgraded library."""
        now = self._site.setup(self._digest, online=False)
        changes = self.setup.provenance.changes_to(now.provenance)
        for loaded_code in self.loaded_codes:
            changes += self._site.changes_to(loaded_code, self._cache.digest)
        return list(dict.fromkeys(changes))
