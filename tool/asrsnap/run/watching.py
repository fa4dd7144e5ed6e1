"""Noticing when a model changes under a run, as it does when someone checks out another branch."""

import os
import time
from pathlib import Path

from asrsnap.engines.protocol import Engine
from asrsnap.errors import AsrsnapError
from asrsnap.records.footprint import Footprint
from asrsnap.run.cache import Cache
from asrsnap.run.model_files import model_files
from asrsnap.run.sites import Site
from asrsnap.wording import listing, printable

_WORK_PER_CHECK = 20  # the time between checks, over the time that one takes


class Watch:
    """The model as it was when the run began."""

    def __init__(self, engine: Engine, site: Site, cache: Cache) -> None:
        self._engine = engine
        self._site = site
        self._cache = cache
        self._hashed: set[Path] = set()
        self._next_check = 0.0
        self.stamp = engine.stamp(self._digest)
        self.setup = site.setup(self._digest, online=True)
        self.files = model_files(engine, cache)
        self.footprints: list[Footprint] = []

    def holds(self, footprint: Footprint) -> bool:
        """Whether the code that made a cached result is still as it was."""
        return not self._site.changes_to(footprint, self._cache.digest)

    def add(self, footprint: Footprint | None) -> None:
        """Also watch what the model's process has loaded."""
        if footprint and footprint not in self.footprints:
            self.footprints.append(footprint)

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
        for footprint in self.footprints:
            changes += self._site.changes_to(footprint, self._cache.digest)
        return list(dict.fromkeys(changes))
